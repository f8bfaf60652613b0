//! From deadlines and a budget to a configuration, without synthesis.
//!
//! This module serves `hbs size` and `hbs params`, and may change in any release.
//!
//! Cycles come from the emulator in its timing-only mode, through the real driver. Area comes from
//! a model that is fitted to synthesis runs.
//!
//! ```
//! use hbs_emu::sizing::{Operation, Question};
//!
//! let mut question = Question::new("10/4".parse()?);
//! question.deadlines.insert(Operation::Verify, 30_000);
//! question.max_cores = 4;
//! let answer = question.answer(&|| ())?;
//! let best = answer.best().expect("four cores are enough");
//! assert!(best.hardware.verify_only && best.worst[&Operation::Verify].cycles <= 30_000);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answer;
mod area;
mod digests;
mod fpga;
mod link;
mod software;
mod sweep;
#[cfg(test)]
mod tests;
mod timer;
mod work;
mod worst;

use std::convert::Infallible;
use std::fmt;

pub use answer::{Answer, Candidate, Limit};
pub use area::{Area, AreaModel, Synthesis};
pub(crate) use digests::slowest_verification;
pub use fpga::Fpga;
use hbs_core::{SignError, VerifyError};
pub use link::Link;
use serde::Serialize;
pub use software::{cortex_m4, cortex_m4_verification};
pub use sweep::{Budget, Question};
pub use timer::Timing;
pub use work::Work;

type DriverError = hbs_hal::Error<Infallible>;
type Outcome<T> = Result<T, SizingError>;

/// What a key is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    /// One verification.
    Verify,
    /// One signature, with its BDS update and without the self-check.
    Sign,
    /// Key generation.
    Keygen,
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Verify => "verify",
            Self::Sign => "sign",
            Self::Keygen => "keygen",
        })
    }
}

/// Why a question has no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SizingError {
    /// The hardware cannot be built.
    #[error(transparent)]
    Config(#[from] crate::ConfigError),
    /// No hash core computes the set's hash.
    #[error("no hash core serves {0}; choose a set that `hbs params` lists as SP 800-208 approved")]
    Unserved(hbs_core::Params),
    /// The area model was fitted to no run like this hardware.
    #[error("the area model has no run like `{0}`; add one, and run `cargo xtask area --refit`")]
    NoArea(crate::Hardware),
    /// The driver failed.
    #[error(transparent)]
    Driver(#[from] DriverError),
    /// The driver failed in key generation or signing.
    #[error(transparent)]
    Sign(#[from] SignError<DriverError, Infallible>),
    /// The driver failed in verification.
    #[error(transparent)]
    Verify(#[from] VerifyError<DriverError>),
}
