//! Names the intact files that people give in place of a public key.

use der::asn1::AnyRef;
use der::{Decode, Reader, SliceReader, Tag, Tagged};

use super::text::pem_blocks;

const CMS: &str = "a CMS (PKCS #7) file";
const PRIVATE_KEY: &str = "another tool's private key";
const REQUEST: &str = "a certificate request";
const REVOCATION_LIST: &str = "a certificate revocation list";

/// The start of each identifier of a CMS content type, 1.2.840.113549.1.7, with its tag and length.
const CMS_CONTENT_TYPE: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07";
/// A SEQUENCE's tag and length take at most this many bytes.
const MAX_HEADER_LEN: usize = 6;

/// An algorithm's name with its identifier, or the identifier alone.
pub(super) fn algorithm_name(oid: &str) -> String {
    let name = match oid {
        "1.2.840.113549.1.1.1" | "1.2.840.113549.1.1.10" => "RSA",
        "1.2.840.10045.2.1" => "ECDSA",
        "1.3.101.110" => "X25519",
        "1.3.101.112" => "Ed25519",
        "1.3.101.113" => "Ed448",
        "2.16.840.1.101.3.4.3.17" | "2.16.840.1.101.3.4.3.18" | "2.16.840.1.101.3.4.3.19" => {
            "ML-DSA"
        }
        _ => return oid.to_owned(),
    };
    format!("{name} ({oid})")
}

/// What a PEM text is, by its first label that is known.
pub(super) fn pem_kind(input: &[u8]) -> Option<&'static str> {
    let (text, ..) = encoding_rs::UTF_8.decode(input);
    pem_blocks(&text).find_map(|(label, _)| match label {
        "CMS" | "PKCS7" => Some(CMS),
        "X509 CRL" => Some(REVOCATION_LIST),
        "RSA PUBLIC KEY" => Some("an RSA key"),
        _ if label.ends_with("CERTIFICATE REQUEST") => Some(REQUEST),
        _ if label.ends_with("PRIVATE KEY") => Some(PRIVATE_KEY),
        _ if label.starts_with("PGP ") => Some("an OpenPGP file"),
        _ => None,
    })
}

/// What a DER SEQUENCE is, by the types of its fields, unless it is a key or a certificate.
pub(super) fn der_kind(der: &[u8]) -> Option<&'static str> {
    use Tag::{BitString, GeneralizedTime, Integer, OctetString, Sequence, UtcTime};

    // CMS is often streamed with indefinite lengths, which a DER reader refuses.
    let mut starts = (2..=MAX_HEADER_LEN).filter_map(|offset| der.get(offset..));
    if starts.any(|content| content.starts_with(CMS_CONTENT_TYPE)) {
        return Some(CMS);
    }
    let outer = AnyRef::from_der(der).ok()?;
    match field_tags(outer)?[..] {
        [Integer, Integer] => Some("an ECDSA signature or an RSA key"),
        [Integer, Sequence] | [Integer, Sequence, Sequence] => Some("a PKCS #12 key store"),
        [Integer, _, ..] | [Sequence, OctetString] => Some(PRIVATE_KEY),
        [Sequence, Sequence, BitString] => {
            let signed = SliceReader::new(outer.value()).ok()?.decode().ok()?;
            match field_tags(signed)?[..] {
                [Integer, Sequence, Sequence, Tag::ContextSpecific { .. }] => Some(REQUEST),
                [_, _, UtcTime | GeneralizedTime, ..]
                | [_, _, _, UtcTime | GeneralizedTime, ..] => Some(REVOCATION_LIST),
                _ => None,
            }
        }
        _ => None,
    }
}

fn field_tags(sequence: AnyRef<'_>) -> Option<Vec<Tag>> {
    let mut fields = SliceReader::new(sequence.value()).ok()?;
    let mut tags = Vec::new();
    while !fields.is_finished() {
        tags.push(fields.decode::<AnyRef>().ok()?.tag());
    }
    Some(tags)
}
