//! Other tools' private keys.

use std::path::{Path, PathBuf};

use hbs_core::{Params, PublicKey, Scheme, SecretKey, TreeParams};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::host::disk;
use crate::{Error, KeyInfo, Refusal, Result};

/// Room for the largest file of xmss-reference, with the traversal states of twelve layers.
const MAX_LEN: usize = 1 << 20;
/// The lengths of a private key in the branches of cisco/hash-sigs.
const HASH_SIGS_LENS: [usize; 3] = [48, 64, 72];
const PYHSSLMS_MARK: [u8; 4] = [0x11; 4];

/// Why another tool's key cannot be taken over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// The file has no known layout.
    #[error("it is not a whole private key of cisco/hash-sigs, xmss-reference or pyhsslms")]
    Unknown,
    /// The file is one of ours.
    #[error("it is already a key file of hbs; to make a second one, use `hbs key split`")]
    Native,
    /// The format does not hold its public key, and none was given.
    #[error("its public key is needed to check it; name that with --pub")]
    NoPublicKey,
    /// The seed does not give the public key.
    #[error(
        "its seed does not give the public key: they are not a pair, one is damaged, or the tool \
         derives its one-time keys in another way"
    )]
    NotAPair,
    /// The lower trees do not follow from the seed.
    #[error(
        "pyhsslms draws the lower trees of a key with several levels at random, so they cannot be \
         rebuilt, and a top-level leaf could sign a second child; make a new key"
    )]
    RandomChildren,
}

impl ImportError {
    pub(crate) fn at(self, path: &Path) -> Error {
        Error::Import { path: path.to_owned(), why: self }
    }
}

/// A private key as another tool left it, for [`Custody::import`](crate::Custody::import).
#[derive(Debug)]
pub struct ForeignKey {
    pub(crate) path: PathBuf,
    pub(crate) secret: SecretKey,
    pub(crate) public: PublicKey,
    tool: &'static str,
    next: u64,
}

/// What a file says, in one tool's layout.
struct Found {
    tool: &'static str,
    secret: SecretKey,
    public: Option<PublicKey>,
    next: u64,
}

impl ForeignKey {
    /// Reads a key of cisco/hash-sigs, xmss-reference, or pyhsslms with one level. Only
    /// xmss-reference keeps the public key in the same file; the others need `public`.
    pub fn read(path: &Path, public: &[PublicKey]) -> Result<Self> {
        let bytes = disk::read(path, MAX_LEN)?;
        if KeyInfo::recognizes(&bytes) {
            return Err(ImportError::Native.at(path));
        }
        // hash-sigs wipes its file with the last signature.
        if HASH_SIGS_LENS.contains(&bytes.len()) && bytes.iter().all(|&byte| byte == 0xFF) {
            return Err(Error::Refused { path: path.to_owned(), why: Refusal::UsedUp });
        }
        let found = parse(&bytes).unwrap_or(Err(ImportError::Unknown));
        let found = found.map_err(|why| why.at(path))?;

        let Found { tool, secret, next, .. } = found;
        let given = public.iter().find(|key| key.scheme() == secret.params().scheme());
        let public = match (found.public, given) {
            (Some(own), None) if public.is_empty() => own,
            (None, None) if public.is_empty() => return Err(ImportError::NoPublicKey.at(path)),
            (own, Some(given)) if own.as_ref().is_none_or(|own| own == given) => given.clone(),
            _ => return Err(ImportError::NotAPair.at(path)),
        };
        Ok(Self { path: path.to_owned(), secret, public, tool, next })
    }

    /// The name of the tool that wrote it.
    pub fn tool(&self) -> &'static str {
        self.tool
    }

    /// The index that the tool would use next.
    pub fn next_index(&self) -> u64 {
        self.next
    }
}

/// Whether a file that starts with these bytes is another tool's private key.
pub(crate) fn recognizes(start: &[u8]) -> bool {
    parse(start).is_some()
}

/// `None` if the bytes are in no tool's layout.
fn parse(bytes: &[u8]) -> Option<std::result::Result<Found, ImportError>> {
    let found = xmss_reference(bytes).map(Ok).or_else(|| pyhsslms(bytes));
    found.or_else(|| hash_sigs(bytes).map(Ok))
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// `u64 index ‖ levels ‖ secret`. The main branch has a byte for each of eight levels, and the
/// branch with SHAKE and 192-bit hashes has two.
fn hash_sigs(bytes: &[u8]) -> Option<Found> {
    let (index, rest) = bytes.split_at_checked(8)?;
    let narrow = hash_sigs_levels(rest, 1, |level| (level[0] >> 4, level[0] & 15));
    let wide = hash_sigs_levels(rest, 2, |level| (level[0].saturating_add(4), level[1]));
    let secret = [narrow, wide].into_iter().flatten().find_map(|(params, secret)| {
        match (secret.len(), params.tree(0).n()) {
            (32, 32) => SecretKey::new(params, &hash_sigs_master_seed(secret)).ok(),
            _ => SecretKey::new(params, secret).ok(),
        }
    })?;
    let next = Some(number(index)).filter(|&next| next <= secret.params().capacity())?;
    Some(Found { tool: "cisco/hash-sigs", secret, public: None, next })
}

fn hash_sigs_levels(
    bytes: &[u8],
    width: usize,
    typecodes: fn(&[u8]) -> (u8, u8),
) -> Option<(Params, &[u8])> {
    let (levels, secret) = bytes.split_at_checked(8 * width)?;
    let used = levels.iter().rposition(|&byte| byte != 0xFF)? + 1;
    let trees = levels[..used.next_multiple_of(width)].chunks(width).map(typecodes);
    let trees = trees.map(|(lms, ots)| TreeParams::from_lms_typecodes(lms.into(), ots.into()));
    Some((Params::hss(&trees.collect::<Option<Vec<_>>>()?).ok()?, secret))
}

/// `SEED ‖ I` from the master seed of a build with `SECRET_METHOD` 0.
fn hash_sigs_master_seed(master: &[u8]) -> Zeroizing<Vec<u8>> {
    let derive = |step: u8, input: &[u8]| {
        let hash = Sha256::new().chain_update([0; 20]).chain_update([0xFE, 0xFE, step]);
        Zeroizing::new(<[u8; 32]>::from(hash.chain_update(input).finalize()))
    };
    let root = derive(0, master);
    Zeroizing::new([&derive(1, &*root)[..], &derive(2, &*root)[..16]].concat())
}

/// `public key ‖ u32 OID ‖ index ‖ SK_SEED ‖ SK_PRF ‖ root ‖ PUB_SEED`, and in the fast variants a
/// traversal state. The place of the second root tells XMSS from XMSS^MT, whose indices are never
/// equally wide.
fn xmss_reference(bytes: &[u8]) -> Option<Found> {
    let oid = bytes.first_chunk()?;
    [Scheme::Xmss, Scheme::XmssMt].into_iter().find_map(|scheme| {
        let params = Params::from_xmss_oid(scheme, u32::from_be_bytes(*oid))?;
        let n = params.tree(0).n();
        let width = if scheme == Scheme::Xmss { 4 } else { params.total_height().div_ceil(8) };
        let (public, rest) = bytes.split_at_checked(params.public_key_len())?;
        let (index, rest) = rest.strip_prefix(oid)?.split_at_checked(width as usize)?;
        let (secrets, copy) = rest.get(..4 * n)?.split_at(2 * n);
        // The last signature sets the index to all ones, and the rest to zero.
        let wiped = index.iter().all(|&b| b == 0xFF) && rest[..4 * n].iter().all(|&b| b == 0);
        let next = if wiped { params.capacity() } else { number(index) };
        let seed = Zeroizing::new([secrets, &copy[n..]].concat());
        ((wiped || *copy == public[4..]) && next <= params.capacity()).then_some(Found {
            tool: "xmss-reference",
            secret: SecretKey::new(params, &seed).ok()?,
            public: Some(PublicKey::new(scheme, public).ok()?),
            next,
        })
    })
}

/// `u32 L ‖ mark ‖ u32 size ‖ top tree ‖ lower trees`, or before version 2
/// `u32 L ‖ u32 signatures left ‖ top tree`. A tree is `typecodes ‖ SEED ‖ I ‖ u32 next leaf`.
fn pyhsslms(bytes: &[u8]) -> Option<std::result::Result<Found, ImportError>> {
    let (levels, rest) = bytes.split_at_checked(4)?;
    let (second, rest) = rest.split_at_checked(4)?;
    let (tree, left) = match second == PYHSSLMS_MARK {
        true => (rest.get(4..)?, u64::MAX),
        false => (rest, number(second)),
    };
    let lms = number(tree.get(..4)?) as u32;
    let ots = number(tree.get(4..8)?) as u32;
    let params = Params::hss(&[TreeParams::from_lms_typecodes(lms, ots)?]).ok()?;
    let (seed, leaf) = tree[8..].split_at_checked(params.seed_len())?;
    match (number(levels), leaf.len()) {
        (1, 4) => {
            let next = number(leaf).max(params.capacity().saturating_sub(left));
            let secret = SecretKey::new(params, seed).ok()?;
            let found = Found { tool: "pyhsslms", secret, public: None, next };
            (next <= params.capacity()).then_some(Ok(found))
        }
        (2..=8, _) => Some(Err(ImportError::RandomChildren)),
        _ => None,
    }
}
