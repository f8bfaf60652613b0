//! The peer hbs-lms, on HSS with n = 32.
#![no_std]
#![no_main]

hbs_mcu_bench::measure!(|case| {
    hbs_lms::verify::<hbs_lms::Sha256_256>(case.message, case.signature, case.key).is_ok()
});
