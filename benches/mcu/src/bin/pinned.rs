//! Our verifier, pinned to one set.
#![no_std]
#![no_main]

use hbs_core::engine::Shake256Engine;
use hbs_core::{HashFn, Params, VerifyingKey};
use hbs_mcu_bench::ours::Sha256;

hbs_mcu_bench::pinned_set!();
const HASH: HashFn = Params::named(env!("HBS_SET")).tree(0).hash();

hbs_mcu_bench::measure!(cannot_panic, |case| {
    let Ok(key) = VerifyingKey::<Pinned>::new(SCHEME, case.key) else { return false };
    if const { matches!(HASH, HashFn::Shake256) } {
        key.verify(&mut Shake256Engine::new(), case.message, case.signature).is_ok()
    } else {
        key.verify(&mut Sha256::new(), case.message, case.signature).is_ok()
    }
});
