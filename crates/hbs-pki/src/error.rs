//! Why a file was not read, a request not met, or a signature not accepted.

use std::fmt::Display;
use std::io;

use der::ErrorKind;

use crate::x509::Rule;

/// This crate's result.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Only `Chain` and `Rejected` are verdicts. Each text is one printable line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A certificate chain breaks a rule.
    #[error("{rule}: {detail}")]
    #[non_exhaustive]
    Chain {
        /// The rule.
        rule: Rule,
        /// Which certificate breaks it, and how.
        detail: String,
    },
    /// A signature is not authentic.
    #[error("{0}")]
    Rejected(String),
    /// The input does not follow its format.
    #[error("{0}")]
    Malformed(String),
    /// The input exceeds one of this crate's limits.
    #[error("{0}")]
    Limit(String),
    /// The input needs an algorithm or a feature that this crate, or the standard, lacks.
    #[error("{0}")]
    Unsupported(String),
    /// What was asked for would not be valid, so there is nothing to sign.
    #[error("{0}")]
    Request(String),
    /// The content could not be read to its end.
    #[error("cannot read the content")]
    Content(#[source] io::Error),
    /// The clock, the source of randomness, the hash engine or an encoder failed.
    #[error("{0}")]
    System(String),
}

impl Error {
    /// Whether the check ran, and its answer is no.
    pub fn is_verdict(&self) -> bool {
        matches!(self, Self::Chain { .. } | Self::Rejected(_))
    }

    pub(crate) fn malformed(what: &str, cause: impl Display) -> Self {
        Self::Malformed(format!("the {what} is malformed: {cause}; get it again from its source"))
    }

    /// Words a DER decoder's error about `what`.
    pub(crate) fn decoding(what: &str) -> impl Fn(der::Error) -> Self {
        move |error| {
            let cause = match error.kind() {
                ErrorKind::Incomplete { .. } => "it is cut short".into(),
                ErrorKind::TrailingData { .. } => "extra bytes follow its last field".into(),
                ErrorKind::NestingDepth => "it is nested more than 64 levels deep".into(),
                ErrorKind::DateTime => "a date is impossible, or before 1970".into(),
                ErrorKind::OidMalformed => "an object identifier is not valid".into(),
                ErrorKind::TagUnexpected { actual, .. } => {
                    format!("a field of the type {actual} stands where another belongs")
                }
                ErrorKind::Value { tag } | ErrorKind::Noncanonical { tag } => {
                    format!("a field of the type {tag} has a value that is not allowed")
                }
                _ => "the type or the length of a field is not valid".to_owned(),
            };
            Self::malformed(what, cause)
        }
    }

    pub(crate) fn encoding(error: impl Display) -> Self {
        Self::System(format!("cannot encode the result: {error}"))
    }

    /// A verdict on the inputs of a request is a reason not to sign.
    pub(crate) fn into_refusal(self, context: &str) -> Self {
        if self.is_verdict() { Self::Request(format!("{context}: {self}")) } else { self }
    }
}

impl From<hbs_keys::Error> for Error {
    fn from(error: hbs_keys::Error) -> Self {
        match error {
            hbs_keys::Error::Rejected(why) => Self::Rejected(why.to_string()),
            hbs_keys::Error::Message(cause) => Self::Content(cause),
            other => Self::System(other.to_string()),
        }
    }
}
