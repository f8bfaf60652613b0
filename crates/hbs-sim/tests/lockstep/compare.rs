//! The emulator against the RTL, with no tolerance: every value read, the cycle of every interrupt
//! and every event on the hash bus. The RTL's own assertions are checked in every cycle too.
//!
//! `HBS_LOCKSTEP_SEED` picks other sequences, and `HBS_LOCKSTEP_COMMANDS` makes them longer.

use hbs_core::Params;
use hbs_emu::bench::Model;
use hbs_emu::measure::{Options, measure};
use hbs_emu::{Hardware, HashCore, Preset};
use hbs_hal::regs::{self, Fault, Opcode};
use hbs_sim::{Design, Lockstep, Rtl, Verilated};

use crate::host::Host;
use crate::image::ImageHost;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("a number"))
}

fn random_commands(hardware: Hardware, salt: u64) {
    let seed = setting("HBS_LOCKSTEP_SEED").unwrap_or(0) << 8 | salt;
    let mut host = Host::new(Lockstep::new(&hardware).unwrap(), hardware, seed);
    let least = setting("HBS_LOCKSTEP_COMMANDS").unwrap_or(100);
    let mut commands = 0;
    while commands < least || !covers_all(&host, &hardware) {
        assert!(commands < least + 2000, "some outcome never came: {:?}", host.outcomes);
        host.command();
        commands += 1;
    }
    let cycles = host.models.cycle();
    let events = host.models.events;
    eprintln!("{hardware}: {commands} commands, {cycles} cycles and {events} bus events alike");
}

/// Whether every command of the build has succeeded, and the main faults have come up.
fn covers_all(host: &Host<Lockstep>, hardware: &Hardware) -> bool {
    let saw = |fault: &Fault| host.outcomes.keys().any(|&(_, ended)| ended == *fault as u32);
    let signer = [Fault::KeyChanged, Fault::NotDurable, Fault::BadState];
    let last = if hardware.verify_only { Opcode::Verify } else { Opcode::Import };
    let of_dma = if hardware.dma { Fault::Address } else { Fault::NoDma };
    [Fault::Aborted, of_dma, Fault::Parameters].iter().all(saw)
        && host.image.as_ref().is_none_or(ImageHost::covers_all)
        && (hardware.verify_only || signer.iter().all(saw))
        && host.outcomes.contains_key(&(Opcode::Joins as u32, 0))
        && (Opcode::Hash as u32..=last as u32).all(|code| host.outcomes.contains_key(&(code, 0)))
}

macro_rules! configurations {
    ($($name:ident: $salt:literal, $hardware:expr $(, $field:ident = $value:expr)*;)*) => {$(
        #[test]
        fn $name() {
            #[allow(unused_mut)]
            let mut hardware = $hardware;
            $(hardware.$field = $value;)*
            random_commands(hardware, $salt);
        }
    )*};
}

configurations! {
    rtl_verify_only: 1, Hardware::preset(Preset::Verifier);
    rtl_image_core: 20, Hardware::preset(Preset::Boot);
    rtl_one_core: 2, Hardware::new(1, 1);
    rtl_as_many_chains_as_cores: 3, Hardware::preset(Preset::Small);
    rtl_fewer_chains: 4, Hardware::new(5, 4), bds_k = 3;
    rtl_lms_alone: 5, Hardware::new(3, 1), xmss = false, max_height = 10, dma = false;
    rtl_xmss_alone: 6, Hardware::new(3, 3), lms = false, bds_k = 8;
    rtl_sha256_lanes: 10, crate::sha256_lanes();
    rtl_keccak: 7, crate::keccak();
    rtl_one_keccak_core: 8, Hardware::new(1, 1), hash = HashCore::Keccak;
    rtl_keccak_lanes: 16, crate::keccak_lanes();
}

#[test]
fn rtl_and_emulator_report_the_same_cycles() {
    let hardware = Hardware::preset(Preset::Small);
    let params = Params::named("5/2");
    let rtl = Rtl::new(&Design::new("hbs_core", &hardware).unwrap()).unwrap();
    let ours = measure(hardware.device().unwrap(), &params, Options::default(), &mut |_| ());
    assert_eq!(ours.unwrap(), measure(rtl, &params, Options::default(), &mut |_| ()).unwrap());
}

/// The comparison can fail: here one model gets its command a cycle after the other.
#[test]
#[should_panic(expected = "lock-step: ")]
fn rtl_one_cycle_late_is_noticed() {
    let mut models = Lockstep::new(&Hardware::preset(Preset::Verifier)).unwrap();
    models.run(20_000);
    let address = models.with_ram(|ram| ram.map(&[0; 64])).unwrap();
    models.write(regs::DATA_ADDR, address);
    models.write(regs::DATA_LEN, 64);
    let command = Opcode::Hash as u32 | regs::command::DMA.put(1);
    models.emulator.write(regs::COMMAND, command);
    models.emulator.run(1);
    models.rtl.run(1);
    models.rtl.write(regs::COMMAND, command);
    models.run(1000);
}

/// The RTL's assertions can fail: here the memory answers a read that DMA never made.
#[test]
#[should_panic(expected = "an assertion of the RTL failed in cycle 100")]
fn rtl_assertions_are_checked() {
    let design = Design::new("hbs_core", &Hardware::preset(Preset::Verifier)).unwrap();
    let mut sim = Verilated::new(&design).unwrap();
    let [_, answer] = sim.pins("", "reg_req_i dma_rvalid_i").unwrap();
    sim.reset().unwrap();
    (0..100).for_each(|_| sim.tick());
    sim.set(answer, true);
    sim.tick();
}
