//! LMS's hash inputs (RFC 8554). Each opens with `I`, a 32-bit number and a 16-bit one.

use crate::Policy;
use crate::bytes::{part, part_mut};
use crate::engine::{HashEngine, Tree, Tweak};

/// Opens the hash of a one-time key's chain ends.
pub(crate) const PUBLIC_KEY: u16 = 0x8080;
/// Opens the hash of a message.
pub(crate) const MESSAGE: u16 = 0x8181;
const LEAF: u16 = 0x8282;
const INNER: u16 = 0x8383;

/// In place of a chain, these derive a signature's randomizer and a child tree's secrets from the
/// signing leaf, as the RFC's examples do.
pub(crate) const RANDOMIZER: u16 = 0xFFFD;
pub(crate) const CHILD_SEED: u16 = 0xFFFE;
pub(crate) const CHILD_ID: u16 = 0xFFFF;

/// Adds `I ‖ number ‖ tag` to a new stream, and `step` if there is one.
#[inline]
pub(crate) fn prefix<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    stream: &mut E::Stream,
    tree: &Tree<P>,
    (number, tag, step): (u32, u16, Option<u8>),
) -> Result<(), E::Error> {
    let fields = u64::from(number) << 32 | u64::from(tag) << 16 | u64::from(step.unwrap_or(0)) << 8;
    engine.update(stream, tree.id())?;
    engine.update(stream, part(&fields.to_be_bytes(), 0, 6 + usize::from(step.is_some())))
}

#[inline(always)]
pub(crate) fn tweak<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    tweak: Tweak,
    data: &mut [u8],
) -> Result<(), E::Error> {
    let leaves = 1u32 << tree.params().height();
    let fields = match tweak {
        Tweak::Secret { leaf, chain } => (leaf, chain, Some(0xFF)),
        Tweak::Step { leaf, chain, step } => (leaf, chain, Some(step)),
        Tweak::Leaf { leaf } => (leaves | leaf, LEAF, None),
        Tweak::Join { height, position } | Tweak::LTree { height, position, .. } => {
            (leaves >> (height + 1) | position, INNER, None)
        }
    };
    hash(engine, tree, fields, data)
}

fn hash<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    fields: (u32, u16, Option<u8>),
    data: &mut [u8],
) -> Result<(), E::Error> {
    let mut stream = engine.begin(tree.params().hash())?;
    prefix(engine, &mut stream, tree, fields)?;
    engine.update(&mut stream, data)?;
    engine.finish(&mut stream, part_mut(data, 0, tree.params().n()))
}
