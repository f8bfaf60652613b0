//! Computes a leaf node: runs the chains of a one-time key to their ends, and compresses the ends.
//!
//! Key generation starts the chains from the seed (RFC 8554, algorithm 1; RFC 8391, algorithm 4),
//! and verification from a signature (RFC 8554, algorithm 4b; RFC 8391, algorithm 6).

use super::{MAX_CHAIN_BYTES, MAX_CHAINS, lms, xmss};
use crate::bytes::{copy, copy_down, part, part_mut};
use crate::digits::Digits;
use crate::engine::{Chains, HashEngine, Joins, Span, Tree, Tweak};
use crate::params::{MAX_N, NARROW_N};
use crate::policy::Pinned;
use crate::{Family, Policy, Source, TreeParams, VerifyError};

/// The most nodes on an L-tree's stack: those that wait for a sibling, and the newest.
const L_TREE_DEPTH: usize = 8;

/// In place of a buffer size: hash each LMS chain end as soon as it is known. That needs no buffer,
/// but the leaf's hash stays open while the chains run, so the engine must hold two hashes at once.
pub(super) const STREAMED: usize = 0;

/// Where a leaf's chains start. `F` is the engine's error.
pub(super) trait Starts<F> {
    type Error;

    fn engine_error(error: F) -> Self::Error;

    fn seed(&self) -> Option<&[u8]>;

    /// Fills in the spans and starting values of the chains from `first` on.
    fn load(
        &mut self,
        params: TreeParams,
        digest: &[u8],
        first: usize,
        spans: &mut [Span],
        values: &mut [u8],
    ) -> Result<(), Self::Error>;
}

/// The chains start at the secrets that this seed gives.
pub(super) struct FromSeed<'a>(pub(super) &'a [u8]);

impl<F> Starts<F> for FromSeed<'_> {
    type Error = F;

    fn engine_error(error: F) -> F {
        error
    }

    fn seed(&self) -> Option<&[u8]> {
        Some(self.0)
    }

    fn load(
        &mut self,
        params: TreeParams,
        _: &[u8],
        _: usize,
        spans: &mut [Span],
        _: &mut [u8],
    ) -> Result<(), F> {
        spans.fill(Span { from: 0, to: params.steps() });
        Ok(())
    }
}

/// The chains start at the values that a one-time signature reveals.
pub(super) struct FromSignature<'a, S> {
    signature: &'a mut S,
    chains_at: usize,
    digits: Digits,
}

impl<'a, S> FromSignature<'a, S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(signature: &'a mut S, chains_at: usize) -> Self {
        Self { signature, chains_at, digits: Digits::default() }
    }
}

impl<F, S: Source> Starts<F> for FromSignature<'_, S> {
    type Error = VerifyError<F>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn engine_error(error: F) -> VerifyError<F> {
        VerifyError::Engine(error)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn seed(&self) -> Option<&[u8]> {
        None
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn load(
        &mut self,
        params: TreeParams,
        digest: &[u8],
        first: usize,
        spans: &mut [Span],
        values: &mut [u8],
    ) -> Result<(), VerifyError<F>> {
        for (at, span) in spans.iter_mut().enumerate() {
            *span = Span { from: self.digits.next(params, digest, first + at), to: params.steps() };
        }
        Ok(self.signature.read(self.chains_at + first * params.n(), values)?)
    }
}

/// Writes the leaf node to `value`. When verifying, `value` holds the signed digest on entry.
///
/// `ENDS` is the size of a buffer for all of an LMS leaf's chain ends, or [`STREAMED`]. The other
/// buffers are as small as the engine and the policy allow.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn leaf_node<E, P, S, const ENDS: usize>(
    engine: &mut E,
    tree: &Tree<P>,
    leaf: u32,
    starts: &mut S,
    value: &mut [u8],
) -> Result<(), S::Error>
where
    E: HashEngine + ?Sized,
    P: Policy,
    S: Starts<E::Error>,
{
    if const { E::BATCH } {
        Buffers::<MAX_N, MAX_CHAINS, MAX_CHAIN_BYTES, ENDS>::leaf_node(
            engine, tree, leaf, starts, value,
        )
    } else if const { P::NARROW } {
        Buffers::<NARROW_N, 1, NARROW_N, ENDS>::leaf_node(engine, tree, leaf, starts, value)
    } else {
        Buffers::<MAX_N, 1, MAX_N, ENDS>::leaf_node(engine, tree, leaf, starts, value)
    }
}

/// Buffer sizes: nodes of `N` bytes, and `CHAINS` chains at a time in `BYTES` bytes.
struct Buffers<const N: usize, const CHAINS: usize, const BYTES: usize, const ENDS: usize>;

impl<const N: usize, const CHAINS: usize, const BYTES: usize, const ENDS: usize>
    Buffers<N, CHAINS, BYTES, ENDS>
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn leaf_node<E: HashEngine + ?Sized, P: Policy, S: Starts<E::Error>>(
        engine: &mut E,
        tree: &Tree<P>,
        leaf: u32,
        starts: &mut S,
        value: &mut [u8],
    ) -> Result<(), S::Error> {
        let params = tree.params();
        let n = params.n();
        let family = params.family();
        if const { E::BATCH } && family == Family::Xmss && !params.is_simple() {
            let mut node = [0; N];
            Self::chain_ends(engine, tree, leaf, starts, value, |engine, _, ends| {
                l_tree(params, leaf, ends, |job, nodes| engine.joins(tree, job, nodes))?;
                copy(&mut node, ends);
                Ok(())
            })?;
            copy(value, &node);
            return Ok(());
        } else if family == Family::Xmss && !params.is_simple() {
            let mut stack = [[0; N]; L_TREE_DEPTH];
            let stack = stack.as_flattened_mut();
            let mut top = 0;
            Self::chain_ends(engine, tree, leaf, starts, value, |engine, first, ends| {
                for at in 0..CHAINS.min(tree.params().chains() - first) {
                    copy(part_mut(stack, top, n), part(ends, at * n, n));
                    top = l_tree_step(engine, tree, leaf, first + at, stack, top)? + n;
                }
                Ok(())
            })?;
            copy(value, stack);
            return Ok(());
        }

        // LMS, and XMSS's simple variant, take all ends in one hash.
        let mut buffer = [0; ENDS];
        if const { ENDS != STREAMED } {
            Self::chain_ends(engine, tree, leaf, starts, value, |_, first, ends| {
                copy(part_mut(&mut buffer, first * n, ends.len()), ends);
                Ok(())
            })?;
        }
        let mut stream = engine.begin(params.hash()).map_err(S::engine_error)?;
        match family {
            Family::Lms => lms::Prefix::new(leaf, lms::D_PBLC).add(engine, &mut stream, tree),
            Family::Xmss => xmss::seed_and_address(engine, &mut stream, tree, Tweak::Leaf { leaf }),
        }
        .map_err(S::engine_error)?;
        if const { ENDS == STREAMED } {
            Self::chain_ends(engine, tree, leaf, starts, value, |engine, _, ends| {
                engine.update(&mut stream, ends)
            })?;
        } else {
            let ends = part(&buffer, 0, params.chains() * n);
            engine.update(&mut stream, ends).map_err(S::engine_error)?;
        }
        engine.finish(&mut stream, value).map_err(S::engine_error)?;
        match family {
            Family::Lms => engine.tweak(tree, Tweak::Leaf { leaf }, value).map_err(S::engine_error),
            Family::Xmss => Ok(()),
        }
    }

    /// Runs the chains, and calls `absorb` with each batch's first chain number and its ends.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn chain_ends<E: HashEngine + ?Sized, P: Policy, S: Starts<E::Error>>(
        engine: &mut E,
        tree: &Tree<P>,
        leaf: u32,
        starts: &mut S,
        digest: &[u8],
        mut absorb: impl FnMut(&mut E, usize, &mut [u8]) -> Result<(), E::Error>,
    ) -> Result<(), S::Error> {
        let params = tree.params();
        let mut spans = [Span::default(); CHAINS];
        let mut values = [0; BYTES];
        let count = if CHAINS == 1 { 1 } else { params.chains().min(CHAINS) };
        let spans = part_mut(&mut spans, 0, count);
        let values = part_mut(&mut values, 0, count * params.n());
        let mut first = 0;
        while first < params.chains() {
            starts.load(params, digest, first, spans, values)?;
            let job = Chains { leaf, first: first as u16, spans, seed: starts.seed() };
            if let Err(error) = engine.chains(tree, job, values) {
                // An engine that stops midway leaves secret chain values behind.
                if job.seed.is_some() {
                    zeroize::Zeroize::zeroize(values);
                }
                return Err(S::engine_error(error));
            }
            absorb(engine, first, values).map_err(S::engine_error)?;
            first += count;
        }
        Ok(())
    }
}

/// Compresses all `ends` of an XMSS leaf's chains into the first (RFC 8391, algorithm 8). `join`
/// gets one level at a time, and does the work of [`HashEngine::joins`].
#[doc(hidden)]
pub fn l_tree<F>(
    params: TreeParams,
    leaf: u32,
    ends: &mut [u8],
    mut join: impl FnMut(Joins, &mut [u8]) -> Result<(), F>,
) -> Result<(), F> {
    let n = params.n();
    let mut count = params.chains();
    let mut height = 0;
    while count > 1 {
        let pairs = count / 2;
        let joined = 2 * pairs * n;
        join(Joins::in_l_tree(leaf, height, 0), part_mut(ends, 0, joined))?;
        if count % 2 == 1 {
            copy_down(ends, joined, pairs * n, n);
        }
        count -= pairs;
        height += 1;
    }
    Ok(())
}

/// Adds the end of `chain`, which lies at `top` of the stack, to the L-tree (RFC 8391, algorithm 8).
///
/// Joins it with each left sibling on the stack. The last chain also rises through the heights at
/// which it has no sibling. Returns the offset of the result.
#[cfg_attr(not(debug_assertions), inline(always))]
fn l_tree_step<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    leaf: u32,
    chain: usize,
    stack: &mut [u8],
    mut top: usize,
) -> Result<usize, E::Error> {
    let n = tree.params().n();
    let is_last = chain + 1 == tree.params().chains();
    let mut position = chain as u32;
    let mut height = 0;
    while position & 1 == 1 || (is_last && position != 0) {
        if position & 1 == 1 {
            top -= n;
            let join = Tweak::LTree { leaf, height, position: position >> 1 };
            engine.tweak(tree, join, part_mut(stack, top, 2 * n))?;
        }
        position >>= 1;
        height += 1;
    }
    Ok(top)
}
