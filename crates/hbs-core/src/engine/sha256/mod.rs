//! A small engine for the SHA-256 sets, on an exchangeable compression function.

mod compact;
#[cfg(thumb2)]
mod fast;
pub mod rounds;
mod stream;

use core::convert::Infallible;
use core::marker::PhantomData;

pub use stream::Sha256Stream;

use super::{HashEngine, Tree, ladder};
use crate::bytes::copy;
use crate::layout::xmss;
use crate::{HashFn, Policy, TreeParams};

mod sealed {
    pub trait Sealed: Sized {
        /// Whether to spend instructions to save flash.
        const SMALL: bool = false;

        /// Whether chains run in [`fast`](super::fast).
        #[cfg(thumb2)]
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

/// The fewest instructions on a Cortex-M3 or later, in assembly; elsewhere it is [`Portable`].
#[derive(Clone, Copy, Debug)]
pub enum Fast {}

/// The least flash and stack: assembly on a Cortex-M3 or later, and a plain loop elsewhere.
#[derive(Clone, Copy, Debug)]
pub enum Compact {}

impl sealed::Sealed for Portable {}

#[cfg(not(thumb2))]
impl sealed::Sealed for Fast {}

#[cfg(thumb2)]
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

    #[inline(always)]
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
    /// The last XMSS `PUB_SEED`, if there was one, and the state after its PRF's first block.
    known: bool,
    id: [[u8; 4]; 8],
    midstate: [u32; 8],
    compression: PhantomData<C>,
}

impl<C> Sha256Engine<C> {
    /// A new engine.
    pub const fn new() -> Self {
        Self { known: false, id: [[0; 4]; 8], midstate: [0; 8], compression: PhantomData }
    }
}

impl<C: Compression> Sha256Engine<C> {
    /// The state after the first block of `PRF(PUB_SEED, ·)`, for `n` = 32.
    #[inline(always)]
    fn midstate<P: Policy>(&mut self, tree: &Tree<P>) -> &[u32; 8] {
        let mut words = self.id.iter().zip(tree.id().as_chunks().0);
        if !self.known || words.any(|(ours, theirs)| ours != theirs) {
            self.learn(tree);
        }
        &self.midstate
    }

    #[inline(never)]
    fn learn<P: Policy>(&mut self, tree: &Tree<P>) {
        let mut stream = Sha256Stream::new();
        let Ok(()) = xmss::prefix(self, &mut stream, tree, xmss::Domain::Prf, tree.id());
        copy(self.id.as_flattened_mut(), tree.id());
        (self.known, self.midstate) = (true, stream.state);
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

    #[inline(always)]
    fn serves(&self, params: TreeParams) -> bool {
        params.hash() == HashFn::Sha256
    }

    #[inline(always)]
    fn begin(&mut self, hash: HashFn) -> Result<Self::Stream, Infallible> {
        debug_assert!(hash == HashFn::Sha256);
        Ok(Sha256Stream::new())
    }

    #[inline(always)]
    fn update(&mut self, stream: &mut Self::Stream, bytes: &[u8]) -> Result<(), Infallible> {
        stream.update(bytes);
        Ok(())
    }

    #[inline(always)]
    fn finish(&mut self, stream: &mut Self::Stream, out: &mut [u8]) -> Result<(), Infallible> {
        stream.finish(out);
        Ok(())
    }

    #[inline(always)]
    fn begin_prf<P: Policy>(&mut self, tree: &Tree<P>) -> Result<Self::Stream, Infallible> {
        if tree.params().n() != 32 {
            return ladder::begin_prf(self, tree);
        }
        let mut stream = Sha256Stream::new();
        stream.resume(self.midstate(tree));
        Ok(stream)
    }

    #[cfg(thumb2)]
    #[inline(always)]
    fn chains<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        job: super::Chains,
        values: &mut [u8],
    ) -> Result<(), Infallible> {
        let (is_lms, n) = (tree.params().family() == crate::Family::Lms, tree.params().n());
        if !C::OWN_CHAINS || !(is_lms || n == 32) || tree.params().is_simple() {
            return ladder::chains(self, tree, job, values);
        }
        ladder::each_chain(self, tree, job, values, |engine, chain, span, value| {
            let at = (job.leaf, chain);
            match n {
                _ if span.from >= span.to => {}
                24 => fast::lms_chain::<6>(tree.id(), at, span, value),
                _ if is_lms => fast::lms_chain::<8>(tree.id(), at, span, value),
                _ => fast::xmss_chain(tree, engine.midstate(tree), at, span, value),
            }
            Ok(())
        })
    }
}
