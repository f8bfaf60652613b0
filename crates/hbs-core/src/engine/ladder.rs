//! The default of each [`HashEngine`] rung, written on the rungs below it. An engine that takes a
//! rung for some sets only calls these for the others.

use super::{Chains, HashEngine, Node, Preamble, Proof, Span, Subtree, Tree, Tweak};
use crate::bytes::{copy, part, part_mut};
use crate::digits::Digits;
use crate::layout::{lms, xmss};
use crate::params::MAX_N;
use crate::policy::Pinned;
use crate::{Family, Policy, Source, TreeParams, VerifyError};

/// The most chains in a one-time key.
pub const MAX_CHAINS: usize = 265;
/// The most bytes in a one-time key's chain values.
const MAX_CHAIN_BYTES: usize = MAX_CHAINS * 32;
/// The most nodes that wait for a sibling in a tree, and in an L-tree, with the newest one.
const TREE_DEPTH: usize = 26;
const L_TREE_DEPTH: usize = 8;
/// `subtree` gives a batching engine this many leaves at once.
const LEAF_BATCH: usize = 32;

/// The digits that a one-time key signs for an `n`-byte digest, checksum included: the step at
/// which each chain's value is revealed.
pub fn digits(params: TreeParams, digest: &[u8]) -> impl Iterator<Item = u8> {
    let mut digits = Digits::default();
    (0..params.chains()).map(move |chain| digits.next(params, digest, chain))
}

/// Adds all that the message hash takes before the message to a new stream.
#[inline(always)]
pub fn preamble<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    stream: &mut E::Stream,
    tree: &Tree<P>,
    preamble: Preamble,
    randomizer: &[u8],
) -> Result<(), E::Error> {
    match tree.params().family() {
        Family::Lms => {
            lms::prefix(engine, stream, tree, (preamble.index as u32, lms::MESSAGE, None))?;
            engine.update(stream, randomizer)
        }
        Family::Xmss => xmss::preamble(engine, stream, tree, preamble, randomizer),
    }
}

/// The default of [`HashEngine::begin_prf`].
#[inline(always)]
pub fn begin_prf<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
) -> Result<E::Stream, E::Error> {
    let mut stream = engine.begin(tree.params().hash())?;
    xmss::prefix(engine, &mut stream, tree, xmss::Domain::Prf, tree.id())?;
    Ok(stream)
}

/// The default of [`HashEngine::tweak`].
#[inline(always)]
pub fn tweak<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    tweak: Tweak,
    data: &mut [u8],
) -> Result<(), E::Error> {
    match tree.params().family() {
        Family::Lms => lms::tweak(engine, tree, tweak, data),
        Family::Xmss => xmss::tweak(engine, tree, tweak, data),
    }
}

/// The default of [`HashEngine::chains`].
#[inline(always)]
pub fn chains<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    job: Chains,
    values: &mut [u8],
) -> Result<(), E::Error> {
    each_chain(engine, tree, job, values, |engine, chain, span, value| {
        for step in span.from..span.to {
            engine.tweak(tree, Tweak::Step { leaf: job.leaf, chain, step }, value)?;
        }
        Ok(())
    })
}

/// Hands `advance` the chains of `job` one by one, each at its start.
#[inline(always)]
pub(crate) fn each_chain<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    job: Chains,
    values: &mut [u8],
    mut advance: impl FnMut(&mut E, u16, Span, &mut [u8]) -> Result<(), E::Error>,
) -> Result<(), E::Error> {
    let (n, leaf) = (tree.params().n(), job.leaf);
    for (at, &span) in job.spans.iter().enumerate() {
        let (chain, value) = (job.first + at as u16, part_mut(values, at * n, n));
        if let Some(seed) = job.seed {
            copy(value, seed);
            engine.tweak(tree, Tweak::Secret { leaf, chain }, value)?;
        }
        advance(engine, chain, span, value)?;
    }
    Ok(())
}

/// The default of [`HashEngine::leaves`].
pub fn leaves<E: HashEngine + ?Sized>(
    engine: &mut E,
    tree: &Tree,
    seed: &[u8],
    leaves: &[u32],
    out: &mut [u8],
) -> Result<(), E::Error> {
    for (&leaf, node) in leaves.iter().zip(out.chunks_exact_mut(tree.params().n())) {
        leaf_node(engine, tree, leaf, &mut FromSeed(seed), node)?;
    }
    Ok(())
}

/// The default of [`HashEngine::subtree`]: treehash.
pub fn subtree<E: HashEngine + ?Sized>(
    engine: &mut E,
    tree: &Tree,
    seed: &[u8],
    job: Subtree,
    report: &mut dyn FnMut(Node),
) -> Result<(), E::Error> {
    if const { E::BATCH } {
        treehash::<E, LEAF_BATCH>(engine, tree, seed, job, report)
    } else {
        treehash::<E, 1>(engine, tree, seed, job, report)
    }
}

fn treehash<E: HashEngine + ?Sized, const BATCH: usize>(
    engine: &mut E,
    tree: &Tree,
    seed: &[u8],
    job: Subtree,
    report: &mut dyn FnMut(Node),
) -> Result<(), E::Error> {
    let (n, count) = (tree.params().n(), 1usize << job.height);
    let (batch, first) = (BATCH.min(count), job.position << job.height);
    let (mut stack, mut nodes) = ([0; TREE_DEPTH * MAX_N], [[0; MAX_N]; BATCH]);
    let nodes = &mut nodes.as_flattened_mut()[..batch * n];
    let mut report = |node: Node| {
        if node.height >= job.lowest {
            report(node);
        }
    };
    for start in (first..).step_by(batch).take(count / batch) {
        let leaves: [u32; BATCH] = core::array::from_fn(|at| start + at as u32);
        engine.leaves(tree, seed, &leaves[..batch], nodes)?;
        for (&position, value) in leaves.iter().zip(nodes.chunks_exact(n)) {
            let node = Node { height: 0, position, value };
            report(node);
            push(engine, tree, &mut stack, position - first, node, &mut report)?;
        }
    }
    Ok(())
}

/// One step of treehash. `stack` holds a node for each 1 bit of `done`, the leaves before `node` in
/// its subtree, highest first. Adds `node`, and makes and reports each parent that it completes.
pub(crate) fn push<E: HashEngine + ?Sized>(
    engine: &mut E,
    tree: &Tree,
    stack: &mut [u8],
    done: u32,
    node: Node,
    report: &mut impl FnMut(Node),
) -> Result<(), E::Error> {
    let n = node.value.len();
    let mut at = done.count_ones() as usize * n;
    stack[at..at + n].copy_from_slice(node.value);
    for up in 1..=(done >> node.height).trailing_ones() as u8 {
        at -= n;
        let (height, position) = (node.height + up, node.position >> up);
        let join = Tweak::Join { height: height - 1, position };
        engine.tweak(tree, join, &mut stack[at..at + 2 * n])?;
        report(Node { height, position, value: &stack[at..at + n] });
    }
    Ok(())
}

/// The default of [`HashEngine::root`].
#[inline(always)]
pub fn root<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    signature: &mut impl Source,
    proof: Proof,
    value: &mut [u8],
) -> Result<(), VerifyError<E::Error>> {
    let mut starts = FromSignature { signature, at: proof.chains_at, digits: Digits::default() };
    leaf_node(engine, tree, proof.leaf, &mut starts, value)?;
    if const { P::NARROW } {
        climb::<E, P, 32>(engine, tree, signature, proof, value)
    } else {
        climb::<E, P, MAX_N>(engine, tree, signature, proof, value)
    }
}

/// From a leaf node to the root, along the authentication path.
#[inline(always)]
fn climb<E: HashEngine + ?Sized, P: Policy, const N: usize>(
    engine: &mut E,
    tree: &Tree<P>,
    signature: &mut impl Source,
    proof: Proof,
    value: &mut [u8],
) -> Result<(), VerifyError<E::Error>> {
    let n = tree.params().n();
    let mut pair = [[0; N]; 2];
    let pair = part_mut(pair.as_flattened_mut(), 0, 2 * n);
    let mut position = proof.leaf;
    for height in 0..tree.params().height() {
        let ours = (position & 1) as usize * n;
        copy(part_mut(pair, ours, n), value);
        signature.read(proof.path_at + usize::from(height) * n, part_mut(pair, n - ours, n))?;
        position >>= 1;
        engine.tweak(tree, Tweak::Join { height, position }, pair).map_err(VerifyError::Engine)?;
        copy(value, pair);
    }
    Ok(())
}

/// The default of [`HashEngine::message_root`].
#[inline(always)]
pub fn message_root<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    signature: &mut impl Source,
    proof: Proof,
    message: (Preamble, &[u8]),
    value: &mut [u8],
) -> Result<(), VerifyError<E::Error>> {
    digest(engine, tree, message, value).map_err(VerifyError::Engine)?;
    engine.root(tree, signature, proof, value)
}

/// Replaces the randomizer in `value` by the message's digest.
#[inline(always)]
pub(crate) fn digest<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    (head, message): (Preamble, &[u8]),
    value: &mut [u8],
) -> Result<(), E::Error> {
    let mut stream = engine.begin(tree.params().hash())?;
    preamble(engine, &mut stream, tree, head, value)?;
    engine.update(&mut stream, message)?;
    engine.finish(&mut stream, value)
}

/// Where the chains of a leaf start: at their secrets, or at a signature's values.
trait Starts<F> {
    type Error;

    fn failed(error: F) -> Self::Error;

    fn seed(&self) -> Option<&[u8]>;

    /// Readies the next chains, which begin with `first`.
    fn load(
        &mut self,
        params: TreeParams,
        digest: &[u8],
        first: usize,
        spans: &mut [Span],
        values: &mut [u8],
    ) -> Result<(), Self::Error>;
}

struct FromSeed<'a>(&'a [u8]);

impl<F> Starts<F> for FromSeed<'_> {
    type Error = F;

    fn failed(error: F) -> F {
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

struct FromSignature<'a, S> {
    signature: &'a mut S,
    at: usize,
    digits: Digits,
}

impl<F, S: Source> Starts<F> for FromSignature<'_, S> {
    type Error = VerifyError<F>;

    #[inline(always)]
    fn failed(error: F) -> VerifyError<F> {
        VerifyError::Engine(error)
    }

    #[inline(always)]
    fn seed(&self) -> Option<&[u8]> {
        None
    }

    #[inline(always)]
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
        Ok(self.signature.read(self.at + first * params.n(), values)?)
    }
}

/// Runs a leaf's chains to their ends, and makes the leaf node of those in `value`, which until
/// then holds the signed digest, if any. Buffers are as small as the engine and the policy allow.
#[inline(always)]
fn leaf_node<E: HashEngine + ?Sized, P: Policy, S: Starts<E::Error>>(
    engine: &mut E,
    tree: &Tree<P>,
    leaf: u32,
    starts: &mut S,
    value: &mut [u8],
) -> Result<(), S::Error> {
    if const { E::BATCH } {
        Buffers::<MAX_N, MAX_CHAINS, MAX_CHAIN_BYTES>::leaf_node(engine, tree, leaf, starts, value)
    } else if const { P::NARROW } {
        Buffers::<32, 1, 32>::leaf_node(engine, tree, leaf, starts, value)
    } else {
        Buffers::<MAX_N, 1, MAX_N>::leaf_node(engine, tree, leaf, starts, value)
    }
}

/// Room for nodes of `N` bytes, and for `CHAINS` chains at once in `BYTES` bytes.
struct Buffers<const N: usize, const CHAINS: usize, const BYTES: usize>;

impl<const N: usize, const CHAINS: usize, const BYTES: usize> Buffers<N, CHAINS, BYTES> {
    #[inline(always)]
    fn leaf_node<E: HashEngine + ?Sized, P: Policy, S: Starts<E::Error>>(
        engine: &mut E,
        tree: &Tree<P>,
        leaf: u32,
        starts: &mut S,
        value: &mut [u8],
    ) -> Result<(), S::Error> {
        let params = tree.params();
        let n = params.n();
        match params.family() {
            Family::Xmss if !params.is_simple() => {
                let mut stack = [[0; N]; L_TREE_DEPTH];
                let stack = stack.as_flattened_mut();
                let mut top = 0;
                Self::ends(engine, tree, leaf, starts, value, |engine, first, ends| {
                    for at in 0..CHAINS.min(tree.params().chains() - first) {
                        copy(part_mut(stack, top, n), part(ends, at * n, n));
                        top = l_tree(engine, tree, leaf, first + at, stack, top)? + n;
                    }
                    Ok(())
                })?;
                copy(value, stack);
                Ok(())
            }
            // LMS, and XMSS's simple variant, take all ends in one hash.
            family => {
                let mut stream = engine.begin(params.hash()).map_err(S::failed)?;
                match family {
                    Family::Lms => {
                        lms::prefix(engine, &mut stream, tree, (leaf, lms::PUBLIC_KEY, None))
                    }
                    Family::Xmss => xmss::identify(engine, &mut stream, tree, Tweak::Leaf { leaf }),
                }
                .map_err(S::failed)?;
                Self::ends(engine, tree, leaf, starts, value, |engine, _, ends| {
                    engine.update(&mut stream, ends)
                })?;
                engine.finish(&mut stream, value).map_err(S::failed)?;
                match family {
                    Family::Lms => {
                        engine.tweak(tree, Tweak::Leaf { leaf }, value).map_err(S::failed)
                    }
                    Family::Xmss => Ok(()),
                }
            }
        }
    }

    /// Hands the chain ends to `absorb` as they finish, with the number of the first.
    #[inline(always)]
    fn ends<E: HashEngine + ?Sized, P: Policy, S: Starts<E::Error>>(
        engine: &mut E,
        tree: &Tree<P>,
        leaf: u32,
        starts: &mut S,
        digest: &[u8],
        mut absorb: impl FnMut(&mut E, usize, &[u8]) -> Result<(), E::Error>,
    ) -> Result<(), S::Error> {
        let params = tree.params();
        let (mut spans, mut values) = ([Span::default(); CHAINS], [0; BYTES]);
        let count = if CHAINS == 1 { 1 } else { params.chains().min(CHAINS) };
        let (spans, values) =
            (part_mut(&mut spans, 0, count), part_mut(&mut values, 0, count * params.n()));
        let mut first = 0;
        while first < params.chains() {
            starts.load(params, digest, first, spans, values)?;
            let job = Chains { leaf, first: first as u16, spans, seed: starts.seed() };
            if let Err(error) = engine.chains(tree, job, values) {
                // An engine that stops midway leaves secret chain values behind.
                if job.seed.is_some() {
                    zeroize::Zeroize::zeroize(values);
                }
                return Err(S::failed(error));
            }
            absorb(engine, first, values).map_err(S::failed)?;
            first += count;
        }
        Ok(())
    }
}

/// Joins the end of `chain`, at `top` of the stack, with the left siblings below it; the last chain
/// also passes the heights at which it has none. Returns where the result lies.
#[inline(always)]
fn l_tree<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    leaf: u32,
    chain: usize,
    stack: &mut [u8],
    mut top: usize,
) -> Result<usize, E::Error> {
    let (n, last) = (tree.params().n(), chain + 1 == tree.params().chains());
    let (mut position, mut height) = (chain as u32, 0);
    while position & 1 == 1 || (last && position != 0) {
        if position & 1 == 1 {
            top -= n;
            let join = Tweak::LTree { leaf, height, position: position >> 1 };
            engine.tweak(tree, join, part_mut(stack, top, 2 * n))?;
        }
        (position, height) = (position >> 1, height + 1);
    }
    Ok(top)
}
