//! Signatures as HSMs and cloud services return them: in hex, Base64, PEM or DER.
//!
//! The fuzz targets include this file, so it uses nothing else of the command.

use der::asn1::{AnyRef, BitStringRef};
use der::{Decode, Reader, Tag, Tagged};
use hbs_core::SignatureInfo;
use hbs_keys::public;

const PEM_LABELS: [&str; 5] =
    ["SIGNATURE", "LMS SIGNATURE", "HSS SIGNATURE", "XMSS SIGNATURE", "XMSSMT SIGNATURE"];

/// The signature inside a file's text and DER. A file with no well-formed signature in it comes back
/// as it is.
pub fn wire_format(file: &[u8]) -> Vec<u8> {
    let blocks = public::unwrap_text(file, &PEM_LABELS).ok().flatten().unwrap_or_default();
    let binary = match &blocks[..] {
        [only] => only,
        _ => file,
    };
    let in_der = AnyRef::from_der(binary).ok().and_then(der_string);
    // An XMSS^MT signature starts with its index, which can look like DER, so DER comes second.
    let mut readings = [Some(binary), in_der].into_iter().flatten();
    readings.find(|bytes| SignatureInfo::readings(bytes).next().is_some()).unwrap_or(file).to_vec()
}

/// The bytes of an OCTET STRING or a BIT STRING. A SEQUENCE may hold it, alone or after an
/// algorithm's identifier.
fn der_string(value: AnyRef<'_>) -> Option<&[u8]> {
    let string = match value.tag() {
        Tag::Sequence => value.sequence(last_of_two_fields).ok()?,
        _ => value,
    };
    match string.tag() {
        Tag::OctetString => Some(string.value()),
        Tag::BitString => string.decode_as::<BitStringRef>().ok()?.as_bytes(),
        _ => None,
    }
}

fn last_of_two_fields<'a>(fields: &mut der::SliceReader<'a>) -> der::Result<AnyRef<'a>> {
    let first = fields.decode()?;
    if fields.is_finished() { Ok(first) } else { fields.decode() }
}
