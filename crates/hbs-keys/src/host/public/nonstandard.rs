//! SubjectPublicKeyInfo as some tools write it, against RFC 9802 or before it.

use der::asn1::{AnyRef, ObjectIdentifier, OctetStringRef};
use der::{Decode, Reader};
use hbs_core::{HashFn, Params, PublicKey, Scheme};
use spki::{AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};

use super::{DecodeError, convert};

const HSS: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.3.17");
const BOUNCY_CASTLE_XMSS: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.22554.2.2");
const BOUNCY_CASTLE_XMSS_MT: ObjectIdentifier =
    ObjectIdentifier::new_unwrap("1.3.6.1.4.1.22554.2.3");

/// NIST's identifiers of the hash functions. The last is SHAKE256 with a stated length.
const HASHES: [(ObjectIdentifier, HashFn); 5] = [
    (ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.1"), HashFn::Sha256),
    (ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.3"), HashFn::Sha512),
    (ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.11"), HashFn::Shake128),
    (ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.12"), HashFn::Shake256),
    (ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.18"), HashFn::Shake256),
];

/// Reads a key in one of these forms. `None` means that it is in none of them.
pub(super) fn decode(der: &[u8]) -> Option<Result<PublicKey, DecodeError>> {
    let info = SubjectPublicKeyInfoRef::from_der(der).ok()?;
    let key = info.subject_public_key.as_bytes()?;
    let scheme = match info.algorithm.oid {
        HSS => return bare_lms(key).map(Ok),
        BOUNCY_CASTLE_XMSS => Scheme::Xmss,
        BOUNCY_CASTLE_XMSS_MT => Scheme::XmssMt,
        _ => return None,
    };
    let other_set = DecodeError::OtherKind(
        "an XMSS key in Bouncy Castle's older form, with parameters of no standard set",
    );
    Some(bouncy_castle(scheme, info.algorithm.parameters?, key).ok()?.ok_or(other_set))
}

/// An LMS key that lacks the number of levels, which HSS puts first.
fn bare_lms(key: &[u8]) -> Option<PublicKey> {
    let unwrapped = <&OctetStringRef>::from_der(key).map_or(key, OctetStringRef::as_bytes);
    convert(&PublicKey::new(Scheme::Lms, unwrapped).ok()?, Scheme::Hss)
}

/// This form has no typecode. The algorithm's parameters give height, levels and hash function.
fn bouncy_castle(
    scheme: Scheme,
    parameters: AnyRef<'_>,
    key: &[u8],
) -> der::Result<Option<PublicKey>> {
    let (height, levels, hash) = parameters.sequence(|fields| {
        let _version: u8 = fields.decode()?;
        let height: u32 = fields.decode()?;
        let levels: u8 = if scheme == Scheme::XmssMt { fields.decode()? } else { 1 };
        let hash: AlgorithmIdentifierRef = fields.decode()?;
        der::Result::Ok((height, levels, hash.oid))
    })?;
    let (seed, root) = AnyRef::from_der(key)?.sequence(|fields| {
        let _version: u8 = fields.decode()?;
        let seed: &OctetStringRef = fields.decode()?;
        let root: &OctetStringRef = fields.decode()?;
        der::Result::Ok((seed.as_bytes(), root.as_bytes()))
    })?;
    let set = Params::standard().find(|set| {
        set.scheme() == scheme
            && set.total_height() == height
            && set.levels() == usize::from(levels)
            && set.tree(0).n() == root.len()
            && HASHES.contains(&(hash, set.tree(0).hash()))
    });
    Ok(set.and_then(|set| PublicKey::from_root(&set, seed, root).ok()))
}
