//! Which uses of the driver end with a wipe of the device, and what a new driver clears.

use std::convert::Infallible;

use hbs_core::sign::{Cache, VolatileStore};
use hbs_core::{Sign, SigningKey, SoftEngine, State, StateStore};
use hbs_emu::{Emulator, Hardware, Preset};
use hbs_hal::regs::{self, Opcode, command, status};
use hbs_hal::{Accelerator, KeySource, OnChipSigner, Transport};
use hbs_testkit::{WHOLE, generate, secret};

use crate::emulator::emulator;
use crate::flaky::Flaky;
use crate::suite::QUICK;

struct Watched {
    emulator: Emulator,
    wipes: usize,
}

impl Transport for Watched {
    type Error = Infallible;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), Infallible> {
        self.emulator.read(offset, words)
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), Infallible> {
        self.wipes +=
            usize::from(offset == regs::CONTROL && regs::control::ZEROIZE.is_set(words[0]));
        self.emulator.write(offset, words)
    }

    fn wait(&mut self, cycles: u64) -> Result<u64, Infallible> {
        self.emulator.wait(cycles)
    }

    fn is_on_chip(&self) -> bool {
        true
    }
}

fn wipes_after(work: impl FnOnce(&mut Accelerator<&mut Watched>)) -> usize {
    let mut watched =
        Watched { emulator: Emulator::new(Hardware::new(1, 1).device().unwrap()), wipes: 0 };
    work(&mut Accelerator::new(&mut watched).unwrap());
    watched.wipes
}

/// XMSS's randomizer is a plain hash of a secret.
#[test]
fn a_signature_that_is_only_begun_wipes_the_device_and_a_public_hash_does_not() {
    let params = "XMSSMT-SHA2_20/4_256".parse().unwrap();
    let mut made = generate(SoftEngine::new(), secret(params, 1), WHOLE);
    made.prepare().unwrap();
    let cache = Cache::new(WHOLE, made.seal_cache().to_vec());
    let mut store = VolatileStore::new();
    store.store(&State::new(0..params.capacity())).unwrap();

    let begun = wipes_after(|driver| {
        let public = made.public_key().clone();
        let mut key = SigningKey::open(secret(params, 1), public, driver, store, cache).unwrap();
        drop(key.begin().unwrap());
    });
    let hashed = wipes_after(|driver| _ = driver.sha256().try_finalize().unwrap());
    assert_eq!((begun, hashed), (1, 0));
}

/// Runs a command on whatever the operands hold, as anyone can who reaches the registers.
fn intrude(emulator: &mut Emulator, opcode: Opcode, variant: bool) -> Vec<u32> {
    emulator.unmap();
    let zeros = emulator.map(&[0; 64]).unwrap();
    let device = emulator.model_mut();
    device.write(regs::CONFIG, regs::config::IRQ_DONE.put(1));
    device.write(regs::CONTROL, regs::control::STOP.put(1));
    device.run(1000);
    device.write(regs::DATA_ADDR, zeros);
    device.write(regs::DATA_LEN, 64);
    device.write(regs::COUNT, 1);
    let flags = command::DMA.put(1) | command::VARIANT.put(variant.into());
    device.write(regs::COMMAND, opcode as u32 | flags);
    assert!(device.run_until_irq(10_000_000));
    let word = device.read(regs::STATUS);
    assert_eq!(status::FAULT.get(word), 0);
    (0..status::OUT_LEVEL.get(word)).map(|_| device.read(regs::DATA_OUT)).collect()
}

/// A device whose host died in the middle of making a key. Only the seed depends on `salt`.
fn killed_in_key_generation(salt: u8) -> Emulator {
    let mut emulator = emulator(&Hardware::new(2, 2));
    let mut driver = Accelerator::new(Flaky::new(&mut emulator)).unwrap();
    // The transport stays down, so no clean-up reaches the device.
    driver.transport_mut().fail(6, 2);
    let mut seed = vec![0; QUICK.seed_len()];
    seed[0] = salt;
    let secret = hbs_core::SecretKey::new(QUICK, &seed).unwrap();
    let cache = Cache::new(WHOLE, vec![0; WHOLE.cache_len(&QUICK)]);
    assert!(SigningKey::generate(secret, driver, VolatileStore::new(), cache).is_err());
    emulator
}

#[test]
fn a_new_driver_clears_the_seed_of_one_that_was_killed() {
    let mut devices = [1, 2].map(killed_in_key_generation);
    let first_secret = |emulator: &mut Emulator| intrude(emulator, Opcode::Chains, true);
    let [one, other] = devices.each_mut().map(first_secret);
    assert_ne!(one, other, "the seeds are still usable");
    for emulator in &mut devices {
        std::mem::forget(Accelerator::new(emulator).unwrap());
    }
    let [one, other] = devices.each_mut().map(first_secret);
    assert_eq!(one, other);
}

#[test]
fn a_new_driver_clears_a_midstate_and_the_prf_key() {
    let outputs = [1, 2].map(|secret| {
        let mut emulator = emulator(&Hardware::new(2, 2));
        let device = emulator.model_mut();
        device.run(20_000);
        let xmss = [(regs::SCHEME, 1), (regs::N, 32), (regs::W, 4), (regs::HEIGHT, 1)];
        for (operand, word) in
            xmss.into_iter().chain([(regs::PRF_KEY, secret), (regs::VALUE, secret)])
        {
            device.write(operand, word);
        }
        std::mem::forget(Accelerator::new(&mut emulator).unwrap());

        let resumed = intrude(&mut emulator, Opcode::Hash, true);
        intrude(&mut emulator, Opcode::LoadKey, false);
        intrude(&mut emulator, Opcode::Build, false);
        emulator.model_mut().write(regs::DURABLE, 1);
        [resumed, intrude(&mut emulator, Opcode::Sign, false)]
    });
    assert_eq!(outputs[0], outputs[1]);
}

#[test]
fn a_new_driver_keeps_a_loaded_key() {
    let mut emulator = emulator(&Hardware::new(2, 2));
    let secret = secret(QUICK, 1);
    let mut driver = Accelerator::new(&mut emulator).unwrap();
    let source = KeySource::Registers(&secret);
    let signer = OnChipSigner::generate(&mut driver, source, VolatileStore::new()).unwrap();
    let public = signer.public_key().clone();
    // The boot stage jumps to the next one.
    std::mem::forget(signer);
    std::mem::forget(driver);

    drop(Accelerator::new(&mut emulator).unwrap());
    let root = intrude(&mut emulator, Opcode::Build, false);
    let root = Vec::from_iter(root.into_iter().flat_map(u32::to_be_bytes));
    assert_eq!(root, public.verifying_key().root());
}

/// A wipe would take thousands of cycles.
#[test]
fn the_clearing_costs_a_bootloader_only_the_writes_to_three_operands() {
    let [verifier, signer] = [Preset::Verifier, Preset::Small].map(|preset| {
        let mut emulator = emulator(&Hardware::preset(preset));
        emulator.model_mut().run(20_000);
        let start = emulator.cycle();
        Accelerator::new(emulator).unwrap().transport().cycle() - start
    });
    assert_eq!(signer - verifier, 3 * 8);
}
