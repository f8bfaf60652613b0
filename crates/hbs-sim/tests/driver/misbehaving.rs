//! Devices that are absent, wrong, dead or mad.

use std::cell::Cell;
use std::convert::Infallible;

use hbs_core::engine::{Joins, Tree};
use hbs_core::sign::VolatileStore;
use hbs_core::{HashEngine, Params, Sign, SignError, SoftEngine, VerifyError};
use hbs_emu::bench::Random;
use hbs_emu::device::{Event, JobKind};
use hbs_emu::{Emulator, Hardware};
use hbs_hal::regs::{self, status};
use hbs_hal::transport::mmio::{Mmio, Polled};
use hbs_hal::{Accelerator, Error, KeySource, OnChipSigner, Transport};

use crate::emulator::emulator;
use crate::suite::{QUICK, SIGNED, index_of};

/// Passes each word that is read through `change`, with its offset.
struct Tampered<F> {
    inner: Emulator,
    change: F,
}

impl<F: FnMut(u16, u32) -> u32> Transport for Tampered<F> {
    type Error = Infallible;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), Infallible> {
        self.inner.read(offset, words)?;
        (offset..).step_by(4).zip(words).for_each(|(at, word)| *word = (self.change)(at, *word));
        Ok(())
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), Infallible> {
        self.inner.write(offset, words)
    }

    fn wait(&mut self, cycles: u64) -> Result<u64, Infallible> {
        // Time flies, so that the longest bounds are soon reached.
        Ok(self.inner.wait(cycles)? + 16)
    }

    fn is_on_chip(&self) -> bool {
        true
    }
}

fn tampered<F: FnMut(u16, u32) -> u32>(
    change: F,
) -> Result<Accelerator<Tampered<F>>, Error<Infallible>> {
    Accelerator::new(Tampered { inner: emulator(&Hardware::new(1, 1)), change })
}

#[test]
fn joins_are_plain_hashes_on_a_device_that_lacks_their_command() {
    let tree = &Tree::new(Params::named("XMSS-SHA2_10_256").tree(0), &[1; 32]);
    let job = Joins::in_l_tree(7, 1, 2);
    let input = hbs_testkit::bytes(1, 5 * 64);
    let mut expected = input.clone();
    let Ok(()) = SoftEngine::new().joins(tree, job, &mut expected);
    for (hidden, kind) in [(0, JobKind::LTreeJoin), (regs::caps::JOINS.put(1), JobKind::LastBlock)]
    {
        let hide = |offset, word| if offset == regs::CAPS { word & !hidden } else { word };
        let mut driver = tampered(hide).unwrap();
        driver.transport_mut().inner.model_mut().record_trace(true);
        let mut nodes = input.clone();
        driver.joins(tree, job, &mut nodes).unwrap();
        assert_eq!(nodes[..5 * 32], expected[..5 * 32]);
        let trace = driver.transport_mut().inner.model_mut().take_trace();
        let last_job = trace.into_iter().rev().find_map(|event| match event {
            Event::Job { kind, .. } => Some(kind),
            Event::Result { .. } => None,
        });
        assert_eq!(last_job, Some(kind as u8));
    }
}

#[test]
fn an_absent_or_wrong_device_is_named() {
    assert_eq!(tampered(|_, _| 0).unwrap_err(), Error::Absent(0));
    assert_eq!(tampered(|_, _| !0).unwrap_err(), Error::Absent(!0));
    let newer = tampered(|offset, word| word + u32::from(offset == regs::ID));
    assert_eq!(newer.unwrap_err(), Error::Version(regs::ID_VERSION_RESET as u8 + 1));
}

#[test]
#[allow(unsafe_code)]
fn plain_memory_is_no_accelerator() {
    let mut memory = [7u32; 128];
    // SAFETY: the array is aligned, as long as the register space, and otherwise unused meanwhile.
    let mut mmio = unsafe { Mmio::new(std::ptr::NonNull::from(&mut memory).cast(), Polled) };
    mmio.write(0x1FC, &[1, 2]).unwrap();
    assert_eq!(Accelerator::new(mmio).unwrap_err(), Error::Absent(2));
    assert_eq!(memory[126..], [7, 1]);
}

#[test]
fn a_device_that_hangs_or_vanishes_is_an_error() {
    let busy = status::BUSY.put(1);
    let done = status::DONE.put(1);
    for (stuck, expected) in [
        (busy, Error::Timeout),
        (0, Error::Protocol(0)),
        (done, Error::Protocol(done)),
        (!0, Error::Protocol(!0)),
    ] {
        let broken = Cell::new(false);
        let change =
            |offset, word| if broken.get() && offset == regs::STATUS { stuck } else { word };
        let mut driver = tampered(change).unwrap();
        broken.set(true);
        assert_eq!(SIGNED[0].verify(&mut driver), Err(VerifyError::Engine(expected)));
        broken.set(false);
        SIGNED[0].verify(&mut driver).unwrap();
    }
}

/// probe-rs reads again when a slow bus was busy, which takes two words from the queue.
#[test]
fn a_repeated_read_is_an_error_and_no_verdict() {
    struct Repeats(Emulator, i32);

    impl Transport for Repeats {
        type Error = Infallible;

        fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), Infallible> {
            self.1 -= i32::from(offset == regs::DATA_OUT);
            if offset == regs::DATA_OUT && self.1 == 0 {
                self.0.read(offset, words)?;
            }
            self.0.read(offset, words)
        }

        fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), Infallible> {
            self.0.write(offset, words)
        }
    }

    for word in 1..=6 {
        let mut driver = Accelerator::new(Repeats(emulator(&Hardware::new(1, 1)), word)).unwrap();
        let failed = SIGNED[0].verify(&mut driver);
        assert!(matches!(failed, Err(VerifyError::Engine(Error::Protocol(_)))), "{failed:?}");
        SIGNED[0].verify(&mut driver).unwrap();
    }
}

#[test]
fn a_false_index_spends_none() {
    let false_index = Cell::new(None);
    let secret = hbs_testkit::secret(QUICK, 1);
    let change = |offset, word| false_index.get().filter(|_| offset == regs::INDEX).unwrap_or(word);
    let mut driver = tampered(change).unwrap();
    let signature = &mut [0; QUICK.signature_len()];
    let source = KeySource::Registers(&secret);
    let mut signer = OnChipSigner::generate(&mut driver, source, VolatileStore::new()).unwrap();
    signer.sign(b"", signature).unwrap();
    for index in [0, 2, 30, 1 << 20] {
        false_index.set(Some(index));
        assert!(matches!(signer.sign(b"", signature), Err(SignError::Engine(Error::Protocol(_)))));
    }
    false_index.set(None);
    signer.sign(b"", signature).unwrap();
    assert_eq!((index_of(signature), signer.remaining()), (1, 30));
}

#[test]
fn nonsense_neither_panics_nor_hangs_nor_accepts() {
    let secret = hbs_testkit::secret(QUICK, 1);
    let signed = &SIGNED[0];
    for seed in 0..200 {
        let mut random = Random(seed);
        let rarity = 1 << (seed % 12);
        let change = |offset, word: u32| match offset > regs::CAPS && random.below(rarity) == 0 {
            true if seed % 3 == 0 => random.word(),
            true => word ^ 1 << random.below(32),
            false => word,
        };
        let Ok(mut driver) = tampered(change) else { continue };
        let key = signed.public.verifying_key();
        assert!(key.verify(&mut driver, b"another message", &signed.signature[..]).is_err());
        if seed < 24 {
            let source = KeySource::Registers(&secret);
            drop(OnChipSigner::generate(&mut driver, source, VolatileStore::new()));
        }
    }
}
