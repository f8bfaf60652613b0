//! Keys as SubjectPublicKeyInfo (RFC 9802), alone or in a certificate.

use der::asn1::{AnyRef, BitStringRef, ObjectIdentifier};
use der::{Decode, Encode, Reader, SliceReader, Tag, Tagged};
use hbs_core::{PublicKey, Scheme};
use spki::{AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};

use super::{DecodeError, convert};

/// Each scheme's standard identifier comes first; the last two are from before the standard.
const ALGORITHMS: [(Scheme, ObjectIdentifier); 5] = [
    (Scheme::Hss, ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.3.17")),
    (Scheme::Xmss, ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.6.34")),
    (Scheme::XmssMt, ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.6.35")),
    (Scheme::Xmss, ObjectIdentifier::new_unwrap("0.4.0.127.0.15.1.1.13.0")),
    (Scheme::XmssMt, ObjectIdentifier::new_unwrap("0.4.0.127.0.15.1.1.14.0")),
];

/// The key as a DER SubjectPublicKeyInfo. That has no bare LMS form, so such a key becomes HSS.
pub fn to_der(key: &PublicKey) -> Vec<u8> {
    let key = convert(key, Scheme::Hss).unwrap_or_else(|| key.clone());
    let known = ALGORITHMS.into_iter().find(|(scheme, _)| *scheme == key.scheme());
    let (_, oid) = known.expect("every scheme has an identifier");
    let algorithm = AlgorithmIdentifierRef { oid, parameters: None };
    BitStringRef::from_bytes(key.as_bytes())
        .and_then(|subject_public_key| {
            SubjectPublicKeyInfoRef { algorithm, subject_public_key }.to_der()
        })
        .expect("a key is far shorter than DER's limit")
}

/// Reads a SubjectPublicKeyInfo, or the subject's key in a certificate. The certificate's own
/// signature, dates and extensions are not checked.
pub(super) fn decode(der: &[u8]) -> Result<PublicKey, DecodeError> {
    let (oid, raw) = find(der).map_err(|error| DecodeError::Der(error.kind().to_string()))?;
    let known = ALGORITHMS.into_iter().find(|(_, known)| *known == oid);
    let (scheme, _) = known.ok_or_else(|| DecodeError::Algorithm(oid.to_string()))?;
    // Older writers wrap the key in an OCTET STRING. A raw key starts with 0, which is no tag.
    let wrapped = AnyRef::from_der(raw).ok().filter(|any| any.tag() == Tag::OctetString);
    Ok(PublicKey::new(scheme, wrapped.map_or(raw, AnyRef::value))?)
}

fn find(der: &[u8]) -> der::Result<(ObjectIdentifier, &[u8])> {
    let mut info = AnyRef::from_der(der)?;
    if let [certificate, _algorithm, _signature] = fields(info)?[..] {
        // After the optional version: serial number, algorithm, issuer, validity, subject, key.
        let mut fields = fields(certificate)?.into_iter().skip_while(|f| f.tag() != Tag::Integer);
        info = fields.nth(5).ok_or_else(|| Tag::Sequence.value_error())?;
    }
    let info: SubjectPublicKeyInfoRef = info.decode_as()?;
    let raw = info.subject_public_key.as_bytes().ok_or_else(|| Tag::BitString.value_error())?;
    Ok((info.algorithm.oid, raw))
}

fn fields(sequence: AnyRef<'_>) -> der::Result<Vec<AnyRef<'_>>> {
    sequence.tag().assert_eq(Tag::Sequence)?;
    let (mut reader, mut fields) = (SliceReader::new(sequence.value())?, Vec::new());
    while !reader.is_finished() {
        fields.push(reader.decode()?);
    }
    Ok(fields)
}
