//! The smallest bootloader: it verifies the image in slot A and starts it. Its panic handler calls
//! a function that does not exist, so it links only if the compiler has removed every panic.
#![no_std]

#[path = "../../src/map.rs"]
pub mod map;
#[path = "../../src/trust.rs"]
pub mod trust;

use hbs_boot::{Floor, Gate, Trust};
use hbs_core::{HashEngine, Policy};

/// The board in QEMU that has this kind of CPU.
pub const BOARD: map::Board = cfg_select! {
    armv8m => map::AN505,
    cortex_m => map::NRF,
    cortex_a => map::ARM_VIRT,
    _ => map::VIRT,
};

/// The bit of a Cortex-M's CONTROL register that selects the process stack.
pub const CONTROL_SPSEL: u32 = 1 << 1;

#[cfg(cortex_a)]
core::arch::global_asm!(
    ".section .start, \"ax\"",
    ".global _start",
    "_start: ldr sp, =STACK_TOP",
    "b main",
);

#[cfg(cortex_m)]
core::arch::global_asm!(
    ".section .start, \"ax\"",
    ".word STACK_TOP, _start",
    ".global _start",
    ".thumb_func",
    "_start: bl main",
);

#[cfg(target_arch = "riscv32")]
core::arch::global_asm!(
    ".section .start, \"ax\"",
    ".global _start",
    "_start: lui sp, %hi(STACK_TOP)",
    "addi sp, sp, %lo(STACK_TOP)",
    "tail main",
);

/// Starts the image in slot A, or ends QEMU.
pub fn boot(mut engine: impl HashEngine, trust: &Trust<impl Policy>) -> ! {
    let address = BOARD.storage + map::SLOTS[0];
    // SAFETY: the slot is mapped on each board, and nothing writes to it.
    let slot =
        unsafe { core::slice::from_raw_parts(address as *const u8, map::SLOT_SIZE as usize) };
    #[cfg(feature = "panics")]
    let slot = &slot[usize::from(slot[0]) << 8..];
    match Gate::new().admit(&mut engine, trust, Floor::LOWEST, slot, address) {
        // SAFETY: the image lies at `address`. This program stays privileged, writes no code, and
        // starts no interrupt and no DMA.
        Ok(bootable) => unsafe { bootable.jump() },
        Err(_) => exit(map::status::REFUSED),
    }
}

/// Ends QEMU.
pub fn exit(status: u8) -> ! {
    semihosting::process::exit(status.into())
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn a_panic_is_reachable() -> !;
    }
    a_panic_is_reachable()
}
