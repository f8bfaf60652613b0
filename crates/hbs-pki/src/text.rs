//! DER in and out of text files.

use der::pem::{self, LineEnding};
use hbs_keys::public::{self, DecodeError, MAX_LEN};

use crate::{Error, Result};

/// The first byte of a SEQUENCE, and so of every DER file that this crate reads.
pub(crate) const SEQUENCE: u8 = 0x30;

/// The binary blocks of a file: the PEM blocks with one of `labels`, or all of a file that is
/// binary, Base64 or hex.
pub(crate) fn blocks(input: &[u8], labels: &[&str], what: &str) -> Result<Vec<Vec<u8>>> {
    if input.len() > MAX_LEN {
        return Err(Error::Limit(format!("it is larger than 4 MiB, the limit for a {what} file")));
    }
    match public::unwrap_text(input, labels) {
        Ok(blocks) => Ok(blocks.unwrap_or_else(|| vec![input.to_vec()])),
        Err(DecodeError::Text(cause)) => Err(Error::malformed(what, cause)),
        Err(other) => Err(Error::malformed(what, other)),
    }
}

/// The DER of a file that holds exactly one `what`.
pub(crate) fn single(input: &[u8], labels: &[&str], what: &str) -> Result<Vec<u8>> {
    let mut blocks = blocks(input, labels, what)?;
    if blocks.len() > 1 {
        return Err(Error::Malformed(format!(
            "it holds {} PEM blocks; put the {what} that you mean in a file of its own",
            blocks.len()
        )));
    }
    blocks.pop().filter(|der| der.first() == Some(&SEQUENCE)).ok_or_else(|| absent(what))
}

pub(crate) fn absent(what: &str) -> Error {
    Error::Malformed(format!("it holds no {what}, as PEM or as DER"))
}

/// Says what `input` is, if it is an intact file of another kind than `what`. Else gives `error`.
pub(crate) fn or_other_kind(error: Error, input: &[u8], what: &str) -> Error {
    match public::readings(input, None) {
        Err(DecodeError::OtherKind(kind)) if !kind.ends_with(what) => {
            Error::Malformed(format!("it is {kind}, not a {what}"))
        }
        _ => error,
    }
}

/// PEM (RFC 7468).
pub(crate) fn to_pem(label: &str, der: &[u8]) -> String {
    pem::encode_string(label, LineEnding::LF, der).expect("the label is valid, and the DER short")
}
