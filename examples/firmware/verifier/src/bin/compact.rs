//! The pinned sets, on the smallest compression.
#![no_std]
#![no_main]

use hbs_core::Sha256Engine;
use hbs_core::engine::Compact;

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    hbs_verifier::boot(Sha256Engine::<Compact>::new(), &hbs_verifier::trust::TRUST)
}
