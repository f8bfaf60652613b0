//! The driver against a device that answers nonsense. It must not panic or hang.
#![no_main]

use hbs_fuzz::{driver, sow};

libfuzzer_sys::fuzz_target!(init: sow(driver::seeds()), |input: &[u8]| {
    if let Some((&job, input)) = input.split_first() {
        driver::run(job, driver::Device::Mad(input));
    }
});
