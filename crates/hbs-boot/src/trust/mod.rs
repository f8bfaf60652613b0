//! Whose signatures count.

mod any;
mod hashes;
mod keys;

use hbs_core::{HashEngine, Policy, Source};

pub use any::AnyTrust;
pub use hashes::TrustedHashes;
pub use keys::{Trust, TrustedKey};

use crate::Failure;
use crate::format::{DIGEST_LEN, Entry};

/// The most keys that can be trusted: [`Floor::revoked`](crate::Floor::revoked) has a bit for each.
pub(crate) const MAX_KEYS: usize = u32::BITS as usize;

/// What a device trusts: whole keys ([`Trust`]) or their hashes ([`TrustedHashes`]).
///
/// The trait is sealed, so other crates cannot implement it.
pub trait TrustAnchors: Lookup {
    /// The SHA-256 of the key at `index`, for measured boot; see
    /// [`Verified::key`](crate::Verified::key). Fails with
    /// [`Error::UnknownKey`](crate::Error::UnknownKey) if there is no such key.
    fn key_hash<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
        index: usize,
    ) -> Result<[u8; DIGEST_LEN], Failure<E::Error>>;
}

/// What the verifier asks of [`TrustAnchors`].
pub trait Lookup {
    type Policy: Policy;
    type Signer: Signer;

    fn key_count(&self) -> usize;

    /// The trusted key that `name` names, if its signatures lie in entries of type `tag`. `name` is
    /// a key hash or a whole key, and comes right before an entry of that type.
    fn signer<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
        image: &mut impl Source,
        name: Entry,
        tag: u16,
    ) -> Result<Option<Self::Signer>, Failure<E::Error>>;
}

/// A trusted key that an image names.
pub trait Signer {
    /// What the verdict tests again, in case a glitch made the lookup accept another key.
    type Proof;

    fn index(&self) -> u8;

    fn key(&self) -> TrustedKey<'_>;

    fn proof<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
    ) -> Result<Self::Proof, Failure<E::Error>>;

    /// Zero if, and only if, the key is the trusted one.
    fn failures(proof: &Self::Proof) -> u32;
}
