//! The emulator against the RTL, and what only the RTL can show.

#[cfg(feature = "rtl")]
mod compare;
mod host;
mod image;
mod script;
#[cfg(feature = "rtl")]
mod secrets;
#[cfg(feature = "rtl")]
mod slow_memory;

use hbs_emu::{Hardware, HashCore, Preset};
use host::Host;

#[test]
fn the_emulators_image_core_survives_random_accesses() {
    let hardware = Hardware::preset(Preset::Boot);
    let mut host = Host::new(hardware.device().unwrap(), hardware, 1);
    (0..300).for_each(|_| host.command());
    assert!(host.image.as_ref().is_some_and(image::ImageHost::covers_all));
}

/// The Keccak configuration under test. It has a spare core, so the others make whole LMS keys.
fn keccak() -> Hardware {
    let mut hardware = Hardware::new(3, 2);
    hardware.hash = HashCore::Keccak;
    hardware
}

/// The smallest build with two groups of Keccak lanes whose rings have more than one round.
fn keccak_lanes() -> Hardware {
    let mut hardware = Hardware::preset(Preset::Keccak);
    (hardware.cores, hardware.chains) = (7, 6);
    hardware
}

/// The smallest build with two groups of SHA-256 lanes, and two cores for joins.
fn sha256_lanes() -> Hardware {
    let mut hardware = Hardware::new(10, 8);
    hardware.lanes = true;
    hardware
}

/// Needs no Verilator: the random host gets the emulator through every command, and never hangs it.
#[test]
fn the_emulator_survives_random_commands() {
    let verifier = Hardware::preset(Preset::Verifier);
    for (seed, hardware) in (0..).zip([
        Hardware::new(1, 1),
        Hardware::new(7, 5),
        verifier,
        keccak(),
        keccak_lanes(),
        sha256_lanes(),
    ]) {
        let mut host = Host::new(hardware.device().unwrap(), hardware, seed);
        (0..1000).for_each(|_| host.command());
        let successes = host.outcomes.keys().filter(|&&(_, fault)| fault == 0).count();
        assert!(successes >= if hardware.verify_only { 4 } else { 11 }, "{:?}", host.outcomes);
    }
}
