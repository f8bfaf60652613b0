//! The bytes of a key file. `docs/key-formats.md` has the layout.

use std::ops::Range;
use std::path::Path;

use hbs_core::sign::Traversal;
use hbs_core::{Params, PublicKey, Scheme, SecretKey, State};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::host::disk;
use crate::host::passphrase::{self, Passphrase};
use crate::shared::SharedKey;
use crate::{Error, Refusal, Result};

const MAGIC: &[u8] = b"HBS-KEY\n";
const VERSION: u8 = 1;
pub(crate) const MAX_LEN: usize = 4096;
const MAX_CACHE_LEN: usize = 256 << 20;
/// The height of the tallest standard tree.
const MAX_CACHE_LEVELS: u8 = 25;
const CHECKSUM_LEN: usize = 32;
const LOW_REMAINING: u64 = 1000;

/// What a key file says, but for its secret.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeyInfo {
    /// The parameter set.
    pub params: Params,
    /// The key that verifies its signatures.
    pub public: PublicKey,
    /// The indices that belong to this file, spent or not.
    pub range: Range<u64>,
    /// The first unused index.
    pub next_index: u64,
    /// Whether the seed is under a passphrase.
    pub encrypted: bool,
    /// Why the witness would not let this file sign, if it was asked and would not.
    pub refusal: Option<Refusal>,
}

impl KeyInfo {
    /// Reads a key file, without a lock and without asking the witness.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Contents::read(path)?.info())
    }

    /// Whether a file that starts with these bytes claims to be a key file.
    pub fn recognizes(start: &[u8]) -> bool {
        start.starts_with(MAGIC)
    }

    /// The signatures that this file can still make.
    pub fn remaining(&self) -> u64 {
        self.range.end - self.next_index
    }
}

/// The content of a key file.
#[derive(Clone)]
pub(crate) struct Contents {
    pub params: Params,
    pub public: PublicKey,
    pub state: State,
    /// The indices that the file was made with. Those from `state.end()` on were split off since.
    pub origin: Range<u64>,
    /// The number of splits between the original key file and this one.
    pub generation: u32,
    pub cache_levels: u8,
    encrypted: bool,
    seed: Zeroizing<Vec<u8>>,
}

impl Contents {
    /// An original key file that has not signed.
    pub fn new(secret: &SecretKey, public: PublicKey, cache_levels: u8) -> Self {
        let params = *secret.params();
        let seed = Zeroizing::new(secret.expose_seed().to_vec());
        let origin = 0..params.capacity();
        let state = State::new(origin.clone());
        Self { params, public, state, origin, generation: 0, cache_levels, encrypted: false, seed }
    }

    pub fn info(&self) -> KeyInfo {
        KeyInfo {
            params: self.params,
            public: self.public.clone(),
            range: self.origin.start..self.state.end(),
            next_index: self.state.next(),
            encrypted: self.encrypted,
            refusal: None,
        }
    }

    pub fn unused(&self) -> Range<u64> {
        self.state.next()..self.state.end()
    }

    /// Whether both are states of one key file, and not of two keys or two parts of a key.
    pub fn is_same_part(&self, other: &Self) -> bool {
        self.public == other.public && self.origin == other.origin
    }

    /// The seed, decrypted if need be. `path` is for messages.
    pub fn secret(&self, passphrase: Option<&Passphrase>, path: &Path) -> Result<SecretKey> {
        let seed = match (self.encrypted, passphrase) {
            (false, _) => self.seed.clone(),
            (true, None) => return Err(Error::PassphraseNeeded(path.to_owned())),
            (true, Some(passphrase)) => passphrase
                .decrypt(&self.seed, self.public.as_bytes())?
                .ok_or_else(|| Error::WrongPassphrase(path.to_owned()))?,
        };
        Ok(SecretKey::new(self.params, &seed).expect("its length was checked on reading"))
    }

    /// Stores the seed under a passphrase, or under none.
    pub fn protect(&mut self, secret: &SecretKey, passphrase: Option<&Passphrase>) -> Result<()> {
        self.seed = Zeroizing::new(match passphrase {
            Some(passphrase) => passphrase.encrypt(secret.expose_seed(), self.public.as_bytes())?,
            None => secret.expose_seed().to_vec(),
        });
        self.encrypted = passphrase.is_some();
        Ok(())
    }

    pub fn encode(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_LEN));
        bytes.extend(MAGIC);
        bytes.extend([VERSION, self.encrypted.into(), self.cache_levels]);
        bytes.extend(self.generation.to_be_bytes());
        bytes.extend(self.origin.start.to_be_bytes());
        bytes.extend(self.origin.end.to_be_bytes());
        let name = self.params.to_string();
        let state = &mut [0; State::MAX_LEN];
        for field in [name.as_bytes(), self.public.as_bytes(), self.state.encode(state), &self.seed]
        {
            bytes.extend((field.len() as u16).to_be_bytes());
            bytes.extend(field);
        }
        let check = Sha256::digest(&*bytes);
        bytes.extend(check);
        bytes
    }

    pub fn read(path: &Path) -> Result<Self> {
        if !disk::stat(path)?.is_file {
            return Err(Error::NotAFile(path.to_owned()));
        }
        Self::parse(&disk::read(path, MAX_LEN)?, path)
    }

    /// Reads the bytes of a key file. `path` is for messages.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let damaged = |why| Error::Damaged { path: path.to_owned(), why };
        if MAGIC.starts_with(bytes) {
            return Err(damaged("it is empty or cut short"));
        }
        if SharedKey::recognizes(bytes) {
            return Err(Error::Shared(path.to_owned()));
        }
        if !bytes.starts_with(MAGIC) {
            return Err(Error::NotAKey(path.to_owned()));
        }
        let checked = bytes.split_last_chunk::<CHECKSUM_LEN>();
        let checked = checked.filter(|(body, check)| Sha256::digest(body)[..] == check[..]);
        match checked.and_then(|(body, _)| body.strip_prefix(MAGIC)) {
            Some([VERSION, fields @ ..]) => {
                let contents = Self::decode(Fields(fields)).filter(Self::is_sound);
                contents.ok_or_else(|| damaged("a field is out of range"))
            }
            Some(&[version, ..]) => Err(Error::Version { path: path.to_owned(), version }),
            _ => Err(damaged("its checksum is wrong, so it was altered or cut short")),
        }
    }

    fn decode(mut fields: Fields) -> Option<Self> {
        let [encrypted @ (0 | 1), cache_levels] = fields.array()? else { return None };
        let generation = u32::from_be_bytes(fields.array()?);
        let origin = u64::from_be_bytes(fields.array()?)..u64::from_be_bytes(fields.array()?);
        let params: Params = str::from_utf8(fields.counted()?).ok()?.parse().ok()?;
        let public = PublicKey::new(params.scheme(), fields.counted()?).ok()?;
        let state = State::decode(fields.counted()?).ok()?;
        let encrypted = encrypted == 1;
        let seed = Zeroizing::new(fields.counted()?.to_vec());
        let contents =
            Self { params, public, state, origin, generation, cache_levels, encrypted, seed };
        fields.0.is_empty().then_some(contents)
    }

    fn is_sound(&self) -> bool {
        let Self { params, state, origin, .. } = self;
        let key = self.public.verifying_key();
        let overhead = if self.encrypted { passphrase::OVERHEAD } else { 0 };
        [origin.start, state.next(), state.end(), origin.end, params.capacity()].is_sorted()
            && [origin.start, state.end(), origin.end]
                .iter()
                .all(|&at| top_leaf_boundary(params, at) == at)
            && (self.generation > 0 || *origin == (0..params.capacity()))
            && self.generation < u32::MAX
            && state.check(params).is_ok()
            && PublicKey::from_root(params, key.id(), key.root()).as_ref() == Ok(&self.public)
            && traversal(params, self.cache_levels).is_ok()
            && self.seed.len() == params.seed_len() + overhead
            && (!self.encrypted || passphrase::costs(&self.seed).is_some())
    }
}

/// The first index from `index` on at which a top-level leaf begins, or else the key's capacity.
pub(crate) fn top_leaf_boundary(params: &Params, index: u64) -> u64 {
    let next = params.top_leaf_span().and_then(|span| index.checked_next_multiple_of(span));
    next.unwrap_or(if index == 0 { 0 } else { u64::MAX }).min(params.capacity())
}

/// Whether all indices that a `u64` counts lie under the first top-level leaf. Such a key has no
/// boundary at which it could be split, or to which it could be advanced.
pub(crate) fn is_indivisible(params: &Params) -> bool {
    params.top_leaf_span().is_none()
}

/// Whether a key runs low: it has at most a tenth of `range` left, and at most `LOW_REMAINING`.
pub(crate) fn is_low(remaining: u64, range: &Range<u64>) -> bool {
    remaining <= ((range.end - range.start) / 10).min(LOW_REMAINING)
}

/// The traversal that keeps `levels` levels of each tree, unless a key file cannot hold this set
/// or its cache would be too large.
pub(crate) fn traversal(params: &Params, levels: u8) -> Result<Traversal> {
    let traversal = Traversal::Stored { levels };
    if params.scheme() == Scheme::Lms {
        return Err(Error::Request("a key file holds LMS keys in the HSS form only".into()));
    }
    if !(0..params.levels()).all(|level| params.tree(level).is_standard()) {
        return Err(Error::Request("a key file holds standard parameter sets only".into()));
    }
    if levels > MAX_CACHE_LEVELS || traversal.cache_len(params) > MAX_CACHE_LEN {
        return Err(Error::Request(format!(
            "a cache of {levels} levels is out of range: the limits are 25 levels and 256 MiB, and \
             the smallest cache has half of a tree's height"
        )));
    }
    Ok(traversal)
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn counted(&mut self) -> Option<&'a [u8]> {
        let length = u16::from_be_bytes(self.array()?);
        self.0.split_off(..usize::from(length))
    }
}
