//! The arguments of the [`HashEngine`](super::HashEngine) methods.

use core::marker::PhantomData;

use crate::bytes::part;
use crate::policy::Pinned;
use crate::{AnySet, Policy, TreeParams};

/// The public values that go into each hash of one tree: its parameters, identifier and position.
///
/// `P` is the verifier's policy. With it the compiler turns [`Tree::params`] into constants. An
/// engine that does not need this calls [`Tree::any`], and is then compiled only once.
pub struct Tree<'a, P = AnySet> {
    params: TreeParams,
    id: &'a [u8],
    layer: u8,
    number: u64,
    policy: PhantomData<P>,
}

impl<'a> Tree<'a> {
    /// A tree with this identifier of [`TreeParams::id_len`] bytes: LMS's `I`, or XMSS's `PUB_SEED`.
    pub fn new(params: TreeParams, id: &'a [u8]) -> Self {
        Self::admitted(params, id)
    }
}

impl<'a, P: Policy> Tree<'a, P> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn admitted(params: TreeParams, id: &'a [u8]) -> Self {
        Self { params, id, layer: 0, number: 0, policy: PhantomData }
    }

    /// Places the tree in an XMSS^MT key, whose bottom layer is 0. LMS ignores this.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn at(self, layer: u8, number: u64) -> Self {
        Self { layer, number, ..self }
    }

    /// The same tree without the policy in its type.
    pub fn any(&self) -> Tree<'a> {
        Tree::new(self.params(), self.id()).at(self.layer(), self.number())
    }

    /// The tree's parameters.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn params(&self) -> TreeParams {
        P::pin(self.params)
    }

    /// LMS's `I`, or XMSS's `PUB_SEED`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn id(&self) -> &'a [u8] {
        part(self.id, 0, self.params().id_len())
    }

    /// The XMSS^MT layer.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn layer(&self) -> u8 {
        if P::LAYERED { self.layer } else { 0 }
    }

    /// The tree's number within its XMSS^MT layer.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn number(&self) -> u64 {
        if P::LAYERED { self.number } else { 0 }
    }
}

/// The purpose and place of one hash: XMSS's address (`ADRS`), or the fields after LMS's `I`.
///
/// The input is `n` bytes, or `2n` for the two that join nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tweak {
    /// From the tree's secret seed to the start of a chain.
    Secret {
        /// The one-time key.
        leaf: u32,
        /// The chain. LMS also derives the randomizer and child trees this way, from 0xFFFD up.
        chain: u16,
    },
    /// One step along a chain.
    Step {
        /// The one-time key.
        leaf: u32,
        /// The chain.
        chain: u16,
        /// The steps from the chain's start to the input.
        step: u8,
    },
    /// LMS only: from the hash of all chain ends to the leaf node.
    Leaf {
        /// The one-time key.
        leaf: u32,
    },
    /// XMSS only: joins two nodes of an L-tree.
    LTree {
        /// The one-time key.
        leaf: u32,
        /// The height of the inputs.
        height: u8,
        /// The position of the output.
        position: u32,
    },
    /// Joins two nodes of the tree.
    Join {
        /// The height of the inputs; leaves are at 0.
        height: u8,
        /// The position of the output, from the left.
        position: u32,
    },
}

/// The steps `from..to` of one chain; there may be none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The steps from the chain's start to the input.
    pub from: u8,
    /// The steps from the chain's start to the output.
    pub to: u8,
}

/// Consecutive chains of one leaf.
#[derive(Clone, Copy)]
pub struct Chains<'a> {
    /// The one-time key.
    pub leaf: u32,
    /// The chain that `spans[0]` is for.
    pub first: u16,
    /// How far each chain runs.
    pub spans: &'a [Span],
    /// The tree's secret seed, to start each chain from its [`Tweak::Secret`] (`from` is then 0)
    /// and not from the value given.
    pub seed: Option<&'a [u8]>,
}

/// Joins of consecutive pairs of nodes, all of one height.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Joins {
    /// The one-time key whose L-tree the nodes are in, or `None` for nodes of the tree itself.
    pub l_tree: Option<u32>,
    /// The height of the inputs.
    pub height: u8,
    /// The position of the first output.
    pub first: u32,
}

impl Joins {
    /// Joins in the tree: each is a [`Tweak::Join`].
    pub const fn in_tree(height: u8, first: u32) -> Self {
        Self { l_tree: None, height, first }
    }

    /// XMSS only: joins in the L-tree of `leaf`. Each is a [`Tweak::LTree`].
    pub const fn in_l_tree(leaf: u32, height: u8, first: u32) -> Self {
        Self { l_tree: Some(leaf), height, first }
    }

    /// The join of the pair with this number in the batch.
    pub fn tweak(self, pair: u32) -> Tweak {
        let Self { l_tree, height, first } = self;
        let position = first.wrapping_add(pair);
        match l_tree {
            Some(leaf) => Tweak::LTree { leaf, height, position },
            None => Tweak::Join { height, position },
        }
    }
}

/// The `2^height` leaves under one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subtree {
    /// The node's height; 0 is a single leaf.
    pub height: u8,
    /// The node's position among those of its height.
    pub position: u32,
    /// Nodes below this height need not be reported.
    pub lowest: u8,
}

/// A node that an engine reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node<'a> {
    /// Leaves are at 0.
    pub height: u8,
    /// From the left of the whole tree, among the nodes of this height.
    pub position: u32,
    /// `n` bytes.
    pub value: &'a [u8],
}

/// Where one tree's one-time signature and authentication path lie in a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof {
    /// The one-time key that signed.
    pub leaf: u32,
    /// The offset of the chain values, `n` bytes each.
    pub chains_at: usize,
    /// The offset of the path, `n` bytes a node, the leaf's sibling first.
    pub path_at: usize,
}

/// The values that the message hash takes before the message, other than the randomizer.
#[derive(Clone, Copy, Debug)]
pub struct Preamble<'a> {
    /// The leaf for LMS; the index over all layers for XMSS.
    pub index: u64,
    /// The public key's root, which LMS ignores.
    pub root: &'a [u8],
}
