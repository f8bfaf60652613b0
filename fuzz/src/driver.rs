//! The driver against two kinds of device. Each has its own target, since the emulator behind the
//! second is far slower and would take all the time.

use std::sync::LazyLock;

use hbs_core::sign::VolatileStore;
use hbs_core::{HashEngine, HashFn, SignatureInfo, SoftEngine};
use hbs_emu::{Emulator, Hardware};
use hbs_hal::{Accelerator, KeySource, OnChipSigner, Transport, regs};
use hbs_testkit::secret;

use crate::{MESSAGE, QUICK, SAMPLES};

/// Fewer than a root has words: a device that may say anything can also say the right root.
const MAX_LIES: usize = 5;

/// What the driver talks to.
pub enum Device<'a> {
    /// Answers with the input's words, and fails when they run out.
    Mad(&'a [u8]),
    /// Answers truly, but for lies: a register, which of its reads, and the bits to flip.
    Liar { inner: Box<Emulator>, lies: Vec<(u16, u16, u32)> },
}

impl Transport for Device<'_> {
    type Error = ();

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), ()> {
        for (at, word) in (offset..).step_by(4).zip(words) {
            assert!(usize::from(at) < hbs_hal::transport::REGISTER_SPACE);
            match self {
                Self::Mad(_) if at == regs::ID => {
                    *word = regs::ID_MAGIC_RESET << 8 | regs::ID_VERSION_RESET;
                }
                Self::Mad(input) => {
                    *word = u32::from_le_bytes(input.split_off(..4).ok_or(())?.try_into().unwrap());
                }
                Self::Liar { inner, lies } => {
                    let Ok(()) = inner.read(at, std::slice::from_mut(word));
                    for (_, countdown, bits) in lies.iter_mut().filter(|lie| lie.0 == at) {
                        match countdown.checked_sub(1) {
                            Some(less) => *countdown = less,
                            None => *word ^= std::mem::take(bits),
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), ()> {
        assert!(usize::from(offset) + 4 * words.len() <= hbs_hal::transport::REGISTER_SPACE);
        if let Self::Liar { inner, .. } = self {
            let Ok(()) = inner.write(offset, words);
        }
        Ok(())
    }

    fn wait(&mut self, cycles: u64) -> Result<u64, ()> {
        let Self::Liar { inner, .. } = self else { return Ok(1) };
        // Time flies, so that the longest bounds are soon reached.
        Ok(inner.wait(cycles).unwrap() + 16)
    }

    fn is_on_chip(&self) -> bool {
        true
    }
}

/// An emulator whose lies the input chooses.
pub fn liar(input: &[u8]) -> Device<'_> {
    const READ: [u16; 4] = [regs::STATUS, regs::DATA_OUT, regs::INDEX, regs::CAPS];
    let lie = |&[register, low, high, ref bits @ ..]: &[u8; 7]| {
        (
            READ[usize::from(register % 4)],
            u16::from_le_bytes([low, high]),
            u32::from_le_bytes(*bits),
        )
    };
    let inner = Box::new(Emulator::new(Hardware::new(1, 1).device().unwrap()));
    Device::Liar { inner, lies: input.as_chunks().0.iter().take(MAX_LIES).map(lie).collect() }
}

fn sign_on_chip(driver: &mut Accelerator<Device>, is_liar: bool) {
    let secret = secret(QUICK.parse().unwrap(), 1);
    let source = KeySource::Registers(&secret);
    let Ok(mut signer) = OnChipSigner::generate(driver, source, VolatileStore::new()) else {
        return;
    };
    let mut signature = vec![0; secret.params().signature_len()];
    let mut last = None;
    for _ in 0..3 {
        if signer.sign_checked_on(&mut SoftEngine::new(), MESSAGE, &mut signature).is_ok()
            && is_liar
        {
            let index = SignatureInfo::readings(&signature).next().map(|info| info.index);
            assert!(index > last, "index {index:?} after {last:?}");
            last = index;
        }
    }
    let _ = signer.export(&mut vec![0; signer.export_len()]);
}

fn hash(driver: &mut Accelerator<Device>) -> Option<()> {
    let mut stream = driver.begin(HashFn::Sha256).ok()?;
    driver.update(&mut stream, &[7; 300]).ok()?;
    driver.finish(&mut stream, &mut [0; 32]).ok()
}

/// An input for each job.
pub fn seeds() -> impl Iterator<Item = Vec<u8>> {
    LazyLock::force(&SAMPLES);
    let idle = [0x03ff_ffff_u32, 0, 0x0002_0001, 0x0082_0002].map(u32::to_le_bytes).concat();
    (0..6).map(move |job| [&[job], &idle[..], &[0; 64]].concat())
}

/// Gives the driver one of six jobs.
pub fn run(job: u8, device: Device) {
    let is_liar = matches!(device, Device::Liar { .. });
    let Ok(mut driver) = Accelerator::new(device) else { return };
    match usize::from(job % 6) {
        4 => drop(hash(&mut driver)),
        5 => sign_on_chip(&mut driver, is_liar),
        sample => {
            let key = &SAMPLES[sample].public;
            let signature = &SAMPLES[sample].signature[..];
            let verdict = key.verifying_key().verify(&mut driver, b"malware", signature);
            assert!(!is_liar || verdict.is_err());
        }
    }
}
