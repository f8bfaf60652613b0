//! Public keys as COSE_Key (RFC 8778, section 4).

use coset::cbor::Value;
use coset::iana::{self, EnumI64};
use coset::{AsCborValue, CborSerializable, CoseKey, KeyOperation, KeyType, Label};
use hbs_core::{PublicKey, Scheme};
use hbs_keys::public;

use super::{HSS_LMS, STANDARD, cbor};
use crate::draft::hss_key;
use crate::{Error, Result};

const WHAT: &str = "COSE_Key";
const KEY_TYPE: KeyType = KeyType::Assigned(iana::KeyType::HSS_LMS);
/// The first byte of a CBOR map with 1 to 23 entries.
const SHORT_MAP: std::ops::RangeInclusive<u8> = 0xA1..=0xB7;

fn public_key_label() -> Label {
    Label::Int(iana::HssLmsKeyParameter::Pub.to_i64())
}

/// The COSE_Key of an HSS or LMS key.
pub fn encode_key(key: &PublicKey) -> Result<Vec<u8>> {
    let bytes = hss_key(key, STANDARD)?.as_bytes().to_vec();
    let key = CoseKey {
        kty: KEY_TYPE,
        alg: Some(HSS_LMS),
        params: vec![(public_key_label(), Value::Bytes(bytes))],
        ..CoseKey::default()
    };
    key.to_vec().map_err(Error::encoding)
}

/// Reads a COSE_Key that is binary, hex or Base64. Gives `None` if the input is no CBOR map.
pub fn decode_key(input: &[u8]) -> Result<Option<PublicKey>> {
    let text = public::unwrap_text(input, &[]).ok().flatten();
    let bytes = text.as_ref().and_then(|blocks| blocks.first()).map_or(input, Vec::as_slice);
    if !bytes.first().is_some_and(|first| SHORT_MAP.contains(first)) {
        return Ok(None);
    }
    let key = CoseKey::from_cbor_value(cbor::read(bytes, WHAT)?).map_err(cbor::misshapen(WHAT))?;
    if key.kty != KEY_TYPE || key.alg.is_some_and(|algorithm| algorithm != HSS_LMS) {
        return Err(Error::Unsupported("it is a COSE_Key of another algorithm than HSS".into()));
    }
    let verify = KeyOperation::Assigned(iana::KeyOperation::Verify);
    if !key.key_ops.is_empty() && !key.key_ops.contains(&verify) {
        return Err(Error::Unsupported("the COSE_Key's key_ops do not allow verifying".into()));
    }
    let parameter = key.params.iter().find(|(label, _)| *label == public_key_label());
    let Some((_, Value::Bytes(raw))) = parameter else {
        return Err(Error::malformed(WHAT, "it has no public key under the label -1"));
    };
    PublicKey::new(Scheme::Hss, raw).map(Some).map_err(|cause| Error::malformed(WHAT, cause))
}
