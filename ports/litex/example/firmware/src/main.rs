//! Verifies a signature in ROM through the accelerator of `../system.py`, by DMA.

#![no_std]
#![no_main]

use core::arch::{asm, global_asm};
use core::ptr::{NonNull, with_exposed_provenance, with_exposed_provenance_mut};

use hbs_core::{Scheme, VerifyError, VerifyingKey};
use hbs_hal::Accelerator;
use hbs_hal::transport::mmio::{Mmio, Platform};

const KEY: &[u8] = include_bytes!(concat!(env!("HBS_SIGNED"), "/key"));
const MESSAGE: &[u8] = include_bytes!(concat!(env!("HBS_SIGNED"), "/message"));
const SIGNATURE: &[u8] = include_bytes!(concat!(env!("HBS_SIGNED"), "/signature"));

const ACCELERATOR: usize = 0x8001_0000;
const INTERRUPT: u32 = 1;
/// The CSRs in which VexRiscv enables and shows each external interrupt.
const INTERRUPT_MASK: u16 = 0xBC0;
const INTERRUPT_PENDING: u16 = 0xFC0;

/// LiteX's own registers.
#[repr(usize)]
enum Register {
    UartData = 0xF000_0000,
    UartFull = 0xF000_0004,
    UartEmpty = 0xF000_0018,
    Finish = 0xF000_0800,
}

global_asm!(".section .start, \"ax\"", ".global _start", "_start: la sp, _stack_top", "j {}", sym main);

fn read(register: Register) -> u32 {
    // SAFETY: `Register` holds only the addresses of aligned device registers.
    unsafe { with_exposed_provenance::<u32>(register as usize).read_volatile() }
}

fn write(register: Register, word: u32) {
    // SAFETY: as for `read`.
    unsafe { with_exposed_provenance_mut::<u32>(register as usize).write_volatile(word) }
}

fn report(subject: &str, outcome: &str) {
    for byte in ["hbs: ", subject, ": ", outcome, "\n"].into_iter().flat_map(str::bytes) {
        while read(Register::UartFull) != 0 {}
        write(Register::UartData, byte.into());
    }
}

fn finish() -> ! {
    while read(Register::UartEmpty) == 0 {}
    loop {
        write(Register::Finish, 1);
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    report("firmware", "panicked");
    finish()
}

/// DMA sees the whole bus as the CPU does, and the data cache writes through.
struct Litex {
    saw_interrupt: bool,
}

impl Platform for Litex {
    fn dma_address(&mut self, bytes: &[u8]) -> Option<u32> {
        Some(bytes.as_ptr().expose_provenance() as u32)
    }

    /// Watches the interrupt line, which leaves the bus to DMA. Each look takes at least a cycle.
    fn sleep(&mut self, cycles: u64) -> u64 {
        for waited in 1..=cycles {
            let pending: u32;
            // SAFETY: reading this CSR has no other effect.
            unsafe { asm!("csrr {}, {}", out(reg) pending, const INTERRUPT_PENDING) };
            if pending != 0 {
                self.saw_interrupt = true;
                return waited;
            }
        }
        cycles
    }
}

extern "C" fn main() -> ! {
    // SAFETY: `mstatus.MIE` is clear from reset and nothing sets it, so no handler runs.
    unsafe { asm!("csrw {}, {}", const INTERRUPT_MASK, in(reg) 1u32 << INTERRUPT) };
    let base = NonNull::new(with_exposed_provenance_mut(ACCELERATOR)).unwrap();
    // SAFETY: system.py puts the accelerator at this address, and this is its only driver.
    let mut registers = unsafe { Mmio::new(base, Litex { saw_interrupt: false }) };
    let mut accelerator = Accelerator::new(&mut registers).unwrap();

    let key: VerifyingKey = VerifyingKey::new(Scheme::Hss, KEY).unwrap();
    for (subject, message) in [("signature", MESSAGE), ("other message", &MESSAGE[1..])] {
        let outcome = match key.verify(&mut accelerator, message, SIGNATURE) {
            Ok(()) => "accepted",
            Err(VerifyError::Rejected(_)) => "rejected",
            Err(_) => "the accelerator failed",
        };
        report(subject, outcome);
    }
    drop(accelerator);
    report("interrupt", if registers.platform().saw_interrupt { "seen" } else { "not seen" });
    finish()
}
