//! Fills lanes with chains, leaves and joins, for any layout.

use std::marker::PhantomData;
use std::ops::Range;

use hbs_core::engine::ladder::MAX_CHAINS;
use hbs_core::engine::{Chains, Span, Tree, Tweak};

use crate::lanes::{LaneHash, Vector, Word, Words};
use crate::layout::{Address, Layout, Value, outlined};

/// The most lanes in any layout.
const MAX_LANES: usize = 32;

/// A row of nodes in the tree, or in one leaf's L-tree.
#[derive(Clone, Copy)]
pub enum Row {
    /// `first` is the position of the first pair's parent.
    Tree {
        height: u8,
        first: u32,
    },
    LTree {
        height: u8,
        leaf: u32,
    },
}

impl Row {
    /// The tweak that joins the row's pair number `pair`.
    pub fn tweak(self, pair: usize) -> Tweak {
        match self {
            Self::Tree { height, first } => Tweak::Join { height, position: first + pair as u32 },
            Self::LTree { height, leaf } => Tweak::LTree { leaf, height, position: pair as u32 },
        }
    }
}

/// Work that is spread over the lanes within one leaf, or one row.
pub trait Batches: Sync {
    fn lanes(&self) -> usize;
    fn chains(&self, tree: &Tree, job: Chains, values: &mut [u8]);
    /// For each `k` of `pairs`, replaces node `k` by the parent of nodes `2k` and `2k + 1`.
    fn joins(&self, tree: &Tree, row: Row, pairs: Range<usize>, nodes: &mut [u8]);
}

/// A whole leaf in each lane. The lanes never diverge, and nothing leaves them until the end.
pub trait Leaves: Sync {
    fn lanes(&self) -> usize;
    /// Takes up to `lanes` leaves.
    fn leaves(&self, tree: &Tree, seed: &[u8], leaves: &[u32], out: &mut [u8]);
}

/// Proof that the CPU has the instructions of layout `L`.
pub struct Backend<L>(PhantomData<fn() -> L>);

impl<L: Layout> Backend<L> {
    pub fn detect() -> Option<&'static Self> {
        const { assert!(L::LANES <= MAX_LANES) };
        <<L::Hash as LaneHash>::Word as Word>::Vector::detected().then_some(&Self(PhantomData))
    }

    #[inline(always)]
    fn step_address(tree: &Tree, leaf: u32, chain: u16, step: u8) -> Address {
        L::address(tree.params(), Tweak::Step { leaf, chain, step })
    }

    fn step_context(tree: &Tree) -> L::Context {
        L::context(tree, Tweak::Step { leaf: 0, chain: 0, step: 0 })
    }

    /// The inner loop, in which nearly all time is spent.
    #[inline(always)]
    fn advance(context: &L::Context, address: &mut Value<L>, value: &mut Value<L>, steps: u32) {
        outlined::<L, _>(
            #[inline(always)]
            || {
                let (mut at, mut current) = (*address, *value);
                for _ in 0..steps {
                    current = L::step(context, &mut at, &current);
                }
                (*address, *value) = (at, current);
            },
        );
    }

    #[inline(always)]
    fn secret(context: &L::Context, address: &Value<L>) -> Value<L> {
        outlined::<L, _>(
            #[inline(always)]
            || L::secret(context, address),
        )
    }

    #[inline(always)]
    fn secrets(tree: &Tree, job: Chains, seed: &[u8], values: &mut [u8]) {
        let (context, mut address) = (L::secret_context(tree, seed), Value::<L>::zero());
        for (batch, values) in values.chunks_mut(L::LANES * L::N).enumerate() {
            for lane in 0..L::LANES {
                let chain = job.first + (batch * L::LANES + lane) as u16;
                address.set(lane, &Self::step_address(tree, job.leaf, chain, 0));
            }
            let secrets = Self::secret(&context, &address);
            for (lane, value) in values.chunks_exact_mut(L::N).enumerate() {
                secrets.get(lane, value);
            }
        }
    }

    /// Chains enter the lanes longest first, and a lane takes the next as soon as its own ends, so
    /// that lanes stand idle only while the last and shortest finish. The lengths are public.
    #[inline(always)]
    fn run_chains(tree: &Tree, job: Chains, values: &mut [u8]) {
        const IDLE: u32 = u32::MAX;
        let context = Self::step_context(tree);
        let mut order = [0; MAX_CHAINS];
        let mut waiting = longest_first(job.spans, &mut order).iter();
        let (mut address, mut value) = (Value::<L>::zero(), Value::<L>::zero());
        let (mut holds, mut ends_at) = ([None; MAX_LANES], [0; MAX_LANES]);
        let (ends_at, mut now) = (&mut ends_at[..L::LANES], 0);
        loop {
            let mut due = 0u32;
            for (lane, &end) in ends_at.iter().enumerate() {
                due |= u32::from(end == now) << lane;
            }
            while due != 0 {
                let lane = due.trailing_zeros() as usize;
                due &= due - 1;
                if let Some(done) = holds[lane] {
                    value.get(lane, &mut values[usize::from(done) * L::N..][..L::N]);
                }
                holds[lane] = waiting.next().copied();
                ends_at[lane] = IDLE;
                if let Some(next) = holds[lane] {
                    let span = job.spans[usize::from(next)];
                    let start = Self::step_address(tree, job.leaf, job.first + next, span.from);
                    address.set(lane, &start);
                    value.set(lane, &values[usize::from(next) * L::N..][..L::N]);
                    ends_at[lane] = now + u32::from(length(span));
                }
            }
            let next = ends_at.iter().copied().fold(IDLE, u32::min);
            if next == IDLE {
                return;
            }
            Self::advance(&context, &mut address, &mut value, next - now);
            now = next;
        }
    }
}

pub fn length(span: Span) -> u8 {
    span.to.saturating_sub(span.from)
}

/// The numbers of the spans that are not empty, by a counting sort.
fn longest_first<'a>(spans: &[Span], order: &'a mut [u16; MAX_CHAINS]) -> &'a [u16] {
    let (mut slots, mut longest) = ([0u16; 256], 0);
    for &span in spans {
        slots[usize::from(length(span))] += 1;
        longest = longest.max(length(span));
    }
    let (busy, mut next) = (spans.len() - usize::from(slots[0]), 0);
    for slot in slots[..=usize::from(longest)].iter_mut().rev() {
        next += std::mem::replace(slot, next);
    }
    for (number, &span) in spans.iter().enumerate() {
        let slot = &mut slots[usize::from(length(span))];
        order[usize::from(*slot)] = number as u16;
        *slot += 1;
    }
    &order[..busy]
}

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

    fn chains(&self, tree: &Tree, job: Chains, values: &mut [u8]) {
        outlined::<L, _>(
            #[inline(always)]
            || {
                if let Some(seed) = job.seed {
                    Self::secrets(tree, job, seed, values);
                }
                Self::run_chains(tree, job, values);
            },
        );
        if job.seed.is_some() {
            scrub_stack::<32>();
        }
    }

    fn joins(&self, tree: &Tree, row: Row, pairs: Range<usize>, nodes: &mut [u8]) {
        outlined::<L, _>(
            #[inline(always)]
            || {
                let context = L::context(tree, row.tweak(0));
                let [mut address, mut left, mut right] = [Value::<L>::zero(); 3];
                for first in pairs.clone().step_by(L::LANES) {
                    let batch = first..pairs.end.min(first + L::LANES);
                    for (lane, pair) in batch.clone().enumerate() {
                        address.set(lane, &L::address(tree.params(), row.tweak(pair)));
                        left.set(lane, &nodes[2 * pair * L::N..][..L::N]);
                        right.set(lane, &nodes[(2 * pair + 1) * L::N..][..L::N]);
                    }
                    let parents = L::join(&context, &address, [&left, &right]);
                    for (lane, pair) in batch.enumerate() {
                        parents.get(lane, &mut nodes[pair * L::N..][..L::N]);
                    }
                }
            },
        );
    }
}

impl<L: Layout> Leaves for Backend<L> {
    fn lanes(&self) -> usize {
        L::LANES
    }

    fn leaves(&self, tree: &Tree, seed: &[u8], leaves: &[u32], out: &mut [u8]) {
        outlined::<L, _>(
            #[inline(always)]
            || {
                let (secrets, steps) = (L::secret_context(tree, seed), Self::step_context(tree));
                let mut addresses = Value::<L>::zero();
                for (lane, &leaf) in leaves.iter().enumerate() {
                    addresses.set(lane, &Self::step_address(tree, leaf, 0, 0));
                }
                let nodes = L::leaf(
                    tree,
                    &addresses,
                    #[inline(always)]
                    |chain| {
                        let mut address = Value::<L>::splat(&Self::step_address(tree, 0, chain, 0));
                        address.put(0, &addresses, size_of::<Address>());
                        let mut value = Self::secret(&secrets, &address);
                        let count = tree.params().steps().into();
                        Self::advance(&steps, &mut address, &mut value, count);
                        value
                    },
                );
                for (lane, node) in out.chunks_exact_mut(L::N).enumerate() {
                    nodes.get(lane, node);
                }
            },
        );
        scrub_stack::<96>();
    }
}
