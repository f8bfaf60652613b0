//! The first rule, watched at the device's port: whatever the transport does, no index starts to
//! leave the on-chip signer twice, or before the store is past it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use embedded_hal::spi::SpiDevice;
use hbs_core::{Sign, SignError, SoftEngine, StateStore};
use hbs_emu::Hardware;
use hbs_emu::bench::{Direct, Model, Ram, Random, SpiPort};
use hbs_emu::device::Device;
use hbs_hal::regs::{self, Fault, Opcode, command, status};
use hbs_hal::transport::spi::Spi;
use hbs_hal::{Accelerator, Error, KeySource, OnChipSigner};
use hbs_testkit::secret;

use crate::flaky::Flaky;
use crate::signer::Store;
use crate::spi::Frames;
use crate::suite::QUICK;

/// Sees each signature's first word, which is its index, as it leaves the device.
struct Tap<'a> {
    device: Device<Ram>,
    store: &'a Store,
    released: &'a RefCell<BTreeSet<u32>>,
    index_is_next: bool,
}

impl<'a> Tap<'a> {
    fn new(store: &'a Store, released: &'a RefCell<BTreeSet<u32>>) -> Self {
        Self {
            device: Hardware::new(4, 4).device().unwrap(),
            store,
            released,
            index_is_next: false,
        }
    }
}

impl Model for Tap<'_> {
    fn read(&mut self, offset: u16) -> u32 {
        let is_index = self.index_is_next
            && offset == regs::DATA_OUT
            && status::OUT_LEVEL.is_set(self.device.read(regs::STATUS));
        let word = self.device.read(offset);
        if is_index {
            self.index_is_next = false;
            let stored = self.store.load().unwrap().unwrap().next();
            assert!(u64::from(word) < stored, "index {word} left before it was durable");
            assert!(self.released.borrow_mut().insert(word), "index {word} left twice");
        }
        word
    }

    fn write(&mut self, offset: u16, word: u32) {
        if offset == regs::COMMAND && !status::BUSY.is_set(self.device.read(regs::STATUS)) {
            self.index_is_next = command::OPCODE.get(word) == Opcode::Sign as u32;
        }
        self.device.write(offset, word);
    }

    fn run(&mut self, cycles: u64) {
        self.device.run(cycles);
    }

    fn run_until_irq(&mut self, cycles: u64) -> bool {
        // A host that wakes slowly fetches words in bursts, which keeps the transfers few.
        self.device.run_until_irq(cycles);
        self.device.run(2000);
        self.device.irq()
    }

    fn cycle(&self) -> u64 {
        self.device.cycle()
    }

    fn with_ram<R>(&mut self, change: impl FnMut(&mut Ram) -> R) -> R {
        self.device.with_ram(change)
    }
}

/// Fails each transfer of a signature in turn: lost or delivered, once or until the call returns,
/// and with or without a power cycle after it.
#[test]
fn a_failure_at_any_transfer_reuses_no_index() {
    let secret = secret(QUICK, 1);
    let signature = &mut [0; QUICK.signature_len()];
    let source = KeySource::Registers(&secret);
    let mut burnt = 0;
    for point in 0.. {
        let store = Store::default();
        let released = RefCell::default();
        let power_on = || Accelerator::new(Flaky::new(Direct::new(Tap::new(&store, &released))));
        let mut driver = power_on().unwrap();
        let mut signer = OnChipSigner::generate(&mut driver, source, &store).unwrap();
        let public = signer.public_key().clone();
        signer.reserve(point % 3).unwrap();
        let mut failures = 0;
        for kind in 0..4 {
            signer.accelerator_mut().transport_mut().fail(point, kind);
            let before = released.borrow().len();
            signature.fill(0);
            if let Err(error) = signer.sign(b"lost", signature) {
                assert!(matches!(error, SignError::Engine(Error::Transport(_))), "{error:?}");
                assert!(signature.iter().all(|&byte| byte == 0), "a failed signature was left");
                failures += 1;
                burnt += released.borrow().len() - before;
            }
            if kind == 3 {
                // The transport is still down, so the old device is not even wiped.
                drop(signer);
                driver = power_on().unwrap();
                signer =
                    OnChipSigner::open(&mut driver, source, public.clone(), &store, &[]).unwrap();
            }
            signer.accelerator_mut().transport_mut().mend();
            signer.sign(b"next", signature).unwrap();
            public.verifying_key().verify(&mut SoftEngine::new(), b"next", &signature[..]).unwrap();
        }
        if failures == 0 {
            break;
        }
    }
    assert!(burnt > 20, "only {burnt} failures came after an index had left");
}

/// The device acts on a damaged frame before the driver can know of the damage.
#[test]
fn flipped_bits_on_spi_reuse_no_index() {
    let secret = secret(QUICK, 1);
    let signature = &mut [0; QUICK.signature_len()];
    let source = KeySource::Registers(&secret);
    let mut failures = 0;
    for seed in 0..12 {
        let store = Store::default();
        let released = RefCell::default();
        let countdown = Cell::new(-1);
        let mut fpga = SpiPort::new(Tap::new(&store, &released));
        let mut random = Random(seed);
        let link = Frames(|frame: &mut [u8]| {
            // The header and the first word decide what a frame does.
            if countdown.replace(countdown.get() - 1) == 0 {
                frame[random.below(7) as usize] ^= 1 << random.below(8);
            }
            fpga.transfer_in_place(frame).unwrap();
        });
        let mut driver = Accelerator::new(Spi::new(link)).unwrap();
        driver.allow_secrets_off_chip();
        let mut signer = OnChipSigner::generate(&mut driver, source, &store).unwrap();
        let public = signer.public_key().clone();
        signer.reserve(seed % 2 * 20).unwrap();
        for frame in 0..10 {
            countdown.set(if frame < 8 { frame } else { 9 * seed as i32 + frame });
            failures += u32::from(signer.sign(b"lost", signature).is_err());
            countdown.set(-1);
            match signer.sign(b"next", signature) {
                Ok(_) => {}
                Err(SignError::Engine(Error::Fault(Fault::NoKey | Fault::KeyChanged))) => {
                    drop(signer);
                    let opened =
                        OnChipSigner::open(&mut driver, source, public.clone(), &store, &[]);
                    signer = opened.unwrap();
                }
                Err(error) => panic!("seed {seed}, frame {frame}: {error:?}"),
            }
        }
        assert!(released.borrow().len() >= 8);
    }
    assert!(failures > 50, "only {failures} flips were noticed");
}
