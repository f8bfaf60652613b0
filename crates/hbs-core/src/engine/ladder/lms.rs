//! LMS's hash inputs (RFC 8554). Each starts with the identifier `I` and a [`Prefix`].

use crate::Policy;
use crate::bytes::{part, part_mut};
use crate::engine::{HashEngine, Tree, Tweak};

/// Marks the hash of a one-time key's chain ends (RFC 8554, 4.3).
pub(crate) const D_PBLC: u16 = 0x8080;
/// Marks the hash of a message (RFC 8554, 4.5).
pub(crate) const D_MESG: u16 = 0x8181;
/// Marks the hash of a leaf node (RFC 8554, 5.3).
const D_LEAF: u16 = 0x8282;
/// Marks the hash of an interior node (RFC 8554, 5.3).
const D_INTR: u16 = 0x8383;
/// In place of a step, marks the hash that derives a secret from the seed (RFC 8554, appendix A).
const SECRET_STEP: u8 = 0xFF;

/// In place of a chain, these derive a signature's randomizer and a child tree's secrets from the
/// signing leaf, as the RFC's examples do.
pub(crate) const RANDOMIZER: u16 = 0xFFFD;
pub(crate) const CHILD_SEED: u16 = 0xFFFE;
pub(crate) const CHILD_ID: u16 = 0xFFFF;

/// The fields between `I` and the data (RFC 8554, 7.1).
#[derive(Clone, Copy)]
pub(crate) struct Prefix {
    /// The leaf `q`, or the node number `r`.
    number: u32,
    /// The chain `i`, or one of the `D_` constants.
    tag: u16,
    /// A chain's step `j`, which only the hashes of a chain have.
    step: u8,
    /// The bytes that the fields take in the hash input.
    len: u8,
}

impl Prefix {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn new(number: u32, tag: u16) -> Self {
        Self { number, tag, step: 0, len: 6 }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn of_chain(leaf: u32, chain: u16, step: u8) -> Self {
        Self { number: leaf, tag: chain, step, len: 7 }
    }

    /// Adds `I` and these fields to a new stream.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add<E: HashEngine + ?Sized, P: Policy>(
        self,
        engine: &mut E,
        stream: &mut E::Stream,
        tree: &Tree<P>,
    ) -> Result<(), E::Error> {
        let Self { number, tag, step, len } = self;
        let fields = u64::from(number) << 32 | u64::from(tag) << 16 | u64::from(step) << 8;
        engine.update(stream, tree.id())?;
        engine.update(stream, part(&fields.to_be_bytes(), 0, len.into()))
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn tweak<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    tweak: Tweak,
    data: &mut [u8],
) -> Result<(), E::Error> {
    // Nodes are numbered from the root, which is 1, so the leaves start at 2^h (RFC 8554, 5.3).
    let first_leaf = 1u32 << tree.params().height();
    let prefix = match tweak {
        Tweak::Secret { leaf, chain } => Prefix::of_chain(leaf, chain, SECRET_STEP),
        Tweak::Step { leaf, chain, step } => Prefix::of_chain(leaf, chain, step),
        Tweak::Leaf { leaf } => Prefix::new(first_leaf | leaf, D_LEAF),
        Tweak::Join { height, position } | Tweak::LTree { height, position, .. } => {
            Prefix::new(first_leaf >> (height + 1) | position, D_INTR)
        }
    };
    hash(engine, tree, prefix, data)
}

/// Writes `H(I ‖ prefix ‖ data)` to the start of `data`.
fn hash<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    tree: &Tree<P>,
    prefix: Prefix,
    data: &mut [u8],
) -> Result<(), E::Error> {
    let mut stream = engine.begin(tree.params().hash())?;
    prefix.add(engine, &mut stream, tree)?;
    engine.update(&mut stream, data)?;
    engine.finish(&mut stream, part_mut(data, 0, tree.params().n()))
}
