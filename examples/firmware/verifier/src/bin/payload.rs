//! What the verifiers start.
#![no_std]
#![no_main]

use hbs_verifier::map::status;

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    hbs_verifier::exit(status::DONE)
}
