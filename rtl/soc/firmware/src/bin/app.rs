//! The application: says where it runs.

#![no_std]
#![no_main]

use hbs_soc_firmware::layout::mail;

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    let here: u32;
    // SAFETY: this only reads the program counter.
    unsafe { core::arch::asm!("auipc {}, 0", out(reg) here, options(nomem, nostack)) };
    hbs_soc_firmware::stop(mail::APPLICATION, here)
}
