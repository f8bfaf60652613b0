//! Our verifier for every SHA-256 set of all four schemes.
#![no_std]
#![no_main]

use hbs_core::{AnySet, VerifyingKey};
use hbs_mcu_bench::SCHEMES;
use hbs_mcu_bench::ours::Sha256;

hbs_mcu_bench::measure!(cannot_panic, |case| {
    let Ok(key) = VerifyingKey::<AnySet>::new(SCHEMES[case.scheme % 4], case.key) else {
        return false;
    };
    key.verify(&mut Sha256::new(), case.message, case.signature).is_ok()
});
