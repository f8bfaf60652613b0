//! Whose signatures count.

use core::marker::PhantomData;

use hbs_core::{AnySet, Policy, PublicKey, Scheme};

use crate::format::tlv;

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
/// they will be used, and never reorder them.
#[derive(Debug)]
pub struct Trust<'a, P = AnySet> {
    pub(crate) keys: &'a [TrustedKey<'a>],
    pub(crate) lms_tlv: u16,
    policy: PhantomData<P>,
}

impl<'a, P: Policy> Trust<'a, P> {
    /// The most keys that can be trusted.
    pub const MAX_KEYS: usize = 32;

    /// Trusts up to [`MAX_KEYS`](Self::MAX_KEYS) keys.
    pub const fn new(keys: &'a [TrustedKey<'a>]) -> Self {
        Self { keys, lms_tlv: tlv::LMS, policy: PhantomData }
    }

    /// Expects LMS signatures in entries of another type than [`tlv::LMS`].
    #[must_use]
    pub const fn with_lms_tlv(self, lms_tlv: u16) -> Self {
        Self { lms_tlv, ..self }
    }
}
