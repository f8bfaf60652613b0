//! Fixed keys, with signatures and images for the system to check.

use anyhow::Result;
use hbs_boot::build::Image;
use hbs_boot::format::{Header, tlv};
use hbs_core::engine::{Preamble, Tree, ladder};
use hbs_core::sign::{Cache, Traversal, VolatileStore};
use hbs_core::{Family, HashEngine, Params, PublicKey, SecretKey, SigningKey, SoftEngine};
use sha2::{Digest, Sha256};

use super::layout::{self, Job};

/// A message and its signature.
type Signed = (Vec<u8>, Vec<u8>);

pub struct Sample {
    pub name: &'static str,
    pub public: PublicKey,
    /// Of the key's first 50 signatures, the one that leaves a verifier the median number of steps.
    pub typical: Signed,
    /// The one that leaves it the most.
    pub slowest: Signed,
    key: SigningKey<SoftEngine, VolatileStore, Vec<u8>>,
}

impl Sample {
    pub fn both() -> Result<[Self; 2]> {
        Ok([Self::new("LMS", layout::LMS.parse()?)?, Self::new("XMSS", layout::XMSS.parse()?)?])
    }

    fn new(name: &'static str, params: Params) -> Result<Self> {
        let seed: Vec<u8> = (0..params.seed_len() as u8).collect();
        let whole = Traversal::Stored { levels: 10 };
        let cache = Cache::new(whole, vec![0; whole.cache_len(&params)]);
        let secret = SecretKey::new(params, &seed)?;
        let mut key = SigningKey::generate(secret, SoftEngine::new(), VolatileStore::new(), cache)?;
        let public = key.public_key().clone();

        let mut signed = Vec::new();
        for index in 0..50u64 {
            let message = Sha256::digest(index.to_be_bytes()).to_vec();
            let mut signature = vec![0; params.signature_len()];
            key.sign(&message, &mut signature)?;
            signed.push((steps_left(&public, index, &message, &signature)?, (message, signature)));
        }
        signed.sort();
        Ok(Self { name, public, typical: signed[25].1.clone(), slowest: signed[49].1.clone(), key })
    }

    pub fn job(&self, task: u32, size: usize) -> Job {
        let xmss = self.public.scheme().family() == Family::Xmss;
        Job { task, xmss: xmss.into(), size: size as u32, ..Job::default() }
    }

    /// A signed image whose body is `program`, padded to `len` bytes.
    pub fn image(&mut self, program: &[u8], len: usize) -> Result<Vec<u8>> {
        let padding = (program.len()..len).map(|at| (at * at / 7) as u8);
        let body: Vec<_> = program.iter().copied().chain(padding).collect();
        let header = Header { header_size: layout::HEADER_SIZE as u16, ..Header::default() };
        let mut image = Image::new(header, &body, &[])?;
        let mut signature = vec![0; self.key.params().signature_len()];
        self.key.sign(&image.digest(), &mut signature)?;
        image.add_signature(&self.public, &signature, tlv::LMS)?;
        Ok(image.as_bytes().to_vec())
    }
}

fn steps_left(public: &PublicKey, index: u64, message: &[u8], signature: &[u8]) -> Result<u32> {
    let (key, engine, mut digest) = (public.verifying_key(), &mut SoftEngine::new(), [0; 32]);
    let (params, preamble) = (key.top(), Preamble { index, root: key.root() });
    let randomizer = &signature[if params.family() == Family::Lms { 12 } else { 4 }..][..32];
    let mut stream = engine.begin(params.hash())?;
    ladder::preamble(engine, &mut stream, &Tree::new(params, key.id()), preamble, randomizer)?;
    engine.update(&mut stream, message)?;
    engine.finish(&mut stream, &mut digest)?;
    Ok(ladder::digits(params, &digest).map(|digit| u32::from(params.steps() - digit)).sum())
}
