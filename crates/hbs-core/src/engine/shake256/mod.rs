//! A small engine for the SHAKE256 sets.

#[cfg(thumb2)]
mod sponge;
#[cfg(thumb2)]
mod thumb2;

#[cfg(not(thumb2))]
use sha2::digest::{ExtendableOutputReset, Update};
#[cfg(not(thumb2))]
use shake::Shake256;
#[cfg(thumb2)]
use sponge::Shake256;

use super::adapters::check_hash;
use super::{AdapterError, HashEngine};
use crate::{HashFn, TreeParams};

/// Serves the SHAKE256 sets and no others, which keeps a bootloader small.
///
/// On a Cortex-M3 or later its permutation is assembly; elsewhere it is the `shake` crate's. A
/// firmware image is hashed with SHA-256, so a bootloader pairs it with a second engine:
///
/// ```
/// use hbs_core::engine::{Fast, Sha256Engine, Shake256Engine, SplitEngine};
///
/// let engine = SplitEngine::new(Sha256Engine::<Fast>::new(), Shake256Engine::new());
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Shake256Engine;

impl Shake256Engine {
    /// A new engine.
    pub const fn new() -> Self {
        Self
    }
}

/// A hash in progress on a [`Shake256Engine`]. It is wiped when dropped.
#[derive(Clone, Default)]
pub struct Shake256Stream(Shake256);

impl Shake256Stream {
    #[inline(never)]
    pub(crate) fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    #[inline(never)]
    pub(crate) fn finish(&mut self, out: &mut [u8]) {
        #[cfg(thumb2)]
        self.0.finish(out);
        #[cfg(not(thumb2))]
        self.0.finalize_xof_reset_into(out);
    }
}

impl HashEngine for Shake256Engine {
    type Error = AdapterError;
    type Stream = Shake256Stream;

    #[inline(always)]
    fn serves(&self, params: TreeParams) -> bool {
        params.hash() == HashFn::Shake256
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin(&mut self, hash: HashFn) -> Result<Shake256Stream, AdapterError> {
        check_hash(hash, HashFn::Shake256)?;
        Ok(Shake256Stream::default())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn update(&mut self, stream: &mut Shake256Stream, bytes: &[u8]) -> Result<(), AdapterError> {
        stream.update(bytes);
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn finish(&mut self, stream: &mut Shake256Stream, out: &mut [u8]) -> Result<(), AdapterError> {
        stream.finish(out);
        Ok(())
    }
}
