//! The probe transport: the real probe-rs, over a simulated JTAG link.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use hbs_core::VerifyError;
use hbs_emu::Hardware;
use hbs_hal::transport::probe::Probe;
use hbs_hal::{Accelerator, Error};
use hbs_sim::jtag::{self, BASE, Cable};

use crate::suite::{self, SIGNED};

const HARDWARE: Hardware = Hardware::new(2, 2);

fn attach(base: u32, cable: &Arc<Cable>) -> Probe {
    Probe::new(jtag::attach(HARDWARE.device().unwrap(), cable).unwrap(), base.into())
}

#[test]
fn suite_over_jtag() {
    suite::run(attach(BASE, &Arc::default()), &HARDWARE, 2);
}

#[test]
fn a_wrong_address_or_a_pulled_cable_is_an_error() {
    let cable = Arc::default();
    let astray = Accelerator::new(attach(0x4000_0000, &cable));
    assert!(matches!(astray, Err(Error::Transport(_))), "{astray:?}");

    let mut driver = Accelerator::new(attach(BASE, &cable)).unwrap();
    cable.unplugged.store(true, Ordering::Relaxed);
    let failed = SIGNED[0].verify(&mut driver);
    assert!(matches!(failed, Err(VerifyError::Engine(Error::Transport(_)))), "{failed:?}");
    cable.unplugged.store(false, Ordering::Relaxed);
    SIGNED[0].verify(&mut driver).unwrap();
}
