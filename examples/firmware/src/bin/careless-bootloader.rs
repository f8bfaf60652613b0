//! How not to boot: one branch stands between a forged image and the jump. `cargo xtask glitch`
//! must break this program, which shows that it can find such a fault.
#![no_std]
#![no_main]

use hbs_boot::{Floor, Slot};
use hbs_core::Sha256Engine;
use hbs_core::engine::Fast;
use hbs_examples::board::{STORAGE, halt};
use hbs_examples::map::{self, status};
use hbs_examples::trust::TRUST;

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut engine = Sha256Engine::<Fast>::new();
    if let Ok(mut device) = hbs_examples::device()
        && hbs_boot::verify(&mut engine, &TRUST, Floor::LOWEST, device.region(Slot::B)).is_ok()
    {
        let vectors = STORAGE + map::SLOTS[1] + map::HEADER_SIZE;
        // SAFETY: an authentic image has its vector table there.
        unsafe { cortex_m::asm::bootload(vectors as *const u32) }
    }
    halt(status::REFUSED)
}
