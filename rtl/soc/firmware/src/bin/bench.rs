//! Times one operation on one engine, from cold caches.

#![no_std]
#![no_main]

use hbs_core::engine::{Capped, Compact, Portable, Rung};
use hbs_core::{HashEngine, Sha256Engine, VerifyError, VerifyingKey};
use hbs_soc_firmware::layout::{SIGNATURE, SLOT, engine, mail, task};
use hbs_soc_firmware::{Sets, accelerator, job, loaded, stop, timed, work};

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    let job = job().0;
    match (job.engine, Rung::ALL[job.rung as usize]) {
        (engine::UNROLLED, _) => bench(&mut Sha256Engine::<Portable>::new()),
        (engine::LOOPED, _) => bench(&mut Sha256Engine::<Compact>::new()),
        // SAFETY: this is the only driver.
        (mode, Rung::Whole) => bench(&mut unsafe { accelerator(mode) }),
        // SAFETY: as above.
        (mode, rung) => bench(&mut Capped::new(unsafe { accelerator(mode) }, rung)),
    }
}

#[inline(never)]
fn bench(engine: &mut impl HashEngine) -> ! {
    let (job, scheme, key) = job();
    let (message, signature) = (loaded(SLOT, job.size), loaded(SIGNATURE, job.signature_len));
    let result = if job.task == task::VERIFY {
        let key = VerifyingKey::<Sets>::new(scheme, key).unwrap();
        match timed(|| key.verify(engine, message, signature)) {
            Err(VerifyError::Rejected(_)) => stop(mail::REFUSED, 0),
            verdict => verdict.map(|()| 0).ok(),
        }
    } else {
        let key = VerifyingKey::new(scheme, key).unwrap();
        timed(|| work::run(engine, &job, &key, message)).ok()
    };
    result.map_or_else(|| stop(mail::FAILED, 3), |word| stop(mail::DONE, word))
}
