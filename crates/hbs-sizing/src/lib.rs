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
mod image;
mod link;
#[doc(hidden)]
pub mod paper;
mod question;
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
pub use hbs_emu::bench::MemoryTiming;
pub use link::Link;
pub use question::{Budget, Question};
use serde::Serialize;
pub use software::cortex_m4;
pub use timer::Timing;
pub use work::Work;
// For this repository's tools, which fit the models and check them.
#[doc(hidden)]
pub use {
    area::{AreaModel, Synthesis},
    software::{CORTEX_M4_IMAGE_BLOCK, cortex_m4_verification},
};

/// The highest clock at which any of our designs has closed timing, in hertz, on an ECP5.
#[doc(hidden)]
pub const FASTEST_CLOSED_HZ: u64 = 115_100_000;

/// The slowest memory that the driver's time limits allow for.
const MAX_CYCLES_PER_WORD: u32 = 256;
const MAX_CYCLES_PER_KIB: u32 = MAX_CYCLES_PER_WORD * 1024 / 4;
const MAX_LATENCY: u32 = 4096;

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
    #[error(
        "the area model for a {1} part has no design like `{0}`; size for another FPGA, and \
         synthesise the choice"
    )]
    NoArea(hbs_emu::Hardware, Fabric),
    /// The driver would give up on commands that read from this memory.
    #[error(
        "the driver would time out on this memory, which must deliver a word in \
         {MAX_CYCLES_PER_WORD} cycles, with a latency of at most {MAX_LATENCY}; choose a lower clock"
    )]
    SlowMemory,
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
