//! Errors in the command line.

use std::error::Error as _;
use std::num::{IntErrorKind, ParseIntError};

use clap::error::{ContextKind, Error, ErrorKind};

/// Says what a numeric option expects, where clap would quote the standard library's error.
pub fn in_plain_words(error: Error) -> Error {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<ParseIntError>());
    let value = error.get(ContextKind::InvalidValue);
    let option = error.get(ContextKind::InvalidArg);
    let (Some(cause), Some(value), Some(option)) = (cause, value, option) else { return error };
    let problem = match cause.kind() {
        IntErrorKind::PosOverflow => "the number is too large",
        IntErrorKind::Zero => "expected a number above 0",
        _ => "expected a whole number in decimal digits, such as 4",
    };
    let message = format!("invalid value '{value}' for '{option}': {problem}\n");
    Error::raw(ErrorKind::ValueValidation, message)
}
