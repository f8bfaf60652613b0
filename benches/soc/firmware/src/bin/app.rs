//! The application: it tells the host where it runs.

#![no_std]
#![no_main]

use hbs_soc_shared::Letter;

#[riscv_rt::entry]
fn main() -> ! {
    let here: u32;
    // SAFETY: the instruction only copies the program counter to `here`.
    unsafe { core::arch::asm!("auipc {}, 0", out(reg) here, options(nomem, nostack)) };
    hbs_soc_firmware::stop(Letter::Application(here))
}
