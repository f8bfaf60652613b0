//! `Gate::admit` with one trusted key of a pinned set. A case's message is the image.
#![no_std]
#![no_main]

use hbs_boot::{Floor, Gate, Trust, TrustedKey};
use hbs_mcu_bench::ours::Sha256;

hbs_mcu_bench::pinned_set!();

hbs_mcu_bench::measure!(cannot_panic, |case| {
    let keys = [TrustedKey::new(SCHEME, case.key)];
    let trust = Trust::<Pinned>::new(&keys);
    Gate::new().admit(&mut Sha256::new(), &trust, Floor::LOWEST, case.message, 0).is_ok()
});
