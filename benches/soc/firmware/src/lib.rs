//! The peripherals of `rtl/soc/hbs_soc.sv`.

#![no_std]

use core::arch::asm;
use core::ptr::{NonNull, with_exposed_provenance, with_exposed_provenance_mut};

use hbs_hal::Accelerator;
use hbs_hal::transport::mmio::{Mmio, Platform};
use hbs_soc_shared::{Engine, Failure, Job, Letter, layout};
use riscv::register::mie;

/// The system's own registers, which can only be written.
#[repr(usize)]
enum Register {
    Mailbox = 0x8000_0000,
    Timer = 0x8000_0004,
}

const ACCELERATOR: usize = 0x8001_0000;
/// The CSR in which this VexRiscv enables each external interrupt.
const EXTERNAL_INTERRUPT_MASK: u16 = 0xBC0;
/// The longest sleep whose length the 32-bit cycle counter can still tell.
const MAX_SLEEP: u64 = 1 << 31;

hbs_core::policy!(
    /// The sets that the firmware accepts.
    pub Sets = [hbs_soc_shared::LMS, hbs_soc_shared::XMSS]
);

/// `riscv-rt` calls this for every trap. Interrupts stay globally off, so a trap is an exception.
// SAFETY: `riscv-rt` leaves these two names to the program, and nothing else here defines them.
#[unsafe(export_name = "_dispatch_exception")]
extern "C" fn exception(_cause: usize) {
    stop(Letter::Failed(Failure::Trap))
}

// SAFETY: as for `exception`.
#[unsafe(export_name = "_dispatch_core_interrupt")]
extern "C" fn interrupt(cause: usize) {
    exception(cause)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    stop(Letter::Failed(Failure::Panic))
}

fn write(register: Register, word: u32) {
    // SAFETY: `Register` holds only the addresses of aligned device registers, outside RAM.
    unsafe { with_exposed_provenance_mut::<u32>(register as usize).write_volatile(word) }
}

/// Sends the host a letter.
pub fn post(letter: Letter) {
    for word in letter.to_words() {
        write(Register::Mailbox, word);
    }
}

/// Sends a last letter.
pub fn stop(letter: Letter) -> ! {
    post(letter);
    loop {
        core::hint::spin_loop();
    }
}

/// The CPU's own count of cycles.
pub fn cycles() -> u32 {
    let cycles;
    // SAFETY: reading this counter has no other effect. Without `nomem`, the compiler moves no
    // memory access across it.
    unsafe { asm!("csrr {}, mcycle", out(reg) cycles, options(nostack)) };
    cycles
}

/// Runs `work`, and posts the cycles that it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> T {
    let start = cycles();
    let result = core::hint::black_box(work());
    post(Letter::Cycles(cycles().wrapping_sub(start)));
    result
}

/// Bytes that the host has loaded above the stack.
pub fn loaded(address: u32, len: u32) -> &'static [u8] {
    let ram_end = layout::SLOT + layout::SLOT_SIZE;
    assert!(address >= layout::JOB && len <= ram_end.saturating_sub(address));
    // SAFETY: the assertion keeps the range in RAM and above the stack. The bootloader and the
    // benchmark are linked below that, and write nothing there.
    unsafe { core::slice::from_raw_parts(with_exposed_provenance(address as usize), len as usize) }
}

/// The host's job.
pub fn job() -> Job {
    // SAFETY: `layout::JOB` is aligned and in RAM, and the host fills it before the reset ends.
    let words = unsafe { with_exposed_provenance::<[u32; 7]>(layout::JOB as usize).read() };
    Job::from_words(words).unwrap()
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
        write(Register::Timer, limit.min(MAX_SLEEP) as u32);
        // SAFETY: this only pauses the CPU, until the accelerator or the timer interrupts.
        unsafe { asm!("wfi", options(nostack)) };
        cycles().wrapping_sub(start).into()
    }
}

/// Lets the timer and the accelerator, which is external interrupt 0, end a `wfi`.
fn enable_wake_up() {
    // SAFETY: `mstatus.MIE` is clear from reset and this firmware never sets it, so no handler runs.
    unsafe {
        mie::set_mtimer();
        mie::set_mext();
        asm!("csrwi {}, 1", const EXTERNAL_INTERRUPT_MASK, options(nomem, nostack));
    }
}

/// The driver, for an [`Engine`] that uses the accelerator.
///
/// # Safety
///
/// The caller must not have another driver.
pub unsafe fn accelerator(engine: Engine) -> Accelerator<Mmio<Soc>> {
    enable_wake_up();
    let soc = Soc { dma: engine != Engine::Window, interrupt: engine == Engine::Interrupt };
    let base = NonNull::new(with_exposed_provenance_mut(ACCELERATOR)).unwrap();
    // SAFETY: hbs_soc.sv maps the registers at `base`. The caller has no other driver for them.
    let registers = unsafe { Mmio::new(base, soc) };
    Accelerator::new(registers).unwrap_or_else(|_| stop(Letter::Failed(Failure::NoAccelerator)))
}
