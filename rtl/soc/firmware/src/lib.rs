//! Start-up code and peripherals of `rtl/soc/hbs_soc.sv`.

#![no_std]

pub mod layout;
pub mod work;

use core::arch::{asm, global_asm};
use core::ptr::{NonNull, with_exposed_provenance, with_exposed_provenance_mut};

use hbs_core::Scheme;
use hbs_hal::Accelerator;
use hbs_hal::transport::mmio::{Mmio, Platform};
use layout::{Job, engine, mail};

const MAILBOX: usize = 0x8000_0000;
const TIMER: usize = 0x8000_0004;
const ACCELERATOR: usize = 0x8001_0000;

hbs_core::policy!(
    /// The sets that the firmware accepts.
    pub Sets = [layout::LMS, layout::XMSS]
);

// Interrupts stay globally off: `wfi` ends on any that `mie` selects, and no handler is needed.
// CSR 0xBC0 is this VexRiscv's mask of external interrupts.
global_asm!(
    ".section .text.start, \"ax\"",
    ".global _start",
    "_start:",
    "la sp, stack_top",
    "la t0, 2f",
    "csrw mtvec, t0",
    "li t0, 0x880",
    "csrw mie, t0",
    "csrwi 0xBC0, 1",
    "tail main",
    ".balign 4",
    "2: tail {trapped}",
    trapped = sym trapped,
);

extern "C" fn trapped() -> ! {
    stop(mail::FAILED, 0)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    stop(mail::FAILED, 1)
}

fn write(register: usize, word: u32) {
    // SAFETY: the callers in this file pass only the system's own write-only registers.
    unsafe { with_exposed_provenance_mut::<u32>(register).write_volatile(word) }
}

/// Sends the host a letter.
pub fn post(kind: u32, value: u32) {
    write(MAILBOX, kind);
    write(MAILBOX, value);
}

/// Sends a last letter.
pub fn stop(kind: u32, value: u32) -> ! {
    post(kind, value);
    loop {
        core::hint::spin_loop();
    }
}

/// The CPU's own count of cycles. No memory access moves across it.
pub fn cycles() -> u32 {
    let cycles;
    // SAFETY: reading this counter has no other effect.
    unsafe { asm!("csrr {}, mcycle", out(reg) cycles, options(nostack)) };
    cycles
}

/// Runs `work`, and posts the cycles that it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> T {
    let start = cycles();
    let result = core::hint::black_box(work());
    post(mail::CYCLES, cycles().wrapping_sub(start));
    result
}

/// Bytes that the host has loaded above the stack.
pub fn loaded(address: u32, len: u32) -> &'static [u8] {
    assert!(
        address >= layout::JOB && len <= (layout::SLOT + layout::SLOT_SIZE).saturating_sub(address)
    );
    // SAFETY: the range lies in RAM, as just checked, and in the part that nothing writes.
    unsafe { core::slice::from_raw_parts(with_exposed_provenance(address as usize), len as usize) }
}

/// The host's job, and the scheme and bytes of its key.
pub fn job() -> (Job, Scheme, &'static [u8]) {
    // SAFETY: the address is aligned and in RAM, and any bits are a `Job`.
    let job = unsafe { with_exposed_provenance::<Job>(layout::JOB as usize).read() };
    (job, if job.xmss == 1 { Scheme::Xmss } else { Scheme::Hss }, loaded(layout::KEY, job.key_len))
}

/// DMA sees all of RAM as the CPU does, and the data cache writes through.
pub struct Soc {
    dma: bool,
    interrupt: bool,
}

impl Platform for Soc {
    fn dma_address(&mut self, bytes: &[u8]) -> Option<u32> {
        self.dma.then(|| bytes.as_ptr().expose_provenance() as u32)
    }

    fn sleep(&mut self, limit: u64) -> u64 {
        if !self.interrupt {
            return 1;
        }
        let start = cycles();
        write(TIMER, limit.min(1 << 31) as u32);
        // SAFETY: this only pauses the CPU, until the accelerator or the timer interrupts.
        unsafe { asm!("wfi", options(nostack)) };
        cycles().wrapping_sub(start).into()
    }
}

/// The driver, in one of the accelerator's [`engine`] modes.
///
/// # Safety
///
/// At most one may exist at a time.
pub unsafe fn accelerator(mode: u32) -> Accelerator<Mmio<Soc>> {
    let soc = Soc { dma: mode != engine::WINDOW, interrupt: mode == engine::INTERRUPT };
    let base = NonNull::new(with_exposed_provenance_mut(ACCELERATOR)).unwrap();
    // SAFETY: the registers are there, and the caller vouches that nothing else uses them.
    Accelerator::new(unsafe { Mmio::new(base, soc) }).unwrap_or_else(|_| stop(mail::FAILED, 2))
}
