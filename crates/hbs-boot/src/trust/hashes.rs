//! Trust by key hash: the device holds the hash, and the image carries the key.

use core::marker::PhantomData;

use hbs_core::{AnySet, HashEngine, Policy, PublicKey, Scheme, Source};

use super::{Lookup, NOT_TRUSTED, Signer, TrustAnchors, TrustedKey};
use crate::format::{DIGEST_LEN, Entry, tlv};
use crate::hash::{Digest, difference, sha256};
use crate::{Error, Failure};

/// The hashes of the keys that may sign images, and the parameter sets `P` that they may use.
///
/// This suits a device that keeps its trust anchors in one-time programmable memory (OTP). Each hash
/// is what `hbs pubkey --format key-hash` prints. The image must carry the whole key, as
/// `hbs image sign --public-key-format full` makes it. Keys are known by their index, as in
/// [`Trust`](crate::Trust). An unprogrammed hash of zeros or ones matches no key.
///
/// ```
/// use hbs_boot::{Floor, TrustedHashes};
/// use hbs_core::SoftEngine;
///
/// hbs_core::policy!(Accepted = ["10/4"]);
///
/// fn is_authentic(image: &[u8], otp: &[[u8; 32]; 4]) -> bool {
///     let trust = TrustedHashes::<Accepted>::new(otp);
///     hbs_boot::verify_with(&mut SoftEngine::new(), &trust, &mut (), Floor::LOWEST, image).is_ok()
/// }
/// ```
#[derive(Debug)]
pub struct TrustedHashes<'a, P = AnySet> {
    hashes: &'a [Digest],
    /// The scheme whose signatures lie in entries of type `moved_to`.
    moved: Scheme,
    moved_to: u16,
    policy: PhantomData<P>,
}

impl<'a, P: Policy> TrustedHashes<'a, P> {
    /// Trusts up to 32 keys.
    pub const fn new(hashes: &'a [[u8; DIGEST_LEN]]) -> Self {
        Self { hashes, moved: Scheme::Lms, moved_to: tlv::LMS, policy: PhantomData }
    }

    /// Expects the signatures of one scheme in entries of type `tag`, in place of their usual type.
    /// A single tree's scheme is [`Scheme::Lms`].
    #[must_use]
    pub const fn with_signature_tlv(self, scheme: Scheme, tag: u16) -> Self {
        Self { moved: scheme, moved_to: tag, ..self }
    }

    /// A key's bytes do not tell XMSS from XMSS^MT, so the signature's entry gives the scheme. A
    /// wrong one gains a forger nothing, because the two hash their top trees at different addresses.
    fn scheme_of(&self, tag: u16) -> Option<Scheme> {
        let usual = match tag {
            _ if tag == self.moved_to => return Some(self.moved),
            tlv::LMS => Scheme::Lms,
            tlv::HSS => Scheme::Hss,
            tlv::XMSS => Scheme::Xmss,
            tlv::XMSS_MT => Scheme::XmssMt,
            _ => return None,
        };
        (usual != self.moved).then_some(usual)
    }
}

impl<P: Policy> TrustAnchors for TrustedHashes<'_, P> {
    fn key_hash<E: HashEngine + ?Sized>(
        &self,
        _: &mut E,
        index: usize,
    ) -> Result<Digest, Failure<E::Error>> {
        Ok(*self.hashes.get(index).ok_or(Error::UnknownKey)?)
    }
}

impl<P: Policy> Lookup for TrustedHashes<'_, P> {
    type Policy = P;
    type Signer = CarriedKey;

    fn key_count(&self) -> usize {
        self.hashes.len()
    }

    fn signer<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
        image: &mut impl Source,
        name: Entry,
        tag: u16,
    ) -> Result<Option<CarriedKey>, Failure<E::Error>> {
        let Some(scheme) = self.scheme_of(tag) else { return Ok(None) };
        if name.prefix.tag != tlv::PUBLIC_KEY {
            return Ok(None);
        }
        let mut bytes = [0; PublicKey::MAX_LEN];
        let len = name.value.len();
        let Some(key) = bytes.get_mut(..len) else { return Ok(None) };
        image.read(name.value.start, key).map_err(Error::from)?;
        let hash = sha256(engine, key)?;
        let found = (0..).zip(self.hashes).find(|(_, trusted)| **trusted == hash);
        Ok(found.map(|(index, _)| CarriedKey { index, scheme, bytes, len }))
    }

    #[inline(always)]
    fn failures(&self, index: u8, used: &Digest) -> u32 {
        self.hashes.get(usize::from(index)).map_or(NOT_TRUSTED, |trusted| difference(used, trusted))
    }
}

/// The copy in RAM of a key from an image.
pub struct CarriedKey {
    index: u8,
    scheme: Scheme,
    bytes: [u8; PublicKey::MAX_LEN],
    len: usize,
}

impl Signer for CarriedKey {
    /// The key's hash.
    type Proof = Digest;

    fn index(&self) -> u8 {
        self.index
    }

    fn key(&self) -> TrustedKey<'_> {
        TrustedKey::new(self.scheme, self.bytes.get(..self.len).unwrap_or_default())
    }

    /// Hashes the key a second time, from the very copy that verifies the signature. After a warm
    /// reset, a skipped store can leave the last boot's hash in the place of the first one.
    fn proof<E: HashEngine + ?Sized>(&self, engine: &mut E) -> Result<Digest, Failure<E::Error>> {
        sha256(engine, self.key().as_bytes())
    }
}
