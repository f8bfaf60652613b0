//! The driver on the RTL's parallel buses.

use hbs_emu::bench::{Direct, Model};
use hbs_emu::{Hardware, Preset};
use hbs_hal::{Accelerator, regs};
use hbs_sim::{Design, Rtl};
use hbs_testkit::vectors;

use crate::suite;

const SMALL: Hardware = Hardware::preset(Preset::Small);
const VERIFIER: Hardware = Hardware::preset(Preset::Verifier);

fn rtl(top: &str, hardware: &Hardware) -> Rtl {
    Rtl::new(&Design::new(top, hardware).unwrap()).unwrap()
}

fn suite_under_back_pressure(top: &str, hardware: &Hardware) {
    let mut bus = Direct::new(rtl(top, hardware).with_back_pressure(1));
    suite::run(&mut bus, hardware, 3);
    let rtl = bus.model_mut();
    assert_eq!(rtl.with_ram(|ram| ram.stray_reads()), 0);

    rtl.write(regs::CONFIG, 0);
    for strobe in [0x0, 0x1, 0x7, 0xE] {
        assert_eq!(rtl.write_strobed(regs::CONFIG, 3, strobe), strobe == 0, "strobes {strobe:#x}");
        assert_eq!(rtl.read(regs::CONFIG), 0);
    }
    rtl.write(regs::CONFIG, 3);
    assert_eq!(rtl.read(regs::CONFIG), 3);
}

#[test]
fn rtl_suite_over_axi() {
    suite_under_back_pressure("hbs_axi", &SMALL);
}

#[test]
fn rtl_suite_over_apb() {
    suite_under_back_pressure("hbs_apb", &Hardware::new(1, 1));
}

#[test]
fn rtl_suite_on_the_verifier() {
    suite::run(Direct::new(rtl("hbs_core", &VERIFIER)), &VERIFIER, 6);
}

#[test]
fn rtl_verification_vectors() {
    vectors::verify(&mut Accelerator::new(Direct::new(rtl("hbs_core", &VERIFIER))).unwrap());
}

/// The whole keys that lanes make, against the standard's, with blocks of every alignment.
#[test]
fn rtl_key_vectors_on_keccak_lanes() {
    let mut hardware = Hardware::preset(Preset::Keccak);
    (hardware.cores, hardware.chains) = (7, 6);
    let mut driver = Accelerator::new(Direct::new(rtl("hbs_core", &hardware))).unwrap();
    vectors::keys(&mut driver, &["keygen-lms"], |params| {
        let tree = params.tree(0);
        tree.height() == 5 && tree.w() == 2
    });
}
