//! The driver for the hbs accelerator: a [`HashEngine`](hbs_core::HashEngine) over any
//! [`Transport`], without `std` or a heap.
//!
//! ```
//! use hbs_core::{VerifyError, VerifyingKey};
//! use hbs_hal::{Accelerator, Error, Transport};
//!
//! fn check<T: Transport>(
//!     transport: T,
//!     key: &VerifyingKey,
//!     message: &[u8],
//!     signature: &[u8],
//! ) -> Result<(), VerifyError<Error<T::Error>>> {
//!     let mut accelerator = Accelerator::new(transport).map_err(VerifyError::Engine)?;
//!     key.verify(&mut accelerator, message, signature)
//! }
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `async` | `asynch`, the async driver, on embedded-hal-async |
//! | `uio` | `transport::uio`, for Linux; needs `std` |
//! | `probe` | `transport::probe`, through probe-rs; needs `std` |
//! | `defmt` | `defmt::Format` for the errors and the capabilities |

#![no_std]
#![warn(missing_debug_implementations)]

#[cfg(feature = "uio")]
extern crate std;

mod accelerator;
#[cfg(feature = "async")]
pub mod asynch;
mod command;
mod engine;
mod error;
mod hash;
mod image;
mod pending;
mod protocol;
pub mod regs;
mod signer;
pub mod transport;

pub use accelerator::Accelerator;
pub use digest;
pub use error::{Error, Lack};
pub use hash::Sha256;
pub use pending::Pending;
pub use protocol::{Capabilities, Stream};
pub use signer::{KeySource, OnChipSigner};
pub use transport::Transport;
