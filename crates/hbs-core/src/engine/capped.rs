//! An engine that is limited to its simpler methods, for measurements.

use super::{
    Chains, HashEngine, Joins, Node, Preamble, Proof, Subtree, Tree, Tweak, forward_hash_rung,
    forward_upper_rungs, ladder,
};
use crate::{HashFn, Policy, Source, TreeParams, VerifyError};

/// A group of [`HashEngine`] methods, by how much work one call hands over. The lowest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Rung {
    /// A plain hash of a stream.
    Hash,
    /// One tweaked hash, with the PRF's midstate kept.
    Tweak,
    /// A batch of chains, or of joins.
    Chains,
    /// A batch of leaves.
    Leaves,
    /// A whole subtree, or a whole verification.
    Whole,
}

impl Rung {
    /// Every rung, lowest first.
    pub const ALL: &[Self] = &[Self::Hash, Self::Tweak, Self::Chains, Self::Leaves, Self::Whole];
}

/// Uses an engine's own methods up to one rung, and the defaults above it. This measures how much
/// each rung saves.
#[derive(Debug)]
pub struct Capped<E> {
    engine: E,
    top: Rung,
}

impl<E> Capped<E> {
    /// Uses no rung of `engine` above `top`.
    pub fn new(engine: E, top: Rung) -> Self {
        Self { engine, top }
    }
}

impl<E: HashEngine> HashEngine for Capped<E> {
    type Error = E::Error;
    type Stream = E::Stream;
    const BATCH: bool = E::BATCH;
    const OVERLAPS_IMAGE: bool = E::OVERLAPS_IMAGE;

    forward_hash_rung!(self => self.engine);
    forward_upper_rungs!(self => self.engine, |rung| rung <= self.top);
}
