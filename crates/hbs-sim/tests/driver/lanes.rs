//! The driver on SHA-256 lanes.

use hbs_core::Params;
use hbs_emu::{Hardware, Preset};
use hbs_testkit::vectors;

use crate::emulator::{driver, emulator};
use crate::suite;

const THROUGHPUT: Hardware = Hardware::preset(Preset::Throughput);

fn one_group() -> Hardware {
    let mut hardware = Hardware::new(5, 4);
    hardware.lanes = true;
    hardware
}

#[test]
fn suite_on_lanes() {
    suite::run(emulator(&THROUGHPUT), &THROUGHPUT, 12);
    suite::run(emulator(&one_group()).without_dma(), &one_group(), 3);
}

#[test]
fn vectors_on_lanes() {
    let is_low = |params: &Params| params.tree(0).height() == 5;
    let mut driver = driver(&THROUGHPUT);
    vectors::verify(&mut driver);
    vectors::keys(&mut driver, vectors::LMS_KEYS, is_low);
    vectors::keys(&mut driver, vectors::XMSS_KEYS, is_low);
}

#[cfg(feature = "rtl")]
#[test]
fn rtl_verification_vectors_on_lanes() {
    use hbs_emu::bench::Direct;
    use hbs_hal::Accelerator;
    use hbs_sim::{Design, Rtl};

    let rtl = Rtl::new(&Design::new("hbs_core", &two_groups()).unwrap()).unwrap();
    vectors::verify(&mut Accelerator::new(Direct::new(rtl)).unwrap());
}

/// The lock-step test's build, whose model is then compiled only once.
#[cfg(feature = "rtl")]
fn two_groups() -> Hardware {
    let mut hardware = one_group();
    (hardware.cores, hardware.chains) = (10, 8);
    hardware
}
