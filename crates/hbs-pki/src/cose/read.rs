//! Reading COSE_Sign1 and COSE_Sign.

use coset::cbor::Value;
use coset::iana::{EnumI64, HeaderParameter};
use coset::{
    Algorithm, AsCborValue, CoseSign, CoseSign1, CoseSignature, Header, ProtectedHeader,
    RegisteredLabelWithPrivate, TaggedCborSerializable,
};

use super::{HSS_LMS, SigStructure, cbor};
use crate::envelope::{Message, Signer, hss_signers};
use crate::{Envelope, Error, Format, Result};

const WHAT: &str = "COSE file";

/// The headers that may be critical: those that restrict nothing that is not checked here.
const UNDERSTOOD: [HeaderParameter; 4] = [
    HeaderParameter::Alg,
    HeaderParameter::Crit,
    HeaderParameter::ContentType,
    HeaderParameter::Kid,
];

/// Whether the input starts as a signed message does, though it may be damaged further on.
pub(crate) fn recognizes(input: &[u8]) -> bool {
    const TAG_18: u8 = 0xD2;
    const ONE_BYTE_TAG: u8 = 0xD8;
    const ARRAY_OF_FOUR: u8 = 0x84;
    const ARRAY: u8 = 4;
    const BYTE_STRING: u8 = 2;
    let major_type = |first: &u8| first >> 5;
    match input {
        [TAG_18, next, ..] | [ONE_BYTE_TAG, 98, next, ..] => major_type(next) == ARRAY,
        [ARRAY_OF_FOUR, next, ..] => major_type(next) == BYTE_STRING,
        _ => false,
    }
}

pub(crate) fn decode(input: &[u8]) -> Result<Envelope> {
    if input.len() > Envelope::MAX_LEN {
        let cause = "the COSE file is larger than the limit of 65 MiB; use a detached payload";
        return Err(Error::Limit(cause.into()));
    }
    let (tag, mut message) = match cbor::read(input, WHAT)? {
        Value::Tag(tag, message) => (Some(tag), *message),
        untagged => (None, untagged),
    };
    drop_countersignatures(&mut message)?;
    let signatures = message.as_array_mut().and_then(|fields| fields.last_mut()?.as_array_mut());
    let is_sign1 = tag.map_or(signatures.is_none(), |tag| tag == CoseSign1::TAG);
    signatures.into_iter().flatten().try_for_each(drop_countersignatures)?;
    if is_sign1 { sign1(message) } else { sign(message) }
}

/// Countersignatures are not checked, and `coset` would follow their nesting to any depth. This
/// also holds a protected header, which is CBOR inside a string, to the limits.
fn drop_countersignatures(layer: &mut Value) -> Result<()> {
    let label = Value::from(HeaderParameter::CounterSignature.to_i64());
    let Some([protected, unprotected, ..]) = layer.as_array_mut().map(Vec::as_mut_slice) else {
        return Ok(());
    };
    if let Some(parameters) = unprotected.as_map_mut() {
        parameters.retain(|(found, _)| *found != label);
    }
    if let Some(encoded) = protected.as_bytes().filter(|encoded| !encoded.is_empty()) {
        let header = cbor::read(encoded, "COSE file's protected header")?;
        if header.as_map().is_some_and(|it| it.iter().any(|(found, _)| *found == label)) {
            return Err(Error::malformed(WHAT, "its protected header holds a countersignature"));
        }
    }
    Ok(())
}

/// RFC 9052, section 4.2.
fn sign1(message: Value) -> Result<Envelope> {
    let CoseSign1 { protected, unprotected, payload, signature } =
        CoseSign1::from_cbor_value(message).map_err(cbor::misshapen(WHAT))?;
    let only = CoseSignature { protected, unprotected, signature };
    envelope(payload, &[only], |protected| SigStructure::new(protected, None))
}

/// RFC 9052, section 4.1.
fn sign(message: Value) -> Result<Envelope> {
    let CoseSign { protected: body, unprotected, payload, signatures } =
        CoseSign::from_cbor_value(message).map_err(cbor::misshapen(WHAT))?;
    check_critical(&body, &unprotected)?;
    envelope(payload, &signatures, |protected| SigStructure::new(&body, Some(protected)))
}

fn envelope(
    payload: Option<Vec<u8>>,
    signatures: &[CoseSignature],
    structure: impl Fn(&ProtectedHeader) -> SigStructure,
) -> Result<Envelope> {
    let read = |CoseSignature { protected, unprotected, signature }: &CoseSignature| {
        // Section 3.1: the algorithm must be authenticated.
        if protected.header.alg != Some(HSS_LMS) {
            return Ok(None);
        }
        check_critical(protected, unprotected)?;
        let message = Message::SigStructure(structure(protected));
        Ok(Some(Signer { signature: signature.clone(), message, certificate: None }))
    };
    let signers = hss_signers(Format::Cose, signatures, read, algorithm_name)?;
    Ok(Envelope { format: Format::Cose, payload, certificates: Vec::new(), signers })
}

/// RFC 9052, section 3.1.
fn check_critical(protected: &ProtectedHeader, unprotected: &Header) -> Result<()> {
    if !unprotected.crit.is_empty() {
        return Err(Error::malformed(WHAT, "its list of critical headers is not protected"));
    }
    for label in &protected.header.crit {
        let name = match label {
            RegisteredLabelWithPrivate::Assigned(known) if UNDERSTOOD.contains(known) => continue,
            RegisteredLabelWithPrivate::Assigned(other) => other.to_i64().to_string(),
            RegisteredLabelWithPrivate::PrivateUse(number) => number.to_string(),
            RegisteredLabelWithPrivate::Text(text) => quoted(text),
        };
        return Err(Error::Unsupported(format!(
            "the COSE file has the critical header {name}, which this check cannot apply"
        )));
    }
    Ok(())
}

fn algorithm_name(signature: &CoseSignature) -> String {
    match &signature.protected.header.alg {
        Some(Algorithm::Assigned(known)) => format!("{known:?}"),
        Some(Algorithm::PrivateUse(number)) => format!("the private algorithm {number}"),
        Some(Algorithm::Text(text)) => quoted(text),
        None => "an algorithm that its protected header does not name".into(),
    }
}

/// The start of a text from the file, fit for a message.
fn quoted(text: &str) -> String {
    const MAX_CHARS: usize = 64;
    format!("{:?}", text.chars().take(MAX_CHARS).collect::<String>())
}
