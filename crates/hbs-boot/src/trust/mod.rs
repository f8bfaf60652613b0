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

/// A result of [`Lookup::failures`]: the key is not the one at that index.
const NOT_TRUSTED: u32 = 1;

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

    /// Zero if, and only if, the key of `proof` is the one that is trusted at `index`.
    fn failures(&self, index: u8, proof: &<Self::Signer as Signer>::Proof) -> u32;
}

/// A trusted key that an image names.
pub trait Signer {
    /// Stands for the key in the verdict, which looks it up again. A glitch can make the first
    /// lookup accept another key, or give a revoked key the index of one that is not.
    type Proof;

    fn index(&self) -> u8;

    fn key(&self) -> TrustedKey<'_>;

    fn proof<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
    ) -> Result<Self::Proof, Failure<E::Error>>;
}

#[cfg(test)]
mod tests {
    use hbs_core::{AnySet, Scheme};

    use super::any::AnyProof;
    use super::*;

    /// Each of two trusted keys passes under its own index, and under no other.
    fn assert_bound<T: Lookup>(trust: &T, proofs: [<T::Signer as Signer>::Proof; 2]) {
        for (own, proof) in (0..).zip(&proofs) {
            for index in 0..=u8::MAX {
                assert_eq!(trust.failures(index, proof) == 0, index == own, "index {index}");
            }
        }
    }

    #[test]
    fn a_whole_key_is_bound_to_its_index() {
        let keys = [TrustedKey::new(Scheme::Lms, &[1]), TrustedKey::new(Scheme::Lms, &[2])];
        let trust = Trust::<AnySet>::new(&keys);
        assert_bound(&trust, keys.each_ref());
        assert_bound(&AnyTrust::Keys(trust), keys.each_ref().map(AnyProof::Own));
    }

    #[test]
    fn a_key_hash_is_bound_to_its_index() {
        let hashes = [[1; DIGEST_LEN], [2; DIGEST_LEN]];
        let trust = TrustedHashes::<AnySet>::new(&hashes);
        assert_bound(&trust, hashes);
        assert_bound(&AnyTrust::Hashes(trust), hashes.map(AnyProof::Carried));
    }
}
