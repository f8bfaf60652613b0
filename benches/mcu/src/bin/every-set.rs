//! Checks both assembly compressions on cases of any SHA-256 set.
#![no_std]
#![no_main]

use hbs_core::engine::{Compact, Fast};
use hbs_core::{AnySet, Sha256Engine, VerifyingKey};
use hbs_mcu_bench::{SCHEMES, exit};

hbs_mcu_bench::measure!(cannot_panic, |case| {
    let Ok(key) = VerifyingKey::<AnySet>::new(SCHEMES[case.scheme % 4], case.key) else {
        return false;
    };
    let fast = key.verify(&mut Sha256Engine::<Fast>::new(), case.message, case.signature);
    let compact = key.verify(&mut Sha256Engine::<Compact>::new(), case.message, case.signature);
    if fast.is_ok() != compact.is_ok() {
        exit(false);
    }
    fast.is_ok()
});
