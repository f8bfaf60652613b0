//! ECDSA on P-256, as imgtool signs.

use p256::ecdsa::signature::hazmat::PrehashVerifier;
use p256::ecdsa::{Signature, VerifyingKey};

use super::entry::EntryBuffer;
use crate::format::{Prefix, tlv};
use crate::{Check, Error, Verified};

/// What comes before an uncompressed P-256 point in a SubjectPublicKeyInfo (RFC 5480, section 2).
const SPKI_PREFIX: &[u8] = b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\
                             \x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";
/// The size of the tag and the length that open a DER signature.
const DER_HEADER_LEN: usize = 2;
/// The size of the longest DER signature: two integers of 33 bytes, each with a header.
const MAX_SIGNATURE_LEN: usize = DER_HEADER_LEN + 2 * (DER_HEADER_LEN + 33);

/// A [`Check`] that demands an ECDSA P-256 signature of the image's SHA-256 digest.
///
/// The image must have exactly one entry of type [`tlv::ECDSA`], as `imgtool sign --key` makes it.
#[derive(Clone, Debug)]
pub struct EcdsaP256 {
    key: VerifyingKey,
    signature: EntryBuffer<MAX_SIGNATURE_LEN>,
}

impl EcdsaP256 {
    /// Takes the 91 bytes that `imgtool getpub` prints, or a point in the form of SEC 1.
    pub fn new(key: &[u8]) -> Result<Self, Error> {
        let point = key.strip_prefix(SPKI_PREFIX).unwrap_or(key);
        let key = VerifyingKey::from_sec1_bytes(point).map_err(|_| Error::ClassicalKey)?;
        Ok(Self { key, signature: EntryBuffer::new(tlv::ECDSA) })
    }

    fn signature(&self) -> Option<Signature> {
        let value = self.signature.value()?;
        let content_len = usize::from(*value.get(1)?);
        let (der, padding) = value.split_at_checked(DER_HEADER_LEN + content_len)?;
        // `imgtool sign --pad-sig` appends zeros.
        if padding.iter().any(|&byte| byte != 0) {
            return None;
        }
        Signature::from_der(der).ok()
    }
}

impl Check for EcdsaP256 {
    fn reset(&mut self) {
        self.signature.clear();
    }

    fn plain_buffer(&mut self, entry: Prefix) -> Option<&mut [u8]> {
        self.signature.lend(entry)
    }

    fn approves(&mut self, image: &Verified) -> bool {
        self.signature().is_some_and(|signature| verify_p256(&self.key, image, &signature))
    }
}

/// Stays a function of its own, because `cargo xtask glitch` steps over it by its name.
#[inline(never)]
fn verify_p256(key: &VerifyingKey, image: &Verified, signature: &Signature) -> bool {
    key.verify_prehash(image.digest(), signature).is_ok()
}
