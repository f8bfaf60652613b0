//! Counts the cycles of key generation, signing and verification through the real driver.
//!
//! A count runs from an operation's first command to its last result. The key is fixed, and
//! messages have 32 bytes. Signing includes the BDS update and leaves out the self-check. A single
//! tree signs on the chip; with several levels the driver runs the levels and the chip the trees.

// Shared with `hbs-sizing` of the same version.
#[doc(hidden)]
pub mod digests;

use std::convert::Infallible;
use std::fmt;

use hbs_core::sign::{Cache, Traversal, VolatileStore};
use hbs_core::{
    Params, PublicKey, SecretKey, Sign, SignError, SigningKey, SoftEngine, VerifyError,
};
use hbs_hal::{Accelerator, KeySource, Lack, OnChipSigner};
use serde::Serialize;
use sha2::{Digest, Sha256};

use self::digests::slowest_verification;
use crate::bench::{Direct, Model};

/// The means are taken over a key's first signatures, this many.
const SAMPLE: u64 = 50;
/// The most signatures in a key whose whole life is measured.
const MAX_LIFETIME: u64 = 1 << 16;

type Driver<M> = Accelerator<Direct<M>>;
type DriverError = hbs_hal::Error<Infallible>;

/// What to measure.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Goes on to the key's last signature, which takes several times as long as making the key.
    pub lifetime: bool,
    /// Leaves key generation and signing to software, as a verify-only build does.
    pub no_signing: bool,
}

/// How far a measurement has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The signatures made and verified; 0 until the key is there.
    pub done: u64,
    /// The signatures in all.
    pub total: u64,
}

/// Cycles for each operation; `None` where it was not measured. Means are rounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cycles {
    /// Key generation.
    pub keygen: Option<u64>,
    /// One signature.
    pub sign: Option<u64>,
    /// One verification.
    pub verify: Option<u64>,
}

/// The outcome of [`measure`]. It displays as a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The parameter set's name.
    pub params: String,
    /// Hash cores.
    pub cores: u8,
    /// Cores with a chain unit.
    pub chains: u8,
    /// Means over the first 50 signatures, or all of a smaller key's.
    pub cycles: Cycles,
    /// The same with every register access, and for signing with the self-check.
    pub nothing_left_out: Cycles,
    /// Means over all of the key's signatures.
    pub lifetime_mean: Cycles,
    /// The slowest of all the key's signatures, and a verification with the longest chains.
    pub worst_case: Cycles,
}

/// Why a measurement failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MeasureError {
    /// The driver failed, or the hardware does not serve the set.
    #[error(transparent)]
    Driver(#[from] DriverError),
    /// Key generation or signing failed.
    #[error(transparent)]
    Sign(#[from] SignError<DriverError, Infallible>),
    /// Signing in software failed.
    #[error(transparent)]
    Software(#[from] SignError<Infallible, Infallible>),
    /// A key's whole life was asked for, and it has too many signatures.
    #[error("a lifetime is measured for keys of up to 65,536 signatures; choose a smaller key")]
    Lifetime,
    /// A signature did not verify.
    #[error(transparent)]
    Verify(#[from] VerifyError<DriverError>),
}

impl From<Lack> for MeasureError {
    fn from(lack: Lack) -> Self {
        Self::Driver(lack.into())
    }
}

/// One operation: as it is counted, and with nothing left out.
#[derive(Clone, Copy, Default)]
struct Cost {
    span: u64,
    whole: u64,
}

/// Ends the operation that began in cycle `start`.
fn stop<M: Model>(driver: &mut Driver<M>, start: u64) -> Cost {
    let whole = driver.transport().cycle() - start;
    Cost { span: driver.transport_mut().take_span(), whole }
}

/// The costs of a key's signatures, in order.
struct Log<'a> {
    public: PublicKey,
    signature: Vec<u8>,
    sign: Vec<Cost>,
    verify: Vec<Cost>,
    total: u64,
    progress: &'a mut dyn FnMut(Progress),
}

impl Log<'_> {
    /// Has `sign` make each signature, and verifies it on the driver that `driver` finds in `key`.
    fn fill<K, M: Model>(
        &mut self,
        key: &mut K,
        driver: impl Fn(&mut K) -> &mut Driver<M>,
        sign: impl Fn(&mut K, &[u8], &mut [u8]) -> Result<(), MeasureError>,
    ) -> Result<(), MeasureError> {
        for index in 0..self.total {
            let message = Sha256::digest(index.to_be_bytes());
            let start = driver(key).transport().cycle();
            sign(key, &message, &mut self.signature)?;
            let driver = driver(key);
            self.sign.push(stop(driver, start));

            let start = driver.transport().cycle();
            self.public.verifying_key().verify(driver, &message, &self.signature[..])?;
            self.verify.push(stop(driver, start));
            (self.progress)(Progress { done: index + 1, total: self.total });
        }
        Ok(())
    }
}

/// Measures `params` on `model`, which is fresh from reset.
///
/// ```
/// use hbs_emu::measure::{Options, measure};
///
/// let device = hbs_emu::Hardware::new(2, 2).device()?;
/// let report = measure(device, &"5/4".parse()?, Options::default(), &mut |_| ())?;
/// assert!(report.cycles.verify < report.cycles.keygen);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn measure<M: Model>(
    model: M,
    params: &Params,
    options: Options,
    progress: &mut dyn FnMut(Progress),
) -> Result<Report, MeasureError> {
    let mut driver = Accelerator::new(Direct::new(model))?;
    let capabilities = driver.capabilities();
    (0..params.levels()).try_for_each(|level| capabilities.admit(params.tree(level)))?;
    let total = if options.lifetime { params.capacity() } else { params.capacity().min(SAMPLE) };
    if total > MAX_LIFETIME {
        return Err(MeasureError::Lifetime);
    }
    progress(Progress { done: 0, total });

    let seed: Vec<u8> = (0..params.seed_len() as u8).collect();
    let secret = SecretKey::new(*params, &seed).expect("the seed has the set's length");
    let cache = |traversal: Traversal| Cache::new(traversal, vec![0; traversal.cache_len(params)]);
    let store = VolatileStore::new();
    let start = driver.transport().cycle();
    let new_log = |public: &PublicKey, progress| Log {
        public: public.clone(),
        signature: vec![0; params.signature_len()],
        sign: Vec::new(),
        verify: Vec::new(),
        total,
        progress,
    };
    let mut log;
    let keygen;
    if options.no_signing || !capabilities.signer {
        let cache = cache(Traversal::Stored { levels: 16 });
        let key = SigningKey::generate(secret, SoftEngine::new(), store, cache)?;
        log = new_log(key.public_key(), progress);
        keygen = None;
        log.fill(
            &mut (key, &mut driver),
            |both| both.1,
            |(key, _), message, out| Ok(key.sign(message, out).map(drop)?),
        )?;
    } else if params.levels() == 1 {
        let mut key = OnChipSigner::generate(&mut driver, KeySource::Registers(&secret), store)?;
        keygen = Some(stop(key.accelerator_mut(), start));
        log = new_log(key.public_key(), progress);
        log.fill(&mut key, OnChipSigner::accelerator_mut, |key, message, out| {
            Ok(key.sign_checked_on(&mut SoftEngine::new(), message, out).map(drop)?)
        })?;
    } else {
        let cache = cache(Traversal::Bds { k: capabilities.bds_k });
        let key = SigningKey::generate(secret, &mut driver, store, cache)?;
        let mut key = key.with_checker(SoftEngine::new())?;
        keygen = Some(stop(key.engine_mut(), start));
        log = new_log(key.public_key(), progress);
        log.fill(
            &mut key,
            |key| key.engine_mut(),
            |key, message, out| {
                key.sign(message, out)?;
                Ok(key.prepare()?)
            },
        )?;
    }

    let sign = if keygen.is_some() { &log.sign[..] } else { &[] };
    let verify = &log.verify[..];
    let sample =
        |costs: &[Cost], part: fn(&Cost) -> u64| mean(costs.iter().take(SAMPLE as _).map(part));
    let complete = total == params.capacity();
    let lifetime = |costs: &[Cost]| mean(costs.iter().map(|cost| cost.span)).filter(|_| complete);
    let (keygen, whole_keygen) = keygen.map(|cost| (cost.span, cost.whole)).unzip();
    let hardest = slowest_verification(&mut driver, params, Direct::take_span)?;
    let check = sample(verify, |cost| cost.whole);
    Ok(Report {
        params: params.to_string(),
        cores: capabilities.cores,
        chains: capabilities.chains,
        cycles: Cycles {
            keygen,
            sign: sample(sign, |cost| cost.span),
            verify: sample(verify, |cost| cost.span),
        },
        nothing_left_out: Cycles {
            keygen: whole_keygen,
            sign: sample(sign, |cost| cost.whole).zip(check).map(|(sign, check)| sign + check),
            verify: check,
        },
        lifetime_mean: Cycles { keygen, sign: lifetime(sign), verify: lifetime(verify) },
        worst_case: Cycles {
            keygen,
            sign: sign.iter().map(|cost| cost.span).max().filter(|_| complete),
            verify: verify.iter().map(|cost| cost.span).chain([hardest]).max(),
        },
    })
}

fn mean(values: impl Iterator<Item = u64>) -> Option<u64> {
    let (sum, count) = values.fold((0, 0), |(sum, count), value| (sum + value, count + 1));
    (sum + count / 2).checked_div(count)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} on {} cores x {} chains", self.params, self.cores, self.chains)?;
        write!(f, "{:16}{:>16}{:>13}{:>13}", "cycles", "keygen", "sign", "verify")?;
        for (name, cycles) in [
            ("mean of first 50", self.cycles),
            ("nothing left out", self.nothing_left_out),
            ("lifetime mean", self.lifetime_mean),
            ("worst case", self.worst_case),
        ] {
            let cells = [cycles.keygen, cycles.sign, cycles.verify];
            let [keygen, sign, verify] = cells.map(|cell| cell.map_or("-".into(), grouped));
            write!(f, "\n{name:16}{keygen:>16}{sign:>13}{verify:>13}")?;
        }
        Ok(())
    }
}

/// `1234567` as `1,234,567`.
#[doc(hidden)]
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        rest => format!("{},{:03}", grouped(rest), number % 1000),
    }
}
