//! A SHA-256 engine on a compression function that the user supplies.

use core::fmt;

use super::{AdapterError, check_hash};
use crate::engine::sha256::{Block, Compressor, PrfMidstate, StreamState};
use crate::engine::{Tree, ladder};
use crate::{HashEngine, HashFn, Policy, TreeParams};

/// A SHA-256 engine that needs only a compression function, such as a peripheral that loads and
/// stores its state, or a routine in ROM. The engine does the buffering and the padding.
///
/// The function gets the eight state words `H0` to `H7` and one or more blocks, and updates the
/// state (FIPS 180-4, 6.2.2). The blocks may have any alignment.
///
/// ```
/// use hbs_core::engine::CompressionEngine;
///
/// let engine = CompressionEngine::new(|state, blocks| {
///     sha2::block_api::compress256(state, blocks);
///     Ok::<(), core::convert::Infallible>(())
/// });
/// ```
#[derive(Clone)]
pub struct CompressionEngine<F> {
    compress: F,
    prf: PrfMidstate,
}

impl<F> CompressionEngine<F> {
    /// An engine on `compress`.
    pub const fn new<E>(compress: F) -> Self
    where
        F: FnMut(&mut [u32; 8], &[[u8; 64]]) -> Result<(), E>,
    {
        Self { compress, prf: PrfMidstate::new() }
    }
}

impl<F> fmt::Debug for CompressionEngine<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompressionEngine").finish_non_exhaustive()
    }
}

/// A hash in progress on a [`CompressionEngine`]. It is wiped when dropped.
pub struct CompressionStream(StreamState);

impl Drop for CompressionStream {
    fn drop(&mut self) {
        self.0.wipe();
    }
}

/// Calls the user's function until it fails, and keeps that first error.
struct UntilError<'a, F, E> {
    compress: &'a mut F,
    outcome: Result<(), E>,
}

impl<F, E> Compressor for UntilError<'_, F, E>
where
    F: FnMut(&mut [u32; 8], &[[u8; 64]]) -> Result<(), E>,
{
    const SMALL: bool = false;

    fn compress(&mut self, state: &mut [u32; 8], block: &mut Block) {
        self.compress_all(state, core::slice::from_ref(block.bytes()));
    }

    fn compress_all(&mut self, state: &mut [u32; 8], blocks: &[[u8; 64]]) {
        if self.outcome.is_ok() {
            self.outcome = (self.compress)(state, blocks);
        }
    }
}

impl<F, E> HashEngine for CompressionEngine<F>
where
    F: FnMut(&mut [u32; 8], &[[u8; 64]]) -> Result<(), E>,
{
    type Error = AdapterError<E>;
    type Stream = CompressionStream;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn serves(&self, params: TreeParams) -> bool {
        params.hash() == HashFn::Sha256
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin(&mut self, hash: HashFn) -> Result<CompressionStream, Self::Error> {
        check_hash(hash, HashFn::Sha256)?;
        Ok(CompressionStream(StreamState::new()))
    }

    fn update(&mut self, stream: &mut CompressionStream, bytes: &[u8]) -> Result<(), Self::Error> {
        let mut compressor = UntilError { compress: &mut self.compress, outcome: Ok(()) };
        stream.0.update(&mut compressor, bytes);
        compressor.outcome.map_err(AdapterError::Unit)
    }

    fn finish(
        &mut self,
        stream: &mut CompressionStream,
        out: &mut [u8],
    ) -> Result<(), Self::Error> {
        let mut compressor = UntilError { compress: &mut self.compress, outcome: Ok(()) };
        stream.0.finish(&mut compressor, out);
        compressor.outcome.map_err(AdapterError::Unit)
    }

    fn begin_prf<P: Policy>(&mut self, tree: &Tree<P>) -> Result<CompressionStream, Self::Error> {
        if !PrfMidstate::exists(tree.params()) {
            return ladder::begin_prf(self, tree);
        }
        if !self.prf.is_for(tree.id()) {
            let stream = ladder::begin_prf(self, tree)?;
            self.prf.set(tree.id(), &stream.0);
        }
        let mut stream = StreamState::new();
        stream.resume(self.prf.state());
        Ok(CompressionStream(stream))
    }
}
