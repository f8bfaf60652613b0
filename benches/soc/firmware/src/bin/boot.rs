//! The bootloader: checks the image in the slot, and runs it or stops.

#![no_std]
#![no_main]

use hbs_boot::{Floor, Gate, Trust, TrustedKey};
use hbs_core::engine::{Compact, Fast};
use hbs_core::{HashEngine, Sha256Engine};
use hbs_soc_firmware::{Sets, accelerator, job, loaded, stop, timed};
use hbs_soc_shared::layout::{KEY, SLOT, SLOT_SIZE};
use hbs_soc_shared::{Engine, Failure, Letter};

#[riscv_rt::entry]
fn main() -> ! {
    match job().engine {
        Engine::Unrolled => boot(&mut Sha256Engine::<Fast>::new()),
        Engine::Looped => boot(&mut Sha256Engine::<Compact>::new()),
        // SAFETY: `main` runs once, and makes no other driver.
        engine => boot(&mut unsafe { accelerator(engine) }),
    }
}

fn boot(engine: &mut impl HashEngine) -> ! {
    let job = job();
    let keys = [TrustedKey::new(job.scheme, loaded(KEY, job.key_len))];
    let trust = Trust::<Sets>::new(&keys);
    let gate = &mut Gate::new();
    match timed(move || gate.admit(engine, &trust, Floor::LOWEST, loaded(SLOT, SLOT_SIZE), SLOT)) {
        // SAFETY: build.rs links the application for the slot, and its start-up code sets up its
        // own stack.
        Ok(bootable) => unsafe { bootable.jump() },
        Err(hbs_boot::Failure::Refused(_)) => stop(Letter::Refused),
        Err(_) => stop(Letter::Failed(Failure::Engine)),
    }
}
