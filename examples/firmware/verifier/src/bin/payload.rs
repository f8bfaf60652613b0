//! What the verifiers start. On Cortex-M it fails unless the CPU is as a reset leaves it.
#![no_std]
#![no_main]

use hbs_verifier::map::status;

/// Ends the program if a special register is not zero.
#[cfg(cortex_m)]
macro_rules! expect_zero {
    ($register:literal) => {
        let value: u32;
        // SAFETY: privileged code may read these registers, and reading has no effect.
        unsafe { core::arch::asm!(concat!("mrs {}, ", $register), out(reg) value) };
        if value != 0 {
            hbs_verifier::exit(status::CRASHED)
        }
    };
}

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    #[cfg(cortex_m)]
    expect_zero!("control");
    #[cfg(armv8m)]
    expect_zero!("msplim");
    #[cfg(armv8m)]
    expect_zero!("psplim");
    hbs_verifier::exit(status::DONE)
}
