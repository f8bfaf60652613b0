//! The driver against an emulator with a few wrong answers. It must also accept no forgery, and
//! release no index twice.
#![no_main]

use hbs_fuzz::{driver, sow};

libfuzzer_sys::fuzz_target!(init: sow(driver::seeds()), |input: &[u8]| {
    if let Some((&job, input)) = input.split_first() {
        driver::run(job, driver::liar(input));
    }
});
