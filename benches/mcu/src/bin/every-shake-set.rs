//! Checks the assembly Keccak on cases of any SHAKE256 set.
#![no_std]
#![no_main]

use hbs_core::engine::Shake256Engine;
use hbs_core::{AnySet, VerifyingKey};
use hbs_mcu_bench::SCHEMES;

hbs_mcu_bench::measure!(cannot_panic, |case| {
    let Ok(key) = VerifyingKey::<AnySet>::new(SCHEMES[case.scheme % 4], case.key) else {
        return false;
    };
    key.verify(&mut Shake256Engine::new(), case.message, case.signature).is_ok()
});
