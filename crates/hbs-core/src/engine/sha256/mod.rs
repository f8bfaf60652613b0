//! A small engine for the SHA-256 sets, on an exchangeable compression function.

mod compact;
#[cfg(sha256_assembly)]
mod fast;
mod midstate;
pub mod rounds;
#[cfg(rv32)]
mod rv32;
mod stream;

use core::convert::Infallible;
use core::marker::PhantomData;

pub(super) use midstate::PrfMidstate;
pub use stream::Sha256Stream;
pub(super) use stream::{Block, Compressor, StreamState};

use super::ladder::{self, xmss};
use super::{HashEngine, Tree};
use crate::{HashFn, Policy, TreeParams};

mod sealed {
    pub trait Sealed: Sized {
        /// Whether to spend instructions to save flash.
        const SMALL: bool = false;

        /// Whether chains run in [`fast`](super::fast).
        #[cfg(sha256_assembly)]
        const OWN_CHAINS: bool = false;

        /// May overwrite `block`.
        fn compress(state: &mut [u32; 8], block: &mut super::stream::Block) {
            sha2::block_api::compress256(state, core::slice::from_ref(&block.0));
        }

        fn compress_all(state: &mut [u32; 8], blocks: &[[u8; 64]]) {
            sha2::block_api::compress256(state, blocks);
        }
    }
}

/// A SHA-256 compression function: [`Portable`], [`Fast`] or [`Compact`].
pub trait Compression: sealed::Sealed {}

/// The `sha2` crate's compression, which uses a host's SHA instructions.
#[derive(Clone, Copy, Debug)]
pub enum Portable {}

/// The fewest instructions: assembly on a Cortex-M3 or later and on RV32, and [`Portable`] elsewhere.
///
/// On RV32 it uses the extensions Zbb, Zbkb and Zknh if the build enables them, as does [`Compact`].
#[derive(Clone, Copy, Debug)]
pub enum Fast {}

/// The least flash and stack: assembly on a Cortex-M3 or later and on RV32, and a plain loop elsewhere.
#[derive(Clone, Copy, Debug)]
pub enum Compact {}

impl sealed::Sealed for Portable {}

#[cfg(not(sha256_assembly))]
impl sealed::Sealed for Fast {}

#[cfg(sha256_assembly)]
impl sealed::Sealed for Fast {
    const OWN_CHAINS: bool = true;

    fn compress(state: &mut [u32; 8], block: &mut stream::Block) {
        fast::compress_all(state, core::slice::from_ref(&block.0));
    }

    fn compress_all(state: &mut [u32; 8], blocks: &[[u8; 64]]) {
        fast::compress_all(state, blocks);
    }
}

impl sealed::Sealed for Compact {
    const SMALL: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compress(state: &mut [u32; 8], block: &mut stream::Block) {
        compact::compress(state, block);
    }
}

impl Compression for Portable {}
impl Compression for Fast {}
impl Compression for Compact {}

/// Serves the SHA-256 sets and no others, which keeps a bootloader small.
///
/// Its streams are SHA-256 whatever [`HashEngine::begin`] is asked for; signers and verifiers check
/// [`HashEngine::serves`] first.
#[derive(Clone, Debug)]
pub struct Sha256Engine<C = Portable> {
    prf: PrfMidstate,
    compression: PhantomData<C>,
}

impl<C> Sha256Engine<C> {
    /// A new engine.
    pub const fn new() -> Self {
        Self { prf: PrfMidstate::new(), compression: PhantomData }
    }
}

impl<C: Compression> Sha256Engine<C> {
    /// The state after the first block of `PRF(PUB_SEED, ·)`, for `n` = 32.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn midstate<P: Policy>(&mut self, tree: &Tree<P>) -> &[u32; 8] {
        if !self.prf.is_for(tree.id()) {
            self.compute_midstate(tree);
        }
        self.prf.state()
    }

    #[inline(never)]
    fn compute_midstate<P: Policy>(&mut self, tree: &Tree<P>) {
        let mut stream = Sha256Stream::new();
        let Ok(()) = xmss::prefix(self, &mut stream, tree, xmss::Domain::Prf, tree.id());
        self.prf.set(tree.id(), &stream.inner);
    }
}

impl<C> Default for Sha256Engine<C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C: Compression> HashEngine for Sha256Engine<C> {
    type Error = Infallible;
    type Stream = Sha256Stream<C>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn serves(&self, params: TreeParams) -> bool {
        params.hash() == HashFn::Sha256
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin(&mut self, hash: HashFn) -> Result<Self::Stream, Infallible> {
        debug_assert!(hash == HashFn::Sha256);
        Ok(Sha256Stream::new())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn update(&mut self, stream: &mut Self::Stream, bytes: &[u8]) -> Result<(), Infallible> {
        stream.update(bytes);
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn finish(&mut self, stream: &mut Self::Stream, out: &mut [u8]) -> Result<(), Infallible> {
        stream.finish(out);
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_prf<P: Policy>(&mut self, tree: &Tree<P>) -> Result<Self::Stream, Infallible> {
        if !PrfMidstate::exists(tree.params()) {
            return ladder::begin_prf(self, tree);
        }
        let mut stream = Sha256Stream::new();
        stream.inner.resume(self.midstate(tree));
        Ok(stream)
    }

    #[cfg(sha256_assembly)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn chains<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        job: super::Chains,
        values: &mut [u8],
    ) -> Result<(), Infallible> {
        use crate::Family;

        let params = tree.params();
        let has_kernel = params.family() == Family::Lms || PrfMidstate::exists(params);
        if !C::OWN_CHAINS || !has_kernel || params.is_simple() {
            return ladder::chains(self, tree, job, values);
        }
        ladder::each_chain(self, tree, job, values, |engine, chain, span, value| {
            // Captured parameters would not be constants where this closure is not inlined, and a
            // pinned verifier would then link all three kernels.
            let params = tree.params();
            match params.family() {
                _ if span.from >= span.to => {}
                Family::Lms if params.n() == 24 => {
                    fast::lms_chain::<6>(tree.id(), job.leaf, chain, span, value)
                }
                Family::Lms => fast::lms_chain::<8>(tree.id(), job.leaf, chain, span, value),
                Family::Xmss => {
                    fast::xmss_chain(tree, engine.midstate(tree), job.leaf, chain, span, value)
                }
            }
            Ok(())
        })
    }
}
