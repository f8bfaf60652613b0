//! A verifier that is pinned to one research set.
#![no_std]
#![no_main]

use hbs_core::experimental::Engine;
use hbs_core::{Params, Policy, VerifyingKey};
use hbs_mcu_bench::research::{Numbered, number, set};

const HASH: u32 = number(env!("HBS_HASH"));
const SET: Params = set(<() as Numbered<HASH>>::FN, number(env!("HBS_VARIANT")).to_be_bytes());

enum Pinned {}

impl Policy for Pinned {
    const SETS: Option<&'static [Params]> = Some(&[SET]);
}

hbs_mcu_bench::measure!(|case| {
    let Ok(key) = VerifyingKey::<Pinned>::new(SET.scheme(), case.key) else { return false };
    let mut engine = Engine::<<() as Numbered<HASH>>::Hash>::new();
    key.verify(&mut engine, case.message, case.signature).is_ok()
});
