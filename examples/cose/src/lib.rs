//! A device checks a COSE_Sign1 (RFC 8778) with `hbs-core`, without `std` or a heap.
//!
//! It accepts what `hbs sign --format cose` writes: a tagged message whose only protected header is
//! the algorithm. The payload is hashed where it lies, and is never copied.
#![no_std]

use hbs_core::{Scheme, Sha256Engine, VerifyingKey};
use minicbor::data::{Tag, Type};
use minicbor::encode::write::Cursor;
use minicbor::{Decoder, Encoder};

hbs_core::policy!(
    /// The one parameter set that this device accepts.
    pub Updates = ["LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4"]
);

const COSE_SIGN1: Tag = Tag::new(18);
/// The map `{1: -46}`: the algorithm is HSS-LMS. Any other protected header could be critical.
const PROTECTED: &[u8] = &[0xA1, 0x01, 0x38, 0x2D];
/// Room for the `Sig_structure` without its payload.
const MAX_START_LEN: usize = 32;

/// Why a payload is not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The key is not of the set that [`Updates`] names.
    Key,
    /// The message is no COSE_Sign1 with HSS-LMS.
    Message,
    /// There must be one payload: in the message, or beside it.
    Payload,
    /// The key has not signed this payload.
    Signature,
}

/// Returns the payload if `key`, a raw HSS key, has signed it. `detached` is the payload of a message
/// that holds none.
pub fn verify<'a>(
    key: &[u8],
    message: &'a [u8],
    detached: Option<&'a [u8]>,
) -> Result<&'a [u8], Error> {
    let key = VerifyingKey::<Updates>::new(Scheme::Hss, key).map_err(|_| Error::Key)?;
    let Sign1 { attached, signature } = Sign1::parse(message).ok_or(Error::Message)?;
    let payload = attached.xor(detached).ok_or(Error::Payload)?;
    let start = start_of_sig_structure(payload.len()).ok_or(Error::Message)?;

    let mut engine: Sha256Engine = Sha256Engine::new();
    let mut verifier = key.begin(&mut engine, signature).map_err(|_| Error::Signature)?;
    verifier.update(&start.get_ref()[..start.position()]);
    verifier.update(payload);
    verifier.finish().map_err(|_| Error::Signature)?;
    Ok(payload)
}

struct Sign1<'a> {
    attached: Option<&'a [u8]>,
    signature: &'a [u8],
}

impl<'a> Sign1<'a> {
    /// Reads `[protected, unprotected, payload, signature]` (RFC 9052, section 4.2).
    fn parse(message: &'a [u8]) -> Option<Self> {
        let mut cbor = Decoder::new(message);
        let is_expected = cbor.tag().ok()? == COSE_SIGN1
            && cbor.array().ok()? == Some(4)
            && cbor.bytes().ok()? == PROTECTED
            && cbor.datatype().ok()? == Type::Map;
        if !is_expected {
            return None;
        }
        // Nothing in the unprotected header is authentic, so nothing in it is used.
        cbor.skip().ok()?;
        let attached = match cbor.datatype().ok()? {
            Type::Null => cbor.null().map(|()| None).ok()?,
            _ => Some(cbor.bytes().ok()?),
        };
        let signature = cbor.bytes().ok()?;
        (cbor.position() == message.len()).then_some(Self { attached, signature })
    }
}

/// Encodes `["Signature1", protected, external data, payload]` (RFC 9052, section 4.4), up to the
/// first byte of the payload.
fn start_of_sig_structure(payload_len: usize) -> Option<Cursor<[u8; MAX_START_LEN]>> {
    let mut cbor = Encoder::new(Cursor::new([0; MAX_START_LEN]));
    cbor.array(4).ok()?;
    cbor.str("Signature1").ok()?;
    cbor.bytes(PROTECTED).ok()?;
    cbor.bytes(&[]).ok()?;
    cbor.bytes_len(payload_len as u64).ok()?;
    Some(cbor.into_writer())
}
