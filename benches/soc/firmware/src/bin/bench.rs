//! Times one operation on one engine, from cold caches.

#![no_std]
#![no_main]

use hbs_core::engine::{Capped, Compact, Fast, Rung};
use hbs_core::{HashEngine, Sha256Engine, VerifyError, VerifyingKey};
use hbs_soc_firmware::{Sets, accelerator, job, loaded, stop, timed};
use hbs_soc_shared::layout::{KEY, SIGNATURE, SLOT};
use hbs_soc_shared::{Engine, Failure, Letter, Task, work};

#[riscv_rt::entry]
fn main() -> ! {
    let job = job();
    match job.engine {
        Engine::Unrolled => bench(&mut Sha256Engine::<Fast>::new()),
        Engine::Looped => bench(&mut Sha256Engine::<Compact>::new()),
        engine => {
            // SAFETY: `main` runs once, and makes no other driver.
            let mut driver = unsafe { accelerator(engine) };
            match job.rung {
                Rung::Whole => bench(&mut driver),
                rung => bench(&mut Capped::new(driver, rung)),
            }
        }
    }
}

#[inline(never)]
fn bench(engine: &mut impl HashEngine) -> ! {
    let job = job();
    let key = loaded(KEY, job.key_len);
    let message = loaded(SLOT, job.size);
    let signature = loaded(SIGNATURE, job.signature_len);
    let result = if job.task == Task::Verify {
        let key = VerifyingKey::<Sets>::new(job.scheme, key).unwrap();
        match timed(|| key.verify(engine, message, signature)) {
            Err(VerifyError::Rejected(_)) => stop(Letter::Refused),
            verdict => verdict.map(|()| 0).ok(),
        }
    } else {
        let key = VerifyingKey::new(job.scheme, key).unwrap();
        timed(|| work::run(engine, &job, &key, message)).ok()
    };
    stop(result.map_or(Letter::Failed(Failure::Engine), Letter::Done))
}
