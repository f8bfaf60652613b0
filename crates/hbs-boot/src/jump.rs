//! The last instructions of a bootloader, for each kind of CPU.
//!
//! Each `start` first tests that `word ^ entry == pattern`, on the very register that it then jumps
//! through, and spins if not. The loop has two branches, so that one skip does not leave it.
#![allow(unsafe_code)]

use core::arch::asm;

/// Spins for ever.
pub fn stop() -> ! {
    loop {
        core::hint::spin_loop();
    }
}

/// Clears the stack limits, which the image's stack may lie below. Only Armv8-M has them.
#[cfg(stack_limits)]
macro_rules! clear_stack_limits {
    () => {
        "msr msplim, r2\n msr psplim, r2"
    };
}

#[cfg(all(cortex_m, not(stack_limits)))]
macro_rules! clear_stack_limits {
    () => {
        ""
    };
}

/// Makes the vector table at `entry` the active one, and starts as a reset would from it.
///
/// # Safety
/// The caller upholds the conditions of [`Bootable::jump`](crate::Bootable::jump).
#[cfg(cortex_m)]
#[inline(always)]
pub unsafe fn start(entry: u32, word: u32, pattern: u32) -> ! {
    /// The address of the Vector Table Offset Register.
    const VTOR: u32 = 0xe000_ed08;
    // SAFETY: the caller keeps the verified vector table mapped at `entry`, and runs privileged.
    // The block never returns, so no Rust code sees the changed stack.
    unsafe {
        asm!(
            "eors r1, r0",
            "cmp r1, r2",
            "bne 2f",
            "str r0, [r3]",
            "dsb",
            "movs r2, #0",
            clear_stack_limits!(),
            "ldr r1, [r0]",
            "ldr r0, [r0, #4]",
            "msr msp, r1",
            // Selects the main stack, and drops the floating-point context.
            "msr control, r2",
            "isb",
            "bx r0",
            "2: b 2b",
            "b 2b",
            in("r0") entry,
            in("r1") word,
            in("r2") pattern,
            in("r3") VTOR,
            options(noreturn),
        )
    }
}

/// Branches to the Arm code at `entry`, on Cortex-A and Cortex-R.
///
/// # Safety
/// The caller upholds the conditions of [`Bootable::jump`](crate::Bootable::jump).
#[cfg(all(target_arch = "arm", not(cortex_m)))]
#[inline(always)]
pub unsafe fn start(entry: u32, word: u32, pattern: u32) -> ! {
    // SAFETY: the caller keeps the verified code mapped at `entry`. The block never returns.
    unsafe {
        asm!(
            "eors r1, r0",
            "cmp r1, r2",
            "bne 2f",
            "dsb",
            "isb",
            "bx r0",
            "2: b 2b",
            "b 2b",
            in("r0") entry,
            in("r1") word,
            in("r2") pattern,
            options(noreturn),
        )
    }
}

/// Jumps to the code at `entry`.
///
/// # Safety
/// The caller upholds the conditions of [`Bootable::jump`](crate::Bootable::jump).
#[cfg(target_arch = "riscv32")]
#[inline(always)]
pub unsafe fn start(entry: u32, word: u32, pattern: u32) -> ! {
    // SAFETY: the caller keeps the verified code mapped at `entry`. The block never returns.
    unsafe {
        asm!(
            // Without it, the CPU may fetch instructions that the slot held earlier.
            "fence.i",
            "xor a1, a1, a0",
            "bne a1, a2, 2f",
            "jr a0",
            "2: j 2b",
            "j 2b",
            in("a0") entry,
            in("a1") word,
            in("a2") pattern,
            options(noreturn),
        )
    }
}
