//! XMSS's hash inputs (RFC 8391, SP 800-208). Each opens with a padded domain number and a key.

use crate::bytes::{part, part_mut};
use crate::engine::{HashEngine, Preamble, Tree, Tweak};
use crate::params::MAX_N;
use crate::policy::Pinned;
use crate::{Policy, TreeParams};

#[derive(Clone, Copy)]
pub(crate) enum Domain {
    F = 0,
    H = 1,
    Message = 2,
    Prf = 3,
    PrfKeygen = 4,
}

/// Adds `value` as a big-endian number of `len` bytes, a multiple of 4.
pub(crate) fn number<E: HashEngine + ?Sized>(
    engine: &mut E,
    stream: &mut E::Stream,
    value: u64,
    len: usize,
) -> Result<(), E::Error> {
    for _ in 1..len / 8 {
        engine.update(stream, &[0; 8])?;
    }
    engine.update(stream, part(&value.to_be_bytes(), 8usize.saturating_sub(len), 8))
}

/// Adds the domain and the key to a new stream.
pub(crate) fn prefix<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    stream: &mut E::Stream,
    tree: &Tree<P>,
    domain: Domain,
    key: &[u8],
) -> Result<(), E::Error> {
    number(engine, stream, domain as u64, padding(tree.params()))?;
    engine.update(stream, key)
}

/// The width of the domain number.
#[inline(always)]
pub(crate) fn padding(params: TreeParams) -> usize {
    if params.n() == 24 { 4 } else { params.n() }
}

/// Adds all that `H_msg` takes before the message to a new stream.
#[inline(always)]
pub(crate) fn preamble<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    stream: &mut E::Stream,
    tree: &Tree<P>,
    preamble: Preamble,
    randomizer: &[u8],
) -> Result<(), E::Error> {
    prefix(engine, stream, tree, Domain::Message, randomizer)?;
    engine.update(stream, preamble.root)?;
    number(engine, stream, preamble.index, tree.params().n())
}

/// The eight words of `ADRS`, with the key-or-mask word 0.
#[inline(always)]
pub(crate) fn address<P: Policy>(tree: &Tree<P>, tweak: Tweak) -> [u32; 8] {
    let (kind, leaf, a, b) = match tweak {
        Tweak::Secret { leaf, chain } => (0, leaf, chain.into(), 0),
        Tweak::Step { leaf, chain, step } => (0, leaf, chain.into(), step.into()),
        Tweak::Leaf { leaf } => (1, leaf, 0, 0),
        Tweak::LTree { leaf, height, position } => (1, leaf, height.into(), position),
        Tweak::Join { height, position } => (2, 0, height.into(), position),
    };
    [tree.layer().into(), (tree.number() >> 32) as u32, tree.number() as u32, kind, leaf, a, b, 0]
}

#[inline(always)]
pub(crate) fn tweak<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    tweak: Tweak,
    data: &mut [u8],
) -> Result<(), E::Error> {
    let is_secret = matches!(tweak, Tweak::Secret { .. });
    if !is_secret && !tree.params().is_simple() {
        let mut address = address(tree, tweak).map(u32::to_be_bytes);
        return if P::NARROW {
            masked::<E, P, 32>(engine, tree, &mut address, data)
        } else {
            masked::<E, P, MAX_N>(engine, tree, &mut address, data)
        };
    }
    let mut stream = engine.begin(tree.params().hash())?;
    if is_secret {
        prefix(engine, &mut stream, tree, Domain::PrfKeygen, data)?;
    }
    identify(engine, &mut stream, tree, tweak)?;
    if !is_secret {
        engine.update(&mut stream, data)?;
    }
    engine.finish(&mut stream, part_mut(data, 0, tree.params().n()))
}

/// Adds `PUB_SEED ‖ ADRS` to a stream.
#[inline(always)]
pub(crate) fn identify<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    stream: &mut E::Stream,
    tree: &Tree<P>,
    tweak: Tweak,
) -> Result<(), E::Error> {
    engine.update(stream, tree.id())?;
    engine.update(stream, address(tree, tweak).map(u32::to_be_bytes).as_flattened())
}

/// `F` of one node or `H` of two, with the key and masks that belong to `address`.
fn masked<E: HashEngine + ?Sized, P: Policy, const N: usize>(
    engine: &mut E,
    tree: &Tree<P>,
    address: &mut [[u8; 4]; 8],
    data: &mut [u8],
) -> Result<(), E::Error> {
    let n = tree.params().n();
    let (domain, nodes) = if data.len() > n { (Domain::H, 2) } else { (Domain::F, 1) };
    let mut output = [0; N];
    // The masks come first, so that the key is what stays in `output`.
    for which in (0..nodes + 1).rev() {
        address[7][3] = which as u8;
        prf(engine, tree, address.as_flattened(), part_mut(&mut output, 0, n))?;
        if which > 0 {
            for (byte, mask) in part_mut(data, (which - 1) * n, n).iter_mut().zip(&output) {
                *byte ^= mask;
            }
        }
    }
    let mut stream = engine.begin(tree.params().hash())?;
    prefix(engine, &mut stream, tree, domain, part(&output, 0, n))?;
    engine.update(&mut stream, data)?;
    engine.finish(&mut stream, part_mut(data, 0, n))
}

#[inline(always)]
fn prf<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    address: &[u8],
    out: &mut [u8],
) -> Result<(), E::Error> {
    let mut stream = engine.begin_prf(tree)?;
    engine.update(&mut stream, address)?;
    engine.finish(&mut stream, out)
}
