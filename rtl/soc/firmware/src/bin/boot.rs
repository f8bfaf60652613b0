//! The bootloader: checks the image in the slot, and runs it or stops.

#![no_std]
#![no_main]

use hbs_boot::{Failure, Floor, Gate, Trust, TrustedKey};
use hbs_core::engine::{Compact, Portable};
use hbs_core::{HashEngine, Sha256Engine};
use hbs_soc_firmware::layout::{SLOT, SLOT_SIZE, engine, mail};
use hbs_soc_firmware::{Sets, accelerator, job, loaded, stop, timed};

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    match job().0.engine {
        engine::UNROLLED => boot(&mut Sha256Engine::<Portable>::new()),
        engine::LOOPED => boot(&mut Sha256Engine::<Compact>::new()),
        // SAFETY: this is the only driver.
        mode => boot(&mut unsafe { accelerator(mode) }),
    }
}

fn boot(engine: &mut impl HashEngine) -> ! {
    let (_, scheme, key) = job();
    let (keys, mut gate) = ([TrustedKey::new(scheme, key)], Gate::new());
    let (trust, gate) = (Trust::<Sets>::new(&keys), &mut gate);
    match timed(move || gate.admit(engine, &trust, Floor::LOWEST, loaded(SLOT, SLOT_SIZE), SLOT)) {
        // SAFETY: the application is linked for the slot, and sets up its own stack.
        Ok(bootable) => unsafe { bootable.jump() },
        Err(Failure::Refused(_)) => stop(mail::REFUSED, 0),
        Err(_) => stop(mail::FAILED, 3),
    }
}
