//! Fixed keys, with signatures and images for the system to check.

use anyhow::Result;
use hbs_boot::build::Image;
use hbs_boot::format::{Header, tlv};
use hbs_core::engine::{Preamble, Tree, ladder};
use hbs_core::sign::{Cache, Traversal, VolatileStore};
use hbs_core::{Family, HashEngine, Params, PublicKey, SecretKey, SigningKey, SoftEngine};
use hbs_soc_shared::{LMS, XMSS, layout};
use sha2::{Digest, Sha256};

use super::HEIGHT;

/// How many of a key's first signatures are compared.
const SIGNATURES: usize = 50;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signed {
    pub message: Vec<u8>,
    pub signature: Vec<u8>,
}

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
        Ok([Self::new("LMS", LMS.parse()?)?, Self::new("XMSS", XMSS.parse()?)?])
    }

    fn new(name: &'static str, params: Params) -> Result<Self> {
        let seed: Vec<u8> = (0..params.seed_len() as u8).collect();
        let whole = Traversal::Stored { levels: HEIGHT };
        let cache = Cache::new(whole, vec![0; whole.cache_len(&params)]);
        let secret = SecretKey::new(params, &seed)?;
        let mut key = SigningKey::generate(secret, SoftEngine::new(), VolatileStore::new(), cache)?;
        let public = key.public_key().clone();

        let mut signed = Vec::new();
        for index in 0..SIGNATURES as u64 {
            let message = Sha256::digest(index.to_be_bytes()).to_vec();
            let mut signature = vec![0; params.signature_len()];
            key.sign(&message, &mut signature)?;
            let steps = steps_left(&public, index, &message, &signature)?;
            signed.push((steps, Signed { message, signature }));
        }
        signed.sort();
        let (_, typical) = signed[SIGNATURES / 2].clone();
        let (_, slowest) = signed[SIGNATURES - 1].clone();
        Ok(Self { name, public, typical, slowest, key })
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

/// The chain steps that a signature leaves to its verifier.
fn steps_left(public: &PublicKey, index: u64, message: &[u8], signature: &[u8]) -> Result<u32> {
    let key = public.verifying_key();
    let params = key.top();
    // Before the randomizer HSS has three words (Nspk, q and the LM-OTS type), and XMSS the index.
    let words_before = if params.family() == Family::Lms { 3 } else { 1 };
    let randomizer = &signature[4 * words_before..][..params.n()];
    let preamble = Preamble { index, root: key.root() };
    let engine = &mut SoftEngine::new();
    let mut digest = [0; 32];
    let mut stream = engine.begin(params.hash())?;
    ladder::preamble(engine, &mut stream, &Tree::new(params, key.id()), preamble, randomizer)?;
    engine.update(&mut stream, message)?;
    engine.finish(&mut stream, &mut digest)?;
    Ok(ladder::digits(params, &digest).map(|digit| u32::from(params.steps() - digit)).sum())
}
