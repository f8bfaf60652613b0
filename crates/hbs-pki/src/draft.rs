//! What waits for a signature.

use std::fmt;
use std::io::Read;

use hbs_core::{PublicKey, Scheme, SignatureInfo};
use hbs_keys::public;

use crate::{Error, Result};

/// `Nspk` of an HSS signature with one level (RFC 8554, section 6.2). It turns a bare LMS signature
/// into an HSS one.
const NO_SIGNED_PUBLIC_KEYS: [u8; 4] = [0; 4];

/// A `T` that has passed every check, and lacks only its signature.
#[must_use = "a draft does nothing until it is signed"]
pub struct Draft<'a, T> {
    key: PublicKey,
    message: Box<dyn Read + 'a>,
    wrap: Box<dyn FnOnce(Vec<u8>) -> Result<T> + 'a>,
}

impl<'a, T> Draft<'a, T> {
    pub(crate) fn new(
        key: &PublicKey,
        message: impl Read + 'a,
        wrap: impl FnOnce(Vec<u8>) -> Result<T> + 'a,
    ) -> Self {
        Self { key: key.clone(), message: Box::new(message), wrap: Box::new(wrap) }
    }

    /// The bytes to sign. They can be read once.
    pub fn message(&mut self) -> &mut (dyn Read + 'a) {
        &mut self.message
    }

    /// Takes the signature of the message, in the wire format of the key.
    ///
    /// It checks the signature's parameter set, and does not verify it: the signers of `hbs-keys`
    /// have done that.
    pub fn finish(self, signature: &[u8]) -> Result<T> {
        if index_in(signature, &self.key).is_none() {
            return Err(Error::Request("the signature is not of the key's parameter set".into()));
        }
        (self.wrap)(match self.key.scheme() {
            Scheme::Lms => [&NO_SIGNED_PUBLIC_KEYS, signature].concat(),
            _ => signature.to_vec(),
        })
    }
}

impl<T> fmt::Debug for Draft<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draft").field("key", &self.key).finish_non_exhaustive()
    }
}

/// The index that a signature claims, if it has the parameter set of `key`.
pub(crate) fn index_in(signature: &[u8], key: &PublicKey) -> Option<u64> {
    let key = key.verifying_key();
    let fits = |claim: &SignatureInfo| {
        claim.params.scheme() == key.scheme()
            && claim.params.levels() == key.levels()
            && claim.params.tree(0) == key.top()
    };
    SignatureInfo::readings(signature).find(fits).map(|claim| claim.index)
}

/// The key in the HSS form, for a `standard` that has a code for no other scheme.
pub(crate) fn hss_key(key: &PublicKey, standard: &str) -> Result<PublicKey> {
    public::decode(&public::to_der(key), Some(Scheme::Hss)).map_err(|_| {
        Error::Unsupported(format!(
            "{standard} has no code for {}, only for HSS and LMS; use such a key, or a raw \
             signature",
            key.scheme()
        ))
    })
}
