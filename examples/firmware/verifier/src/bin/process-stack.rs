//! Leaves a Cortex-M as an RTOS would: on the process stack, and with stack limits where the CPU has
//! them. The payload checks that the jump has undone both.
#![no_std]
#![no_main]

use hbs_core::Sha256Engine;
use hbs_core::engine::Compact;

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    #[cfg(cortex_m)]
    // SAFETY: the process stack starts where the main one is, so no stack address changes.
    unsafe {
        core::arch::asm!(
            "mrs {top}, msp",
            "msr psp, {top}",
            "msr control, {control}",
            "isb",
            top = out(reg) _,
            control = in(reg) hbs_verifier::CONTROL_SPSEL,
        );
    }
    #[cfg(armv8m)]
    // SAFETY: the memory map puts the whole stack above the start of RAM.
    unsafe {
        core::arch::asm!("msr msplim, {0}", "msr psplim, {0}", in(reg) hbs_verifier::BOARD.ram);
    }
    hbs_verifier::boot(Sha256Engine::<Compact>::new(), &hbs_verifier::trust::TRUST)
}
