//! Ed25519, as imgtool signs.

use ed25519_dalek::{SIGNATURE_LENGTH, Signature, VerifyingKey};

use super::entry::EntryBuffer;
use crate::format::{Prefix, tlv};
use crate::{Check, Error, Verified};

/// What comes before an Ed25519 key in a SubjectPublicKeyInfo (RFC 8410, section 4).
const SPKI_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

/// A [`Check`] that demands an Ed25519 signature whose message is the image's SHA-256 digest.
///
/// The image must have exactly one entry of type [`tlv::ED25519`], as `imgtool sign --key` makes
/// it. imgtool's `--sha 512` and `--pure` sign other messages, so such images are refused.
#[derive(Clone, Debug)]
pub struct Ed25519 {
    key: VerifyingKey,
    signature: EntryBuffer<SIGNATURE_LENGTH>,
}

impl Ed25519 {
    /// Takes the 44 bytes that `imgtool getpub` prints, or the bare key of 32 bytes.
    pub fn new(key: &[u8]) -> Result<Self, Error> {
        let bare = key.strip_prefix(SPKI_PREFIX).unwrap_or(key);
        let key = VerifyingKey::try_from(bare).map_err(|_| Error::ClassicalKey)?;
        Ok(Self { key, signature: EntryBuffer::new(tlv::ED25519) })
    }
}

impl Check for Ed25519 {
    fn reset(&mut self) {
        self.signature.clear();
    }

    fn plain_buffer(&mut self, entry: Prefix) -> Option<&mut [u8]> {
        self.signature.lend(entry)
    }

    fn approves(&mut self, image: &Verified) -> bool {
        let signature = self.signature.value().and_then(|value| Signature::from_slice(value).ok());
        signature
            .is_some_and(|signature| self.key.verify_strict(image.digest(), &signature).is_ok())
    }
}
