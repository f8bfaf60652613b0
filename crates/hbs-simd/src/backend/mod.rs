//! Fills lanes with chains, leaves and joins, for any layout.

mod chains;

use std::marker::PhantomData;
use std::ops::Range;

use hbs_core::engine::{Joins, Tree, Tweak};

use crate::lanes::{Vector, Word, Words};
use crate::layout::{Address, Layout, Value, WordOf, outlined};
use crate::schedule::{Chain, MAX_LANES};

/// Work that a backend of any width can take.
pub trait Batches: Sync {
    fn lanes(&self) -> usize;
    /// Advances each chain's value in place. With a seed, a chain starts from its secret instead.
    fn chains(&self, tree: &Tree, chains: &[Chain], seed: Option<&[u8]>, values: &mut [u8]);
    /// For each `k` of `pairs`, replaces node `k` by the parent of nodes `2k` and `2k + 1`.
    fn joins(&self, tree: &Tree, job: Joins, pairs: Range<usize>, nodes: &mut [u8]);
    /// Replaces up to `lanes` leaf nodes by the roots to which their authentication paths lead.
    fn paths(&self, tree: &Tree, leaves: &[u32], paths: &[u8], nodes: &mut [u8]);
}

/// A whole leaf in each lane, for up to `lanes` leaves. The lanes never diverge.
pub trait Leaves: Sync {
    fn lanes(&self) -> usize;
    /// Makes leaf nodes from the tree's secret seed. Nothing leaves the lanes until the end.
    fn derive(&self, tree: &Tree, seed: &[u8], leaves: &[u32], nodes: &mut [u8]);
    /// Makes leaf nodes from each leaf's chain ends, which are its one-time public key.
    fn compress(&self, tree: &Tree, leaves: &[u32], ends: &[u8], nodes: &mut [u8]);
}

/// Proof that the CPU has the instructions of layout `L`.
pub struct Backend<L>(PhantomData<fn() -> L>);

impl<L: Layout> Backend<L> {
    pub fn detect() -> Option<&'static Self> {
        const { assert!(L::LANES <= MAX_LANES) };
        <WordOf<L> as Word>::Vector::detected().then_some(&Self(PhantomData))
    }

    /// In each lane, the address of the first step of its leaf's first chain.
    #[inline(always)]
    fn leaf_addresses(tree: &Tree, leaves: &[u32]) -> Value<L> {
        let mut addresses = Value::<L>::zero();
        for (lane, &leaf) in leaves.iter().enumerate() {
            addresses.set(lane, &Self::step_address(tree, leaf, 0, 0));
        }
        addresses
    }

    /// One copy of the code for rows and for paths.
    #[inline(always)]
    fn join(context: &L::Context, address: &Value<L>, pair: [&Value<L>; 2]) -> Value<L> {
        outlined::<L, _>(
            #[inline(always)]
            || L::join(context, address, pair),
        )
    }

    #[inline(always)]
    fn unload(words: &Value<L>, nodes: &mut [u8]) {
        for (lane, node) in nodes.chunks_exact_mut(L::N).enumerate() {
            words.get(lane, node);
        }
    }
}

/// The stack, in KiB, that the widest backend's `chains` and `derive` may use.
const CHAINS_STACK: usize = 32;
const LEAVES_STACK: usize = 96;

/// Overwrites the stack that a finished call used. The compiler spills seeds and chain values to
/// places that have no name, so zeroizing variables would miss them.
#[inline(never)]
fn scrub_stack<const KIB: usize>() {
    zeroize::optimization_barrier(&[[0u8; 1024]; KIB]);
}

impl<L: Layout> Batches for Backend<L> {
    fn lanes(&self) -> usize {
        L::LANES
    }

    fn chains(&self, tree: &Tree, chains: &[Chain], seed: Option<&[u8]>, values: &mut [u8]) {
        outlined::<L, _>(
            #[inline(always)]
            || {
                if let Some(seed) = seed {
                    Self::start_chains(tree, chains, seed, values);
                }
                Self::run_chains(tree, chains, values);
            },
        );
        if seed.is_some() {
            scrub_stack::<CHAINS_STACK>();
        }
    }

    fn joins(&self, tree: &Tree, job: Joins, pairs: Range<usize>, nodes: &mut [u8]) {
        outlined::<L, _>(
            #[inline(always)]
            || {
                let context = L::context(tree, job.tweak(0));
                let [mut address, mut left, mut right] = [Value::<L>::zero(); 3];
                for first in pairs.clone().step_by(L::LANES) {
                    let batch = first..pairs.end.min(first + L::LANES);
                    for (lane, pair) in batch.clone().enumerate() {
                        address.set(lane, &L::address(tree.params(), job.tweak(pair as u32)));
                        left.set(lane, &nodes[2 * pair * L::N..][..L::N]);
                        right.set(lane, &nodes[(2 * pair + 1) * L::N..][..L::N]);
                    }
                    let parents = Self::join(&context, &address, [&left, &right]);
                    Self::unload(&parents, &mut nodes[batch.start * L::N..batch.end * L::N]);
                }
            },
        );
    }

    /// RFC 8554 algorithm 6a step 4, and RFC 8391 algorithm 13.
    fn paths(&self, tree: &Tree, leaves: &[u32], paths: &[u8], nodes: &mut [u8]) {
        outlined::<L, _>(
            #[inline(always)]
            || {
                let params = tree.params();
                let path_len = usize::from(params.height()) * L::N;
                let context = L::context(tree, Tweak::Join { height: 0, position: 0 });
                let mut address = Value::<L>::zero();
                let mut pair = [Value::<L>::zero(); 2];
                for height in 0..params.height() {
                    for (lane, &leaf) in leaves.iter().enumerate() {
                        let join = Tweak::Join { height, position: leaf >> (height + 1) };
                        let side = (leaf >> height & 1) as usize;
                        let sibling = lane * path_len + usize::from(height) * L::N;
                        address.set(lane, &L::address(params, join));
                        pair[side].set(lane, &nodes[lane * L::N..][..L::N]);
                        pair[1 - side].set(lane, &paths[sibling..][..L::N]);
                    }
                    Self::unload(&Self::join(&context, &address, pair.each_ref()), nodes);
                }
            },
        );
    }
}

impl<L: Layout> Leaves for Backend<L> {
    fn lanes(&self) -> usize {
        L::LANES
    }

    fn derive(&self, tree: &Tree, seed: &[u8], leaves: &[u32], nodes: &mut [u8]) {
        outlined::<L, _>(
            #[inline(always)]
            || {
                let secret_context = L::secret_context(tree, seed);
                let step_context = Self::step_context(tree);
                let addresses = Self::leaf_addresses(tree, leaves);
                let steps = tree.params().steps().into();
                let made = L::leaf(
                    tree,
                    &addresses,
                    #[inline(always)]
                    |chain| {
                        let mut address = Value::<L>::splat(&Self::step_address(tree, 0, chain, 0));
                        address.put(0, &addresses, size_of::<Address>());
                        let mut value = Self::secret(&secret_context, &address);
                        Self::advance(&step_context, &mut address, &mut value, steps);
                        value
                    },
                );
                Self::unload(&made, nodes);
            },
        );
        scrub_stack::<LEAVES_STACK>();
    }

    fn compress(&self, tree: &Tree, leaves: &[u32], ends: &[u8], nodes: &mut [u8]) {
        outlined::<L, _>(
            #[inline(always)]
            || {
                let key_len = tree.params().chains() * L::N;
                let made = L::leaf(
                    tree,
                    &Self::leaf_addresses(tree, leaves),
                    #[inline(always)]
                    |chain| {
                        let mut value = Value::<L>::zero();
                        for (lane, key) in ends.chunks_exact(key_len).enumerate() {
                            value.set(lane, &key[usize::from(chain) * L::N..][..L::N]);
                        }
                        value
                    },
                );
                Self::unload(&made, nodes);
            },
        );
    }
}
