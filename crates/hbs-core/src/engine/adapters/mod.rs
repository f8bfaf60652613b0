//! Engines built on hashing that the user already has: a library, a peripheral or a routine in ROM.

mod compression;
mod digest;
mod split;
mod unit;

use core::convert::Infallible;

pub use compression::{CompressionEngine, CompressionStream};
pub use digest::{DigestEngine, DigestStream};
pub use split::{SplitEngine, SplitError, SplitStream};
pub use unit::{HashUnit, UnitEngine, UnitStream};

use crate::HashFn;

/// Why an engine with one hash function failed: a [`DigestEngine`], a [`UnitEngine`], a
/// [`CompressionEngine`] or a [`Shake256Engine`](super::Shake256Engine).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum AdapterError<E = Infallible> {
    /// The caller asked for another hash function than the engine's.
    #[error("this engine has another hash function; add a second engine with SplitEngine")]
    WrongHash,
    /// The caller went on with a hash after finishing it, or after starting another on a unit with
    /// one context.
    #[error("the hash is no longer open; on a unit with one context, finish one hash at a time")]
    Interleaved,
    /// The user's hash unit or compression function failed.
    #[error("the hash unit failed: {0}")]
    Unit(E),
}

/// Fails unless the hash that a caller wants is the one that the engine has.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn check_hash<E>(wanted: HashFn, own: HashFn) -> Result<(), AdapterError<E>> {
    if wanted == own { Ok(()) } else { Err(AdapterError::WrongHash) }
}
