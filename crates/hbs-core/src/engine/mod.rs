//! The [`HashEngine`] trait, the software engines, and adapters for a chip's own hash unit.
//!
//! | You have | Use |
//! |---|---|
//! | Only a CPU, and SHA-256 sets | [`Sha256Engine`] |
//! | Only a CPU, and SHAKE256 sets | [`Shake256Engine`] |
//! | Only a CPU, and any set | [`SoftEngine`] |
//! | A hasher with the `digest` crate's traits | [`DigestEngine`] |
//! | A peripheral that works on one hash at a time | [`UnitEngine`] |
//! | A SHA-256 compression function | [`CompressionEngine`] |
//! | One engine for the image and another for the signature | [`SplitEngine`] |

mod adapters;
mod capped;
mod jobs;
pub mod ladder;
mod sha256;
mod shake256;
mod soft;

use core::ops::Range;

pub use adapters::{
    AdapterError, CompressionEngine, CompressionStream, DigestEngine, DigestStream, HashUnit,
    SplitEngine, SplitError, SplitStream, UnitEngine, UnitStream,
};
pub use capped::{Capped, Rung};
pub use jobs::{Chains, Joins, Node, Preamble, Proof, Span, Subtree, Tree, Tweak};
#[doc(hidden)]
pub use sha256::rounds as sha256_rounds;
pub use sha256::{Compact, Compression, Fast, Portable, Sha256Engine, Sha256Stream};
pub use shake256::{Shake256Engine, Shake256Stream};
pub use soft::{SoftEngine, SoftStream};

#[doc(hidden)]
pub use crate::verify::RootJob;
use crate::{HashFn, Policy, Source, TreeParams, VerifyError};

/// Does the hashing for signers and verifiers.
///
/// Only plain hashing is required: `serves`, `begin`, `update` and `finish`. The other methods have
/// defaults built on it, in [`ladder`]. An engine overrides those that it can do faster: SIMD code
/// takes the batches of chains and leaves, and an accelerator takes whole trees. Each group of
/// methods is called a [`Rung`].
///
/// | Rung | Methods |
/// |---|---|
/// | [`Rung::Hash`] | `begin`, `update`, `update_from`, `finish`, `begin_image`, `finish_image` |
/// | [`Rung::Tweak`] | `begin_prf`, `tweak` |
/// | [`Rung::Chains`] | `chains`, `joins` |
/// | [`Rung::Leaves`] | `leaves` |
/// | [`Rung::Whole`] | `subtree`, `root`, `message_root` |
///
/// Callers ask [`serves`](Self::serves) first, and pass buffers of exactly the stated sizes. An
/// engine that fails returns an error; it never falls back to other hardware or to software.
pub trait HashEngine {
    /// Why the engine failed; [`Infallible`](core::convert::Infallible) for software.
    type Error;

    /// A hash in progress. Callers keep several open at once, call other methods between their
    /// updates, and may drop one unfinished. For hardware that cannot do that, use [`UnitEngine`].
    type Stream;

    /// Whether the defaults give `chains` a whole one-time key, `joins` a whole level of an L-tree
    /// and `leaves` many leaves at once, for about 11 KiB of stack. Otherwise they give one chain or
    /// leaf at a time, and each join to `tweak`.
    const BATCH: bool = false;

    /// Whether [`begin_image`](Self::begin_image) can ever start a hash. Otherwise a bootloader has
    /// no code to call it.
    const OVERLAPS_IMAGE: bool = false;

    /// Whether the engine can hash for such a tree.
    fn serves(&self, params: TreeParams) -> bool;

    /// Whether a signer may give this engine its seed. An engine outside the chip, where the wires
    /// can be probed, returns false unless its user has allowed it.
    fn takes_secrets(&self) -> bool {
        true
    }

    /// Tells the engine that a signer is about to use it, so any later call may carry the seed. An
    /// engine with hardware state wipes that state afterwards.
    fn expect_secrets(&mut self) {}

    /// Starts a hash.
    fn begin(&mut self, hash: HashFn) -> Result<Self::Stream, Self::Error>;

    /// Adds `bytes` to a hash.
    fn update(&mut self, stream: &mut Self::Stream, bytes: &[u8]) -> Result<(), Self::Error>;

    /// Lets the engine read the input of a hash itself, for hardware on which each `update` is
    /// costly. It adds the first bytes of `range` in `source` to the hash, reads each of them once,
    /// and returns their number. The caller gives it the rest through `update`. The default reads
    /// none.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn update_from(
        &mut self,
        stream: &mut Self::Stream,
        source: &mut impl Source,
        range: Range<usize>,
    ) -> Result<usize, VerifyError<Self::Error>> {
        let _ = (stream, source, range);
        Ok(0)
    }

    /// Ends a hash, and fills `out` with the start of its output. The stream is of no further use.
    fn finish(&mut self, stream: &mut Self::Stream, out: &mut [u8]) -> Result<(), Self::Error>;

    /// Starts the SHA-256 hash of a firmware image, on hardware that runs it while the other
    /// methods are called. `header` and `body` together are whole blocks of 64 bytes.
    ///
    /// If the engine cannot do that, it reads nothing and returns false, as the default does. After
    /// true, keep `body` in place and unchanged until [`finish_image`](Self::finish_image) returns.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_image(&mut self, header: &[u8; 32], body: &[u8]) -> Result<bool, Self::Error> {
        let _ = (header, body);
        Ok(false)
    }

    /// Waits for the hash that `begin_image` started, adds `rest` to it, and fills `digest`. Call it
    /// once for each hash that was started. The default has none, and leaves `digest` as it is.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn finish_image(&mut self, rest: &[u8], digest: &mut [u8; 32]) -> Result<(), Self::Error> {
        let _ = (rest, digest);
        Ok(())
    }

    /// Starts XMSS's `PRF(PUB_SEED, ·)`. With SHA-256 and `n` = 32 that is one whole block, whose
    /// midstate an engine can keep.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_prf<P: Policy>(&mut self, tree: &Tree<P>) -> Result<Self::Stream, Self::Error> {
        ladder::begin_prf(self, tree)
    }

    /// Hashes `data` for one place in the tree: `F` or `H` in RFC 8391, and `H(I ‖ … ‖ data)` in
    /// RFC 8554. The result replaces the first `n` bytes, and the rest may be overwritten.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tweak<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        tweak: Tweak,
        data: &mut [u8],
    ) -> Result<(), Self::Error> {
        ladder::tweak(self, tree, tweak, data)
    }

    /// Advances chains in place; `values` has `n` bytes for each span.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn chains<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        job: Chains,
        values: &mut [u8],
    ) -> Result<(), Self::Error> {
        ladder::chains(self, tree, job, values)
    }

    /// Joins pairs of nodes; `nodes` has `2n` bytes for each pair. The parents replace its first
    /// half, and the rest may be overwritten.
    fn joins<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        job: Joins,
        nodes: &mut [u8],
    ) -> Result<(), Self::Error> {
        ladder::joins(self, tree, job, nodes)
    }

    /// Computes leaf nodes from the tree's `n`-byte secret seed; `out` has `n` bytes for each.
    fn leaves(
        &mut self,
        tree: &Tree,
        seed: &[u8],
        leaves: &[u32],
        out: &mut [u8],
    ) -> Result<(), Self::Error> {
        ladder::leaves(self, tree, seed, leaves, out)
    }

    /// Builds a subtree, and reports each of its nodes from `job.lowest` up to its root exactly
    /// once, in any order.
    fn subtree(
        &mut self,
        tree: &Tree,
        seed: &[u8],
        job: Subtree,
        report: &mut dyn FnMut(Node),
    ) -> Result<(), Self::Error> {
        ladder::subtree(self, tree, seed, job, report)
    }

    /// Computes a root from a one-time signature and its authentication path. `value` holds the
    /// `n`-byte digest on entry and the root on return; the caller compares it. No byte of
    /// `signature` may be read twice.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        signature: &mut impl Source,
        proof: Proof,
        value: &mut [u8],
    ) -> Result<(), VerifyError<Self::Error>> {
        ladder::root(self, tree, signature, proof, value)
    }

    /// As [`root`](Self::root), from a message. On entry `value` holds the signature's randomizer.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn message_root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        signature: &mut impl Source,
        proof: Proof,
        (preamble, message): (Preamble, &[u8]),
        value: &mut [u8],
    ) -> Result<(), VerifyError<Self::Error>> {
        ladder::message_root(self, tree, signature, proof, (preamble, message), value)
    }
}

/// Implements plain hashing by forwarding it to another engine.
macro_rules! forward_hash_rung {
    ($self:ident => $inner:expr) => {
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn serves(&$self, params: TreeParams) -> bool {
            $inner.serves(params)
        }

        fn takes_secrets(&$self) -> bool {
            $inner.takes_secrets()
        }

        fn expect_secrets(&mut $self) {
            $inner.expect_secrets()
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn begin(&mut $self, hash: HashFn) -> Result<Self::Stream, Self::Error> {
            $inner.begin(hash)
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn update(&mut $self, stream: &mut Self::Stream, bytes: &[u8]) -> Result<(), Self::Error> {
            $inner.update(stream, bytes)
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn update_from(
            &mut $self,
            stream: &mut Self::Stream,
            source: &mut impl $crate::Source,
            range: core::ops::Range<usize>,
        ) -> Result<usize, $crate::VerifyError<Self::Error>> {
            $inner.update_from(stream, source, range)
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn finish(&mut $self, stream: &mut Self::Stream, out: &mut [u8]) -> Result<(), Self::Error> {
            $inner.finish(stream, out)
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn begin_image(&mut $self, header: &[u8; 32], body: &[u8]) -> Result<bool, Self::Error> {
            $inner.begin_image(header, body)
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn finish_image(&mut $self, rest: &[u8], digest: &mut [u8; 32]) -> Result<(), Self::Error> {
            $inner.finish_image(rest, digest)
        }
    };
}

/// Implements each optional method by `$inner` if `$uses` accepts its rung, and else by its default.
macro_rules! forward_upper_rungs {
    ($self:ident => $inner:expr, $uses:expr) => {
        forward_upper_rungs! { @each $self, $inner, $uses;
            Tweak: begin_prf<P>(tree: &Tree<P>) -> Self::Stream, Self::Error;
            Tweak: tweak<P>(tree: &Tree<P>, tweak: Tweak, data: &mut [u8]) -> (), Self::Error;
            Chains: chains<P>(tree: &Tree<P>, job: Chains, values: &mut [u8]) -> (), Self::Error;
            Chains: joins<P>(tree: &Tree<P>, job: Joins, nodes: &mut [u8]) -> (), Self::Error;
            Leaves: leaves<>(tree: &Tree, seed: &[u8], leaves: &[u32], out: &mut [u8])
                -> (), Self::Error;
            Whole: subtree<>(tree: &Tree, seed: &[u8], job: Subtree, report: &mut dyn FnMut(Node))
                -> (), Self::Error;
            Whole: root<P>(tree: &Tree<P>, signature: &mut impl Source, proof: Proof,
                value: &mut [u8]) -> (), VerifyError<Self::Error>;
            Whole: message_root<P>(tree: &Tree<P>, signature: &mut impl Source, proof: Proof,
                message: (Preamble, &[u8]), value: &mut [u8]) -> (), VerifyError<Self::Error>;
        }
    };
    (@each $self:ident, $inner:expr, $uses:expr; $(
        $rung:ident: $name:ident<$($policy:ident)?>($($argument:ident: $type:ty),*) -> $ok:ty, $error:ty;
    )*) => {$(
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn $name<$($policy: Policy)?>(&mut $self, $($argument: $type),*) -> Result<$ok, $error> {
            if $uses(Rung::$rung) {
                $inner.$name($($argument),*)
            } else {
                ladder::$name($self, $($argument),*)
            }
        }
    )*};
}

pub(crate) use forward_hash_rung;
use forward_upper_rungs;

impl<E: HashEngine + ?Sized> HashEngine for &mut E {
    type Error = E::Error;
    type Stream = E::Stream;
    const BATCH: bool = E::BATCH;
    const OVERLAPS_IMAGE: bool = E::OVERLAPS_IMAGE;

    forward_hash_rung!(self => (**self));
    forward_upper_rungs!(self => (**self), |_| true);
}
