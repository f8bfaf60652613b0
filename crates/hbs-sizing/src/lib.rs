//! Chooses a configuration of the hbs accelerator from deadlines and an area budget.
//!
//! Fill in a [`Question`], and call [`answer`](Question::answer). That needs no synthesis tool:
//! cycles come from the real driver on the emulator, and area from a model that is fitted to
//! synthesis runs. The command `hbs size` is built on this crate.
//!
//! ```
//! use hbs_sizing::{Operation, Question};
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
mod fabric;
mod fpga;
mod link;
#[doc(hidden)]
pub mod paper;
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
pub use area::Area;
pub use fabric::Fabric;
pub use fpga::Fpga;
use hbs_core::{SignError, VerifyError};
pub use link::Link;
use serde::Serialize;
pub use software::cortex_m4;
pub use sweep::{Budget, Question};
pub use timer::Timing;
pub use work::Work;
// For this repository's tools, which fit the models and check them.
#[doc(hidden)]
pub use {
    area::{AreaModel, Synthesis},
    software::cortex_m4_verification,
};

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
    Config(#[from] hbs_emu::ConfigError),
    /// No hash core computes the set's hash.
    #[error("no hash core serves {0}; choose a set that `hbs params` lists as SP 800-208 approved")]
    Unserved(hbs_core::Params),
    /// The area model was fitted to no run like this hardware.
    #[error("the area model has no run like `{0}`; add one, and run `cargo xtask area --refit`")]
    NoArea(hbs_emu::Hardware),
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
