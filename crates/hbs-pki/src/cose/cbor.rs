//! Reading CBOR within limits.

use ciborium_ll::{Decoder, Header};
use coset::CoseError;
use coset::cbor::{Value, de};

use crate::{Error, Result};

/// The deepest nesting of arrays, maps and tags.
const MAX_DEPTH: usize = 16;
/// The most data items. Each takes far more memory than the one byte that can encode it.
const MAX_ITEMS: usize = 4096;

/// Reads one data item that fills `input`.
pub(super) fn read(mut input: &[u8], what: &str) -> Result<Value> {
    if count_items(input) > MAX_ITEMS {
        return Err(Error::Limit(format!(
            "the {what} has more than the limit of {MAX_ITEMS} CBOR items"
        )));
    }
    match de::from_reader_with_recursion_limit(&mut input, MAX_DEPTH) {
        Ok(value) if input.is_empty() => Ok(value),
        Ok(_) => Err(Error::malformed(what, "extra bytes follow its end")),
        Err(de::Error::RecursionLimitExceeded) => Err(Error::Limit(format!(
            "the {what} is nested deeper than the limit of {MAX_DEPTH} levels"
        ))),
        Err(de::Error::Io(_)) => Err(Error::malformed(what, "it is cut short")),
        Err(_) => Err(Error::malformed(what, "it is not valid CBOR")),
    }
}

/// Counts to the end of the input, to its first fault, or to just past `MAX_ITEMS`.
fn count_items(mut input: &[u8]) -> usize {
    let next = || {
        let mut decoder = Decoder::from(input);
        let string_len = match decoder.pull().ok()? {
            Header::Bytes(Some(length)) | Header::Text(Some(length)) => length,
            _ => 0,
        };
        input = input.get(decoder.offset()..)?.get(string_len..)?;
        Some(())
    };
    std::iter::from_fn(next).take(MAX_ITEMS + 1).count()
}

/// Words an error of `coset` about `what`.
pub(super) fn misshapen(what: &str) -> impl Fn(CoseError) -> Error {
    move |error| {
        let cause = match error {
            CoseError::UnexpectedItem(found, wanted) => {
                format!("a field is \"{found}\" where \"{wanted}\" belongs")
            }
            CoseError::DuplicateMapKey => "a label appears twice".into(),
            CoseError::UnregisteredIanaValue | CoseError::UnregisteredIanaNonPrivateValue => {
                "it has an unknown code for an algorithm, a type or a critical header".into()
            }
            _ => "a field has a value that is not allowed".into(),
        };
        Error::malformed(what, cause)
    }
}
