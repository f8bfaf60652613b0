//! The pinned sets, on the fastest compression.
#![no_std]
#![no_main]

use hbs_core::Sha256Engine;
use hbs_core::engine::Fast;

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    hbs_verifier::boot(Sha256Engine::<Fast>::new(), &hbs_verifier::trust::TRUST)
}
