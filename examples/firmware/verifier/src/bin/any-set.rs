//! Every standard set. The keys are hidden from the compiler, so that it keeps the code for all.
#![no_std]
#![no_main]

use core::hint::black_box;

use hbs_boot::Trust;
use hbs_core::{AnySet, SoftEngine};

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    hbs_verifier::boot(
        SoftEngine::new(),
        &Trust::<AnySet>::new(black_box(hbs_verifier::trust::KEYS)),
    )
}
