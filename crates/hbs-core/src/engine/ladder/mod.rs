//! The default implementation of each optional [`HashEngine`] method.
//!
//! Each default calls only the engine's simpler methods. An engine that overrides a method for some
//! parameter sets calls the function of the same name here for the others.

mod leaf;
pub(crate) mod lms;
mod treehash;
pub(crate) mod xmss;

#[doc(hidden)]
pub use leaf::l_tree;
pub(crate) use treehash::push;

use super::{Chains, HashEngine, Joins, Node, Preamble, Proof, Span, Subtree, Tree, Tweak};
use crate::bytes::{copy, copy_down, part_mut};
use crate::digits::Digits;
use crate::params::{MAX_N, NARROW_N};
use crate::policy::Pinned;
use crate::{Family, Policy, Source, TreeParams, VerifyError};
use leaf::{FromSeed, FromSignature, STREAMED, leaf_node};

/// The most chains in a one-time key.
pub const MAX_CHAINS: usize = 265;
/// The most bytes in a one-time key's chain values.
pub(crate) const MAX_CHAIN_BYTES: usize = MAX_CHAINS * NARROW_N;
/// `subtree` gives a batching engine this many leaves at once.
const LEAF_BATCH: usize = 32;

/// The Winternitz digits of an `n`-byte digest, followed by those of its checksum. Each digit is
/// the step at which the signature reveals its chain (RFC 8554, 4.4; RFC 8391, 3.1.5).
pub fn digits(params: TreeParams, digest: &[u8]) -> impl Iterator<Item = u8> {
    let mut digits = Digits::default();
    (0..params.chains()).map(move |chain| digits.next(params, digest, chain))
}

/// Adds to a new stream what the message hash takes before the message: `I ‖ q ‖ D_MESG ‖ C` for
/// LMS (RFC 8554, 4.5), and the domain and key of `H_msg` for XMSS (RFC 8391, 4.1.9).
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn preamble<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    stream: &mut E::Stream,
    tree: &Tree<P>,
    preamble: Preamble,
    randomizer: &[u8],
) -> Result<(), E::Error> {
    match tree.params().family() {
        Family::Lms => {
            lms::Prefix::new(preamble.index as u32, lms::D_MESG).add(engine, stream, tree)?;
            engine.update(stream, randomizer)
        }
        Family::Xmss => xmss::preamble(engine, stream, tree, preamble, randomizer),
    }
}

/// The default of [`HashEngine::begin_prf`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn begin_prf<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
) -> Result<E::Stream, E::Error> {
    let mut stream = engine.begin(tree.params().hash())?;
    xmss::prefix(engine, &mut stream, tree, xmss::Domain::Prf, tree.id())?;
    Ok(stream)
}

/// The default of [`HashEngine::tweak`].
#[cfg_attr(not(debug_assertions), inline(always))]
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

/// The default of [`HashEngine::chains`] (RFC 8554, algorithms 1, 3 and 4b; RFC 8391, algorithm 2).
#[cfg_attr(not(debug_assertions), inline(always))]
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

/// Calls `advance` for each chain of `job`, with the chain's number, span and starting value.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn each_chain<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    job: Chains,
    values: &mut [u8],
    mut advance: impl FnMut(&mut E, u16, Span, &mut [u8]) -> Result<(), E::Error>,
) -> Result<(), E::Error> {
    let n = tree.params().n();
    for (at, &span) in job.spans.iter().enumerate() {
        let chain = job.first + at as u16;
        let value = part_mut(values, at * n, n);
        if let Some(seed) = job.seed {
            copy(value, seed);
            engine.tweak(tree, Tweak::Secret { leaf: job.leaf, chain }, value)?;
        }
        advance(engine, chain, span, value)?;
    }
    Ok(())
}

/// The default of [`HashEngine::joins`].
pub fn joins<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    job: Joins,
    nodes: &mut [u8],
) -> Result<(), E::Error> {
    let n = tree.params().n();
    for pair in 0..nodes.len().checked_div(2 * n).unwrap_or(0) {
        let at = 2 * pair * n;
        engine.tweak(tree, job.tweak(pair as u32), part_mut(nodes, at, 2 * n))?;
        copy_down(nodes, at, pair * n, n);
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
    leaves_buffered::<E, STREAMED>(engine, tree, seed, leaves, out)
}

/// [`leaves`], with a buffer of `ENDS` bytes for an LMS leaf's chain ends. See [`STREAMED`].
pub(crate) fn leaves_buffered<E: HashEngine + ?Sized, const ENDS: usize>(
    engine: &mut E,
    tree: &Tree,
    seed: &[u8],
    leaves: &[u32],
    out: &mut [u8],
) -> Result<(), E::Error> {
    for (&leaf, node) in leaves.iter().zip(out.chunks_exact_mut(tree.params().n())) {
        leaf_node::<_, _, _, ENDS>(engine, tree, leaf, &mut FromSeed(seed), node)?;
    }
    Ok(())
}

/// The default of [`HashEngine::subtree`]: treehash (RFC 8391, algorithm 9).
pub fn subtree<E: HashEngine + ?Sized>(
    engine: &mut E,
    tree: &Tree,
    seed: &[u8],
    job: Subtree,
    report: &mut dyn FnMut(Node),
) -> Result<(), E::Error> {
    if const { E::BATCH } {
        treehash::build::<E, LEAF_BATCH>(engine, tree, seed, job, report)
    } else {
        treehash::build::<E, 1>(engine, tree, seed, job, report)
    }
}

/// The default of [`HashEngine::root`] (RFC 8554, algorithm 6a; RFC 8391, algorithm 13).
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn root<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    signature: &mut impl Source,
    proof: Proof,
    value: &mut [u8],
) -> Result<(), VerifyError<E::Error>> {
    root_buffered::<E, P, STREAMED>(engine, tree, signature, proof, value)
}

/// [`root`], with a buffer of `ENDS` bytes for an LMS leaf's chain ends. See [`STREAMED`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn root_buffered<E: HashEngine + ?Sized, P: Policy, const ENDS: usize>(
    engine: &mut E,
    tree: &Tree<P>,
    signature: &mut impl Source,
    proof: Proof,
    value: &mut [u8],
) -> Result<(), VerifyError<E::Error>> {
    let mut starts = FromSignature::new(signature, proof.chains_at);
    leaf_node::<_, _, _, ENDS>(engine, tree, proof.leaf, &mut starts, value)?;
    if const { P::NARROW } {
        follow_path::<E, P, NARROW_N>(engine, tree, signature, proof, value)
    } else {
        follow_path::<E, P, MAX_N>(engine, tree, signature, proof, value)
    }
}

/// Replaces the leaf node in `value` by the root, following the authentication path.
#[cfg_attr(not(debug_assertions), inline(always))]
fn follow_path<E: HashEngine + ?Sized, P: Policy, const N: usize>(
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
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn message_root<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    signature: &mut impl Source,
    proof: Proof,
    message: (Preamble, &[u8]),
    value: &mut [u8],
) -> Result<(), VerifyError<E::Error>> {
    message_digest(engine, tree, message.0, message.1, value).map_err(VerifyError::Engine)?;
    engine.root(tree, signature, proof, value)
}

/// Replaces the randomizer in `value` by the message's digest: `Q` in RFC 8554, `M'` in RFC 8391.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn message_digest<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    head: Preamble,
    message: &[u8],
    value: &mut [u8],
) -> Result<(), E::Error> {
    let mut stream = engine.begin(tree.params().hash())?;
    preamble(engine, &mut stream, tree, head, value)?;
    engine.update(&mut stream, message)?;
    engine.finish(&mut stream, value)
}
