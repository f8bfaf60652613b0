//! The driver on the emulator's own register port.

use hbs_core::engine::{Capped, Preamble, Proof, Rung, Tree};
use hbs_core::{Params, VerifyError};
use hbs_emu::bench::Model;
use hbs_emu::measure::{Options, measure};
use hbs_emu::{Emulator, Hardware, HashCore, Preset};
use hbs_hal::regs::{self, Fault};
use hbs_hal::{Accelerator, Error};
use hbs_testkit::{conformance, vectors};

use crate::suite::{self, SIGNED};

pub fn emulator(hardware: &Hardware) -> Emulator {
    Emulator::new(hardware.device().unwrap())
}

pub fn driver(hardware: &Hardware) -> Accelerator<Emulator> {
    Accelerator::new(emulator(hardware)).unwrap()
}

/// A build with SHA-256 cores and one with Keccak cores, which between them serve every set that
/// any build does.
fn both_hashes() -> [Accelerator<Emulator>; 2] {
    [Hardware::new(8, 7), keccak(8, 7)].each_ref().map(driver)
}

const KECCAK_LANES: Hardware = Hardware::preset(Preset::Keccak);

fn keccak(cores: u32, chains: u32) -> Hardware {
    let mut hardware = Hardware::new(cores, chains);
    hardware.hash = HashCore::Keccak;
    hardware
}

#[test]
fn suite_on_keccak_cores() {
    suite::run(emulator(&keccak(3, 2)), &keccak(3, 2), 8);
    suite::run(emulator(&keccak(1, 1)).without_dma(), &keccak(1, 1), 3);
}

#[test]
fn suite_on_keccak_lanes() {
    suite::run(emulator(&KECCAK_LANES), &KECCAK_LANES, 8);
}

#[test]
fn vectors_on_keccak_lanes() {
    let mut driver = driver(&KECCAK_LANES);
    vectors::verify(&mut driver);
    vectors::keys(&mut driver, vectors::LMS_KEYS, |params| params.tree(0).height() == 5);
}

#[test]
fn suite_with_dma_and_wait_states() {
    let hardware = Hardware::new(5, 4);
    let mut emulator = emulator(&hardware);
    emulator.model_mut().with_ram(|ram| ram.randomize(1));
    suite::run(&mut emulator, &hardware, 40);
    assert_eq!(emulator.model_mut().with_ram(|ram| ram.stray_reads()), 0);
}

#[test]
fn suite_through_the_data_window() {
    let hardware = Hardware::preset(Preset::Small);
    suite::run(emulator(&hardware).without_dma(), &hardware, 8);
}

#[test]
fn suite_on_reduced_builds() {
    let mut lms = Hardware::new(3, 1);
    let mut xmss = Hardware::new(64, 64);
    lms.xmss = false;
    lms.max_height = 10;
    // The transport still offers DMA addresses, which the driver must not use.
    lms.dma = false;
    xmss.lms = false;
    for hardware in [Hardware::preset(Preset::Verifier), lms, xmss] {
        suite::run(emulator(&hardware), &hardware, 6);
    }
}

#[test]
fn every_rung_conforms() {
    for &rung in Rung::ALL {
        let mut capped = Capped::new(driver(&Hardware::new(2, 2)), rung);
        conformance::check_where(&mut capped, 6, |tree| tree.w() < 8 && tree.height() < 15);
    }
}

#[test]
fn a_failed_dma_read_is_an_error_and_no_verdict() {
    let mut driver = driver(&Hardware::new(2, 2));
    for reads in [0, 7, 300] {
        driver.transport_mut().model_mut().with_ram(|ram| ram.fail_after(Some(reads)));
        let failed = SIGNED[0].verify(&mut driver);
        assert_eq!(failed, Err(VerifyError::Engine(Error::Fault(Fault::Address))));
        SIGNED[0].verify(&mut driver).unwrap();
    }
}

#[test]
fn an_abandoned_result_leaves_no_output_and_no_interrupt() {
    let mut emulator = emulator(&Hardware::new(1, 1));
    let blocks = [[7; 64]];
    let mut driver = Accelerator::new(&mut emulator).unwrap();
    std::mem::forget(driver.start_compress(None, &blocks).unwrap());
    Model::run(driver.transport_mut().model_mut(), 1000);
    assert!(driver.transport_mut().model_mut().irq());
    drop(driver);
    assert!(!emulator.model_mut().irq());
    assert_eq!(emulator.model_mut().read(regs::DATA_OUT), 0);
}

#[test]
fn operands_of_the_wrong_length_are_refused() {
    let mut driver = driver(&Hardware::new(1, 1));
    let tree = &Tree::new(Params::named("XMSS-SHA2_10_256").tree(0), &[0; 32]);
    let proof = Proof { leaf: 0, chains_at: 0, path_at: 0 };
    let signature = &mut &[0; 4096][..];
    let refused = Some(Error::Fault(Fault::Length));
    assert_eq!(driver.start_root(tree, signature, proof, &[0; 24]).err(), refused);
    for (root, randomizer) in [(&[0; 32][..], &[0; 31][..]), (&[0; 33], &[0; 32])] {
        let preamble = Preamble { index: 0, root };
        let started = driver.start_message_root(tree, signature, proof, preamble, randomizer, b"");
        assert_eq!(started.err(), refused);
    }
}

#[test]
fn verification_vectors() {
    both_hashes().iter_mut().for_each(vectors::verify);
}

#[test]
fn lms_key_vectors() {
    for mut driver in both_hashes() {
        vectors::keys(&mut driver, vectors::LMS_KEYS, |_| true);
    }
}

#[test]
fn xmss_key_vectors() {
    for mut driver in both_hashes() {
        vectors::keys(&mut driver, vectors::XMSS_KEYS, |_| true);
    }
}

#[test]
fn reports_are_consistent() {
    let report = |hardware: Hardware, params: &Params| {
        measure(hardware.device().unwrap(), params, Options::default(), &mut |_| ()).unwrap()
    };
    for params in [suite::QUICK, "5/2,5/1".parse().unwrap()] {
        let full = report(Hardware::new(1, 1), &params);
        let counted = full.cycles;
        let whole = full.nothing_left_out;
        assert!(counted.keygen < whole.keygen && counted.verify < whole.verify, "{full}");
        assert!(counted.sign.unwrap() + counted.verify.unwrap() < whole.sign.unwrap(), "{full}");
        assert!(counted.verify < full.worst_case.verify, "{full}");
        assert_eq!(full.lifetime_mean.sign, counted.sign.filter(|_| params.capacity() <= 50));

        let verifier = report(Hardware::preset(Preset::Verifier), &params).cycles;
        assert_eq!((verifier.keygen, verifier.sign), (None, None));
        assert!(verifier.verify.unwrap().abs_diff(counted.verify.unwrap()) < 500);
    }
}
