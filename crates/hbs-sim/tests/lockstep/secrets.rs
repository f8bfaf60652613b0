//! What the RTL does with a seed, seen from inside: the wipe, and constant activity.

use std::collections::BTreeSet;

use hbs_emu::bench::{Model, Random};
use hbs_emu::{Hardware, Preset};
use hbs_hal::regs::{self, Opcode, command, config, control, image_control, image_status, status};
use hbs_sim::{Design, Rtl};

const PATIENCE: u64 = 2_000_000;

/// Each build, with each value of `SCHEME` that it serves.
fn builds() -> impl Iterator<Item = (Hardware, u32)> {
    let builds = [
        Hardware::new(1, 1),
        Hardware::preset(Preset::Small),
        crate::sha256_lanes(),
        crate::keccak(),
        crate::keccak_lanes(),
    ];
    builds
        .into_iter()
        .flat_map(|build| (0..=u32::from(build.xmss)).map(move |scheme| (build, scheme)))
}

fn finish(rtl: &mut Rtl) {
    assert!(rtl.run_until_irq(PATIENCE));
    assert_eq!(status::FAULT.get(rtl.read(regs::STATUS)), 0);
}

fn wiped(hardware: &Hardware) -> Rtl {
    let mut rtl = Rtl::new(&Design::new("hbs_core", hardware).unwrap()).unwrap();
    rtl.write(regs::CONFIG, config::IRQ_DONE.put(1));
    finish(&mut rtl);
    rtl
}

/// Loads a key of two leaves, whose secrets are drawn from `seed`.
fn load(rtl: &mut Rtl, scheme: u32, seed: u64) {
    let mut random = Random(seed);
    (0..16).for_each(|word| rtl.write(regs::SEED + 4 * word, random.word()));
    for (offset, word) in [(regs::SCHEME, scheme), (regs::N, 32), (regs::W, 4), (regs::HEIGHT, 1)] {
        rtl.write(offset, word);
    }
    rtl.write(regs::COMMAND, Opcode::LoadKey as u32);
    finish(rtl);
}

/// A signature's digits steer the control state. They are public, but differ between the devices.
/// This runs the chains of one fixed digest, so that the same cores were chosen last.
fn verify_fixed_digest(rtl: &mut Rtl) {
    const ONE_TIME_SIGNATURE: [u8; 67 * 32] = [0; _];
    let zeros = rtl.with_ram(|ram| ram.map(&ONE_TIME_SIGNATURE)).unwrap();
    rtl.write(regs::OTS_ADDR, zeros);
    rtl.write(regs::PATH_ADDR, zeros);
    (0..8).for_each(|word| rtl.write(regs::VALUE + 4 * word, 0));
    rtl.write(regs::COMMAND, Opcode::Verify as u32 | command::VARIANT.put(1) | command::DMA.put(1));
    finish(rtl);
}

fn join(rtl: &mut Rtl, pair: [u32; 16]) {
    rtl.write(regs::COUNT, 1);
    rtl.write(regs::COMMAND, Opcode::Joins as u32);
    pair.into_iter().for_each(|word| rtl.write(regs::DATA_IN, word));
    finish(rtl);
}

/// The places in the two simulations' memories that differ.
fn differences(devices: &mut [Rtl; 2]) -> BTreeSet<usize> {
    let [one, other] = devices.each_mut().map(|rtl| rtl.sim_mut().state());
    (0..one.len()).filter(|&at| one[at] != other[at]).collect()
}

/// Two devices that differ only in their secrets are the same after a zeroize, in every flip-flop,
/// delay line and RAM.
#[test]
fn rtl_zeroize_leaves_nothing_that_depends_on_the_seed() {
    for (hardware, scheme) in builds() {
        let mut devices = [wiped(&hardware), wiped(&hardware)];
        // The simulations' own pointers and padding.
        let own = differences(&mut devices);
        for (rtl, seed) in devices.iter_mut().zip(1..) {
            load(rtl, scheme, seed);
            rtl.write(regs::COMMAND, Opcode::Build as u32);
            finish(rtl);
            rtl.write(regs::DURABLE, 1);
            rtl.write(regs::COMMAND, Opcode::Sign as u32 | command::DMA.put(1));
            finish(rtl);
            let signature_start = [(); 16].map(|()| rtl.read(regs::DATA_OUT));
            verify_fixed_digest(rtl);
            join(rtl, signature_start);
            // Long enough for each core to finish a chain.
            rtl.write(regs::COMMAND, Opcode::Build as u32);
            rtl.run(8_000);
            assert!(status::BUSY.is_set(rtl.read(regs::STATUS)));
        }
        assert!(
            differences(&mut devices).len() > own.len() + 2000,
            "the secrets show before the wipe"
        );
        for rtl in &mut devices {
            rtl.write(regs::CONTROL, control::ZEROIZE.put(1));
            finish(rtl);
        }
        let left = &differences(&mut devices) - &own;
        assert!(left.is_empty(), "{hardware}, scheme {scheme}: bytes {left:?} differ");
    }
}

#[test]
fn rtl_zeroize_leaves_nothing_of_what_the_image_core_hashed() {
    const BLOCKS: u32 = 20;
    let hardware = Hardware::preset(Preset::Boot);
    let mut devices = [wiped(&hardware), wiped(&hardware)];
    let own = differences(&mut devices);
    for (rtl, seed) in devices.iter_mut().zip(1..) {
        let message = hbs_testkit::bytes(seed, 64 * BLOCKS as usize + 1);
        let address = rtl.with_ram(|ram| ram.map(&message)).unwrap();
        rtl.write(regs::IMAGE_CONTROL, image_control::OPEN.put(1));
        // An odd address also fills the register that aligns the words.
        rtl.write(regs::IMAGE_ADDR, address + 1);
        rtl.write(regs::IMAGE_FETCH, BLOCKS - 1);
        rtl.run(300);
        assert!(image_status::BUSY.is_set(rtl.read(regs::IMAGE_STATUS)));
    }
    let shown = differences(&mut devices).len();
    assert!(shown > own.len() + 200, "the message shows before the wipe");
    for rtl in &mut devices {
        rtl.write(regs::CONTROL, control::ZEROIZE.put(1));
        finish(rtl);
        assert_eq!(rtl.read(regs::IMAGE_STATUS), 0);
    }
    let left = &differences(&mut devices) - &own;
    assert!(left.is_empty(), "bytes {left:?} differ");
}

/// Runs a command, and returns its output and the cycles in which some core's state stood still.
fn watch(rtl: &mut Rtl, cores: u32, opcode: Opcode) -> (Vec<u32>, u64, u32) {
    /// The option reaches the cores well before the microprogram first reads a secret.
    const LEAD_IN: u64 = 8;
    let active = rtl.sim_mut().pin("trace_active_o").unwrap();
    rtl.write(regs::COMMAND, opcode as u32 | command::DMA.put(1));
    rtl.run(LEAD_IN);
    let mut still = 0;
    while !rtl.run_until_irq(1) {
        still += u64::from(rtl.sim_mut().get(active).count_ones() < cores);
    }
    let word = rtl.read(regs::STATUS);
    assert_eq!(status::FAULT.get(word), 0);
    let output = (0..status::OUT_LEVEL.get(word)).map(|_| rtl.read(regs::DATA_OUT)).collect();
    (output, still, rtl.read(regs::CYCLES))
}

#[test]
fn rtl_constant_activity_keeps_every_core_busy_and_changes_no_result() {
    for (hardware, scheme) in builds() {
        let [plain, constant] = [0, 1].map(|option| {
            let mut rtl = wiped(&hardware);
            load(&mut rtl, scheme, 1);
            let options = config::IRQ_DONE.put(1) | config::CONSTANT_ACTIVITY.put(option);
            rtl.write(regs::CONFIG, options);
            rtl.write(regs::DURABLE, 1);
            [Opcode::Build, Opcode::Sign].map(|opcode| watch(&mut rtl, hardware.cores, opcode))
        });
        for (plain, constant) in plain.into_iter().zip(constant) {
            assert!(plain.1 > 100, "without the option, cores rest");
            assert_eq!(constant, (plain.0, 0, plain.2), "{hardware}, scheme {scheme}");
        }
    }
}
