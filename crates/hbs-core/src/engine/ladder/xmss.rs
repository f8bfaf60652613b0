//! XMSS's hash inputs (RFC 8391, 5.1; SP 800-208, 5). Each starts with a domain number and a key.

use crate::bytes::{part, part_mut};
use crate::engine::{HashEngine, Preamble, Tree, Tweak};
use crate::params::{MAX_N, NARROW_N};
use crate::policy::Pinned;
use crate::{Policy, TreeParams};

/// The number that tells the keyed functions apart: `F`, `H`, `H_msg`, `PRF` and `PRF_keygen`.
#[derive(Clone, Copy)]
pub(crate) enum Domain {
    F = 0,
    H = 1,
    Message = 2,
    Prf = 3,
    PrfKeygen = 4,
}

/// The types of an address (RFC 8391, 2.5).
const OTS_ADDRESS: u32 = 0;
const L_TREE_ADDRESS: u32 = 1;
const HASH_TREE_ADDRESS: u32 = 2;
/// The word of an OTS address that holds a chain's step.
#[cfg(sha256_assembly)]
pub(crate) const HASH_ADDRESS: usize = 6;
/// The address's last word, `keyAndMask`: 0 for the key, and 1 or 2 for a mask.
pub(crate) const KEY_AND_MASK: usize = 7;

/// Adds `toByte(value, len)` to a stream (RFC 8391, 2.4). `len` is 4 or a multiple of 8.
pub(crate) fn to_byte<E: HashEngine + ?Sized>(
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
    to_byte(engine, stream, domain as u64, domain_len(tree.params()))?;
    engine.update(stream, key)
}

/// The bytes in the domain number. SP 800-208 shortens it for the 192-bit sets.
#[cfg_attr(not(debug_assertions), inline(always))]
fn domain_len(params: TreeParams) -> usize {
    if params.n() == 24 { 4 } else { params.n() }
}

/// Adds all that `H_msg` takes before the message to a new stream.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn preamble<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    stream: &mut E::Stream,
    tree: &Tree<P>,
    preamble: Preamble,
    randomizer: &[u8],
) -> Result<(), E::Error> {
    prefix(engine, stream, tree, Domain::Message, randomizer)?;
    engine.update(stream, preamble.root)?;
    to_byte(engine, stream, preamble.index, tree.params().n())
}

/// The eight words of `ADRS` (RFC 8391, 2.5), with `keyAndMask` 0.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn address<P: Policy>(tree: &Tree<P>, tweak: Tweak) -> [u32; 8] {
    let [kind, first, second, third] = match tweak {
        Tweak::Secret { leaf, chain } => [OTS_ADDRESS, leaf, chain.into(), 0],
        Tweak::Step { leaf, chain, step } => [OTS_ADDRESS, leaf, chain.into(), step.into()],
        Tweak::Leaf { leaf } => [L_TREE_ADDRESS, leaf, 0, 0],
        Tweak::LTree { leaf, height, position } => [L_TREE_ADDRESS, leaf, height.into(), position],
        Tweak::Join { height, position } => [HASH_TREE_ADDRESS, 0, height.into(), position],
    };
    let number = tree.number();
    [tree.layer().into(), (number >> 32) as u32, number as u32, kind, first, second, third, 0]
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn tweak<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    tweak: Tweak,
    data: &mut [u8],
) -> Result<(), E::Error> {
    let is_secret = matches!(tweak, Tweak::Secret { .. });
    if !is_secret && !tree.params().is_simple() {
        let mut address = address(tree, tweak).map(u32::to_be_bytes);
        return if const { P::NARROW } {
            masked::<E, P, NARROW_N>(engine, tree, &mut address, data)
        } else {
            masked::<E, P, MAX_N>(engine, tree, &mut address, data)
        };
    }
    let mut stream = engine.begin(tree.params().hash())?;
    if is_secret {
        prefix(engine, &mut stream, tree, Domain::PrfKeygen, data)?;
    }
    seed_and_address(engine, &mut stream, tree, tweak)?;
    if !is_secret {
        engine.update(&mut stream, data)?;
    }
    engine.finish(&mut stream, part_mut(data, 0, tree.params().n()))
}

/// Adds `PUB_SEED ‖ ADRS` to a stream.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn seed_and_address<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    stream: &mut E::Stream,
    tree: &Tree<P>,
    tweak: Tweak,
) -> Result<(), E::Error> {
    engine.update(stream, tree.id())?;
    engine.update(stream, address(tree, tweak).map(u32::to_be_bytes).as_flattened())
}

/// `F` of one node or `H` of two, with the key and masks that the PRF gives for `address`
/// (RFC 8391, algorithms 2 and 7).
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
        address[KEY_AND_MASK][3] = which as u8;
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

#[cfg_attr(not(debug_assertions), inline(always))]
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
