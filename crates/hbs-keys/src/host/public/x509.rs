//! Keys as SubjectPublicKeyInfo (RFC 9802), alone or in a certificate.

use der::asn1::{AnyRef, BitStringRef, ObjectIdentifier};
use der::{Decode, Encode, ErrorKind, Sequence, Tag, Tagged};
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

/// A certificate (RFC 5280, section 4.1), with only its key decoded. A key is so also read from a
/// certificate that `hbs-pki` refuses, such as one with a date before 1970.
#[derive(Sequence)]
struct Certificate<'a> {
    tbs_certificate: TbsCertificate<'a>,
    signature_algorithm: AnyRef<'a>,
    signature: AnyRef<'a>,
}

#[derive(Sequence)]
struct TbsCertificate<'a> {
    #[asn1(context_specific = "0", optional = "true")]
    version: Option<AnyRef<'a>>,
    serial_number: AnyRef<'a>,
    signature: AnyRef<'a>,
    issuer: AnyRef<'a>,
    validity: AnyRef<'a>,
    subject: AnyRef<'a>,
    subject_public_key_info: SubjectPublicKeyInfoRef<'a>,
    /// The two unique identifiers and the extensions. Each is optional.
    first_extra: Option<AnyRef<'a>>,
    second_extra: Option<AnyRef<'a>>,
    third_extra: Option<AnyRef<'a>>,
}

/// Reads a SubjectPublicKeyInfo, or the subject's key in a certificate. The certificate's own
/// signature, dates and extensions are not checked: `hbs-pki` does that.
pub(super) fn decode<'a>(der: &'a [u8]) -> Result<PublicKey, DecodeError> {
    // This finds bytes that are missing or left over, whichever of the two the input is.
    let outer = AnyRef::from_der(der).map_err(damaged)?;
    let certified = |it: Certificate<'a>| it.tbs_certificate.subject_public_key_info;
    let info = outer.decode_as().or_else(|_| outer.decode_as().map(certified)).map_err(damaged)?;
    let oid = info.algorithm.oid;
    let known = ALGORITHMS.into_iter().find(|(_, known)| *known == oid);
    let (scheme, _) = known.ok_or_else(|| DecodeError::Algorithm(oid.to_string()))?;
    let raw = info.subject_public_key.as_bytes();
    let raw = raw.ok_or_else(|| DecodeError::Der("the key ends inside a byte".into()))?;
    // Older writers wrap the key in an OCTET STRING. A raw key starts with 0, which is no tag.
    let wrapped = AnyRef::from_der(raw).ok().filter(|any| any.tag() == Tag::OctetString);
    Ok(PublicKey::new(scheme, wrapped.map_or(raw, AnyRef::value))?)
}

fn damaged(error: der::Error) -> DecodeError {
    let cause = match error.kind() {
        ErrorKind::Incomplete { .. } => "a field ends too early",
        ErrorKind::TrailingData { .. } => "extra bytes follow the last field",
        _ => "a field is not what a key or a certificate has there",
    };
    DecodeError::Der(cause.into())
}
