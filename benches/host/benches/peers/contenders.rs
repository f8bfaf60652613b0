//! The implementations, behind one interface. Each keeps its state and its tree in memory.

use std::fmt;
use std::num::NonZeroUsize;

use hbs_core::sign::Cache;
use hbs_core::{Params, PublicKey, SecretKey};
use hbs_lms::{HssParameter, LmotsAlgorithm, LmsAlgorithm, Sha256_256};
use hbs_simd::{Kernel, Signed, SimdEngine};
use hbs_testkit::{TestKey, WHOLE};
use purecrypto::lms::{LmotsType, LmsPrivateKey, LmsPublicKey, LmsType};
use purecrypto::rng::RngCore;
use purecrypto::xmss::{XmssParamSet, XmssPrivateKey, XmssPublicKey};

/// The signatures in a key of any of the sets.
pub const CAPACITY: u64 = 1 << 10;

const SEED: [u8; 96] = [0x5a; 96];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Set {
    LmsW4,
    LmsW8,
    Xmss,
}

impl Set {
    pub const ALL: [Self; 3] = [Self::LmsW4, Self::LmsW8, Self::Xmss];

    pub fn name(self) -> &'static str {
        match self {
            Self::LmsW4 => "LMS H10 W4",
            Self::LmsW8 => "LMS H10 W8",
            Self::Xmss => "XMSS-SHA2_10_256",
        }
    }

    pub fn secret(self) -> SecretKey {
        let params = Params::named(match self {
            Self::LmsW4 => "10/4",
            Self::LmsW8 => "10/8",
            Self::Xmss => self.name(),
        });
        SecretKey::new(params, &SEED[..params.seed_len()]).unwrap()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Contender {
    Purecrypto,
    HbsLms,
    Hbs {
        kernel: Kernel,
        threads: usize,
    },
    /// Two threads with a key each: the most that this machine can give two threads on one key.
    TwoKeys,
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Purecrypto => write!(f, "purecrypto"),
            Self::HbsLms => write!(f, "hbs-lms"),
            Self::Hbs { kernel, threads: 1 } => write!(f, "{kernel}"),
            Self::Hbs { kernel, threads } => write!(f, "{kernel}, {threads} threads"),
            Self::TwoKeys => write!(f, "{}, a key on each of 2 threads", Kernel::best()),
        }
    }
}

impl Contender {
    pub fn has(self, set: Set) -> bool {
        (self, set) != (Self::HbsLms, Set::Xmss)
    }

    /// The kernel of a contender that is ours, and runs on one thread.
    pub fn kernel(self) -> Option<Kernel> {
        match self {
            Self::Hbs { kernel, threads: 1 } => Some(kernel),
            _ => None,
        }
    }

    /// Only key generation uses more than one thread.
    pub fn is_threaded(self) -> bool {
        matches!(self, Self::TwoKeys | Self::Hbs { threads: 2.., .. })
    }

    pub fn generate(self, set: Set) -> Box<dyn Key> {
        match (self, set) {
            (Self::Hbs { kernel, threads }, _) => {
                let threads = NonZeroUsize::new(threads).unwrap();
                let engine = SimdEngine::with_kernel(kernel).unwrap().with_threads(threads);
                let key = hbs_testkit::generate(engine.clone(), set.secret(), WHOLE);
                Box::new(Hbs { public: key.public_key().clone(), key, engine, set })
            }
            (Self::TwoKeys, _) => std::thread::scope(|scope| {
                let single = Self::Hbs { kernel: Kernel::best(), threads: 1 };
                scope.spawn(move || drop(single.generate(set)));
                single.generate(set)
            }),
            (Self::Purecrypto, Set::LmsW4) => Box::new(PureLms::new(LmotsType::Sha256N32W4)),
            (Self::Purecrypto, Set::LmsW8) => Box::new(PureLms::new(LmotsType::Sha256N32W8)),
            (Self::Purecrypto, Set::Xmss) => Box::new(PureXmss::new()),
            (Self::HbsLms, Set::LmsW4) => Box::new(HbsLms::new(LmotsAlgorithm::LmotsW4)),
            (Self::HbsLms, Set::LmsW8) => Box::new(HbsLms::new(LmotsAlgorithm::LmotsW8)),
            (Self::HbsLms, Set::Xmss) => unreachable!("hbs-lms has no XMSS"),
        }
    }
}

pub struct Sample {
    pub message: [u8; 32],
    pub signature: Vec<u8>,
}

pub trait Key {
    fn sign(&mut self, message: &[u8]) -> Vec<u8>;
    fn verify(&mut self, message: &[u8], signature: &[u8]) -> bool;
    /// Whether all the signatures verify. The peers have nothing better than one at a time.
    fn verify_batch(&mut self, batch: &[Sample]) -> bool {
        batch.iter().all(|sample| self.verify(&sample.message, &sample.signature))
    }
    /// Goes back to index 0 with the tree in memory, as only a benchmark may.
    fn rewind(&mut self);
}

struct Hbs {
    key: TestKey<SimdEngine>,
    public: PublicKey,
    engine: SimdEngine,
    set: Set,
}

impl Key for Hbs {
    /// This includes the signer's own verification.
    fn sign(&mut self, message: &[u8]) -> Vec<u8> {
        hbs_testkit::sign(&mut self.key, message)
    }

    fn verify(&mut self, message: &[u8], signature: &[u8]) -> bool {
        self.public.verifying_key().verify(&mut self.engine, message, signature).is_ok()
    }

    fn verify_batch(&mut self, batch: &[Sample]) -> bool {
        let key = self.public.verifying_key();
        let batch: Vec<_> = batch
            .iter()
            .map(|Sample { message, signature }| Signed { key, message, signature })
            .collect();
        self.engine.verify_batch(&batch).iter().all(Result::is_ok)
    }

    fn rewind(&mut self) {
        let cache = Cache::new(WHOLE, self.key.seal_cache().to_vec());
        let pair = (self.set.secret(), &self.public);
        self.key = hbs_testkit::open_at(self.engine.clone(), pair, cache, 0);
    }
}

/// Gives purecrypto its LMS randomizer for free. The message alone varies the digits.
struct Constant;

impl RngCore for Constant {
    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        bytes.fill(1);
    }
}

struct PureLms {
    key: LmsPrivateKey,
    public: LmsPublicKey,
    unused: Vec<u8>,
}

impl PureLms {
    fn new(ots: LmotsType) -> Self {
        let id = SEED.first_chunk().unwrap();
        let seed = SEED.first_chunk().unwrap();
        let key = LmsPrivateKey::from_seed(LmsType::Sha256M32H10, ots, id, seed);
        Self { public: key.public_key(), key, unused: Vec::new() }
    }
}

impl Key for PureLms {
    fn sign(&mut self, message: &[u8]) -> Vec<u8> {
        self.key.sign(&mut Constant, message).unwrap()
    }

    fn verify(&mut self, message: &[u8], signature: &[u8]) -> bool {
        self.public.verify(message, signature)
    }

    fn rewind(&mut self) {
        if self.unused.is_empty() {
            assert_eq!(self.key.remaining(), CAPACITY, "the first rewind comes before any signing");
            self.unused = self.key.to_bytes_with_cache();
        }
        self.key = LmsPrivateKey::from_bytes(&self.unused).unwrap();
        self.key.warm_cache().unwrap();
    }
}

struct PureXmss {
    key: XmssPrivateKey,
    public: XmssPublicKey,
}

impl PureXmss {
    fn new() -> Self {
        let key = XmssPrivateKey::from_seed(XmssParamSet::Sha2_10_256, &SEED);
        Self { public: key.public_key(), key }
    }
}

impl Key for PureXmss {
    fn sign(&mut self, message: &[u8]) -> Vec<u8> {
        self.key.sign(message).unwrap()
    }

    fn verify(&mut self, message: &[u8], signature: &[u8]) -> bool {
        self.public.verify(message, signature)
    }

    fn rewind(&mut self) {
        if self.key.index() > 0 {
            *self = Self::new();
        }
    }
}

struct HbsLms {
    key: hbs_lms::SigningKey<Sha256_256>,
    unused: hbs_lms::SigningKey<Sha256_256>,
    public: hbs_lms::VerifyingKey<Sha256_256>,
    /// Its cache of the tree, with room for every level that it will store.
    aux: Vec<u8>,
}

impl HbsLms {
    fn new(ots: LmotsAlgorithm) -> Self {
        let mut seed = hbs_lms::Seed::default();
        let mut aux = vec![0; 1 << 16];
        seed.as_mut_slice().copy_from_slice(&SEED[..32]);
        let levels = [HssParameter::new(ots, LmsAlgorithm::LmsH10)];
        let mut used = &mut aux[..];
        let (key, public) = hbs_lms::keygen(&levels, &seed, Some(&mut used)).unwrap();
        Self { unused: key.clone(), key, public, aux: used.to_vec() }
    }
}

impl Key for HbsLms {
    fn sign(&mut self, message: &[u8]) -> Vec<u8> {
        let signature = self.key.try_sign_with_aux(message, Some(&mut &mut self.aux[..]));
        signature.unwrap().as_ref().to_vec()
    }

    fn verify(&mut self, message: &[u8], signature: &[u8]) -> bool {
        hbs_lms::verify::<Sha256_256>(message, signature, self.public.as_slice()).is_ok()
    }

    fn rewind(&mut self) {
        self.key = self.unused.clone();
    }
}
