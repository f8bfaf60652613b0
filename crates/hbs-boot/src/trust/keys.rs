//! Trust in whole keys, which the bootloader holds.

use core::marker::PhantomData;
use core::ptr;

use hbs_core::{AnySet, HashEngine, Policy, PublicKey, Scheme, Source};

use super::{Lookup, MAX_KEYS, NOT_TRUSTED, Signer, TrustAnchors};
use crate::format::{Entry, read_array, tlv};
use crate::hash::{Digest, Hash, Sink, sha256};
use crate::{Error, Failure};

/// A public key, in the form in which images name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrustedKey<'a> {
    scheme: Scheme,
    bytes: &'a [u8],
}

impl<'a> TrustedKey<'a> {
    /// A key in the wire format of `scheme`. An HSS key of one level becomes the bare LMS key.
    pub const fn new(scheme: Scheme, bytes: &'a [u8]) -> Self {
        match (scheme, bytes) {
            (Scheme::Hss, [0, 0, 0, 1, bare @ ..]) => Self { scheme: Scheme::Lms, bytes: bare },
            _ => Self { scheme, bytes },
        }
    }

    /// The wire format of the key, and of its signatures in images.
    pub const fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// The bytes that an image's key hash covers.
    pub const fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The type of the entry that holds this key's signature, if that of LMS is `lms`.
    pub const fn signature_tlv(&self, lms: u16) -> Option<u16> {
        match self.scheme {
            Scheme::Lms => Some(lms),
            Scheme::Hss => Some(tlv::HSS),
            Scheme::Xmss => Some(tlv::XMSS),
            Scheme::XmssMt => Some(tlv::XMSS_MT),
            _ => None,
        }
    }
}

impl<'a> From<&'a PublicKey> for TrustedKey<'a> {
    fn from(key: &'a PublicKey) -> Self {
        Self::new(key.scheme(), key.as_bytes())
    }
}

/// The keys that may sign images, and the parameter sets `P` that they may use.
///
/// A key is known by its index: [`Floor::revoked`](crate::Floor::revoked) has a bit for each, and
/// an image may revoke only keys that come before its own. So list the keys in the order in which
/// they will be used, each once, and never reorder them.
#[derive(Debug)]
pub struct Trust<'a, P = AnySet> {
    keys: &'a [TrustedKey<'a>],
    lms_tlv: u16,
    /// Whether the other schemes use `lms_tlv` too.
    is_one_tlv: bool,
    policy: PhantomData<P>,
}

impl<'a, P: Policy> Trust<'a, P> {
    /// The most keys that can be trusted.
    pub const MAX_KEYS: usize = MAX_KEYS;

    /// Trusts up to [`MAX_KEYS`](Self::MAX_KEYS) keys.
    pub const fn new(keys: &'a [TrustedKey<'a>]) -> Self {
        Self { keys, lms_tlv: tlv::LMS, is_one_tlv: false, policy: PhantomData }
    }

    /// Expects LMS signatures in entries of another type than [`tlv::LMS`].
    #[must_use]
    pub const fn with_lms_tlv(self, lms_tlv: u16) -> Self {
        Self { lms_tlv, ..self }
    }

    /// Expects the signatures of every scheme in entries of type `tag`, such as
    /// [`tlv::MCUBOOT_ALLOWED`]. The key that the image names tells the scheme.
    #[must_use]
    pub const fn with_signature_tlv(self, tag: u16) -> Self {
        Self { lms_tlv: tag, is_one_tlv: true, ..self }
    }

    fn signature_tlv(&self, key: &TrustedKey) -> Option<u16> {
        if self.is_one_tlv { Some(self.lms_tlv) } else { key.signature_tlv(self.lms_tlv) }
    }
}

impl<P: Policy> TrustAnchors for Trust<'_, P> {
    fn key_hash<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
        index: usize,
    ) -> Result<Digest, Failure<E::Error>> {
        sha256(engine, self.keys.get(index).ok_or(Error::UnknownKey)?.as_bytes())
    }
}

impl<'a, P: Policy> Lookup for Trust<'a, P> {
    type Policy = P;
    type Signer = OwnKey<'a>;

    fn key_count(&self) -> usize {
        self.keys.len()
    }

    fn signer<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
        image: &mut impl Source,
        name: Entry,
        tag: u16,
    ) -> Result<Option<OwnKey<'a>>, Failure<E::Error>> {
        let named = if name.prefix.tag == tlv::KEY_HASH {
            read_array(image, name.value.start)?
        } else {
            let mut hash = Hash::begin(engine)?;
            hash.update_from(image, name.value)?;
            hash.finish()?
        };
        for (index, key) in (0..).zip(self.keys) {
            if self.signature_tlv(key) == Some(tag) && sha256(engine, key.as_bytes())? == named {
                return Ok(Some(OwnKey { index, key }));
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn failures(&self, index: u8, used: &&'a TrustedKey<'a>) -> u32 {
        match self.keys.get(usize::from(index)) {
            Some(trusted) if ptr::eq(trusted, *used) => 0,
            _ => NOT_TRUSTED,
        }
    }
}

/// A key from the bootloader's own list.
pub struct OwnKey<'a> {
    index: u8,
    key: &'a TrustedKey<'a>,
}

impl<'a> Signer for OwnKey<'a> {
    /// The address of the key's entry in the list.
    type Proof = &'a TrustedKey<'a>;

    fn index(&self) -> u8 {
        self.index
    }

    fn key(&self) -> TrustedKey<'_> {
        *self.key
    }

    fn proof<E: HashEngine + ?Sized>(&self, _: &mut E) -> Result<Self::Proof, Failure<E::Error>> {
        Ok(self.key)
    }
}
