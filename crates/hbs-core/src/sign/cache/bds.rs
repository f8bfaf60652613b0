//! The traversal of Buchmann, Dahmen and Schneider: each next path for `⌈(h − k)/2⌉ + 1` leaves.
//!
//! For each height below `h − k`, a treehash job computes the next right node that the path will
//! need there. The right nodes of the heights above are retained from key generation. A job's place
//! in the tree follows from the current leaf, and its share of the common stack from the number of
//! leaves that it has done, so that number is all it stores.

use crate::engine::{HashEngine, Node, Tweak, ladder};
use crate::params::MAX_HEIGHT;
use crate::sign::secret::TreeKey;
use crate::{MAX_N, TreeParams};

const MAX_LEAVES: usize = MAX_HEIGHT.div_ceil(2) + 1;

/// Where each part lies in a state. Nodes are counted in nodes; the jobs' counters follow them.
#[derive(Clone, Copy)]
pub(super) struct Bds {
    n: usize,
    height: usize,
    jobs: usize,
}

impl Bds {
    pub(super) const fn new(params: TreeParams, k: u8) -> Self {
        let jobs = params.height().saturating_sub(k) as usize;
        Self { n: params.n(), height: params.height() as usize, jobs }
    }

    const fn keep(&self, height: usize) -> usize {
        self.height + height / 2
    }

    const fn job(&self, height: usize) -> usize {
        self.keep(self.height) + height
    }

    const fn stack(&self) -> usize {
        self.job(self.jobs)
    }

    /// The right nodes from position 3 on, the highest first: 1, 3, 7, … of them at each height.
    const fn retained(&self, height: usize, position: u32) -> usize {
        let depth = self.height - height;
        self.stack() + self.jobs + (1 << (depth - 1)) - depth + (position as usize - 3) / 2
    }

    const fn counters(&self) -> usize {
        let k = self.height - self.jobs;
        (self.stack() + self.jobs + (1 << k) - k - 1) * self.n
    }

    pub(super) const fn len(&self) -> usize {
        self.counters() + 4 * self.jobs
    }

    /// The most leaves that one step computes.
    pub(super) const fn leaves_a_step(&self) -> u32 {
        self.jobs.div_ceil(2) as u32 + 1
    }

    pub(super) fn path<'a>(&self, state: &'a [u8]) -> &'a [u8] {
        &state[..self.height * self.n]
    }

    fn node<'a>(&self, state: &'a mut [u8], at: usize) -> &'a mut [u8] {
        &mut state[at * self.n..][..self.n]
    }

    fn copy(&self, state: &mut [u8], from: usize, to: usize) {
        state.copy_within(from * self.n..(from + 1) * self.n, to * self.n);
    }

    /// The position of the node that the job at `height` makes while `leaf` is current.
    fn target(height: usize, leaf: u32) -> u32 {
        (leaf >> height & !1) + 3
    }

    /// Keeps `node` if the state for `leaf` needs it. After all nodes of the tree, in any order,
    /// that state is whole, with every job done ahead of its time.
    pub(super) fn observe(&self, state: &mut [u8], leaf: u32, node: Node) {
        let height = usize::from(node.height);
        let position = node.position;
        if height >= self.height {
            return;
        }
        let mut put = |at| self.node(state, at).copy_from_slice(node.value);
        let own = leaf >> height;
        if position == own ^ 1 {
            put(height);
        }
        if position == own && own % 4 == 1 && height + 1 < self.height {
            put(self.keep(height));
        }
        if height >= self.jobs {
            if position >= 3 && position % 2 == 1 {
                put(self.retained(height, position));
            }
        } else if position == Self::target(height, leaf) {
            put(self.job(height));
        }
        if position == 0 && height < self.jobs {
            state[self.counters() + 4 * height..][..4].fill(0);
        }
    }

    /// Turns the state for `leaf`, which is not the last, into the state for the next.
    pub(super) fn step<E: HashEngine>(
        &self,
        engine: &mut E,
        key: &TreeKey,
        state: &mut [u8],
        leaf: u32,
    ) -> Result<(), E::Error> {
        let n = self.n;
        let tree = key.public();
        let next = leaf + 1;
        // The leaves that each job still has to do.
        let mut left = [0; MAX_HEIGHT];
        let left = &mut left[..self.jobs];
        for (left, bytes) in left.iter_mut().zip(state[self.counters()..].as_chunks().0) {
            *left = u32::from_be_bytes(*bytes);
        }

        // The path changes up to the height at which `leaf` first has a left ancestor.
        let turn = leaf.trailing_ones() as usize;
        let mut pair = [0; 2 * MAX_N];
        if turn > 0 {
            pair[..n].copy_from_slice(self.node(state, turn - 1));
            pair[n..2 * n].copy_from_slice(self.node(state, self.keep(turn - 1)));
            let join = Tweak::Join { height: turn as u8 - 1, position: leaf >> turn };
            engine.tweak(&tree, join, &mut pair[..2 * n])?;
        }
        if turn + 1 < self.height && leaf >> (turn + 1) & 1 == 0 {
            self.copy(state, turn, self.keep(turn));
        }
        for height in 0..turn {
            if let Some(left) = left.get_mut(height) {
                self.copy(state, self.job(height), height);
                let exists = Self::target(height, next) >> (self.height - height) == 0;
                *left = u32::from(exists) << height;
            } else {
                self.copy(state, self.retained(height, (next >> height) + 1), height);
            }
        }

        // Which leaves are due depends on the counters alone, so the engine gets them in one batch.
        let mut leaves = heapless::Vec::<u32, MAX_LEAVES>::new();
        let mut updates = heapless::Vec::<Update, MAX_LEAVES>::new();
        for update in (1..self.leaves_a_step()).map_while(|_| Update::take(left)) {
            leaves.extend([(Self::target(update.height, next) << update.height) + update.done]);
            updates.extend([update]);
        }
        leaves.extend((turn == 0).then_some(leaf));
        let mut nodes = [0; MAX_LEAVES * MAX_N];
        let nodes = &mut nodes[..leaves.len() * n];
        if !leaves.is_empty() {
            engine.leaves(&tree, key.seed(), &leaves, nodes)?;
        }

        let new = if turn == 0 { &nodes[updates.len() * n..] } else { &pair[..n] };
        self.node(state, turn).copy_from_slice(new);
        for ((update, &position), value) in updates.iter().zip(&leaves).zip(nodes.chunks(n)) {
            let base = self.stack() + update.beneath;
            let node = Node { height: 0, position, value };
            ladder::push(engine, &tree, &mut state[base * n..], update.done, node, &mut |_| ())?;
            if update.done + 1 == 1 << update.height {
                self.copy(state, base, self.job(update.height));
            }
        }
        for (left, bytes) in left.iter().zip(state[self.counters()..].as_chunks_mut().0) {
            *bytes = left.to_be_bytes();
        }
        Ok(())
    }
}

/// One more leaf for one job.
struct Update {
    height: usize,
    done: u32,
    /// The other jobs' nodes on the stack, all of which lie beneath this job's.
    beneath: usize,
}

impl Update {
    /// Chooses the job whose lowest node on the stack is lowest; one with none counts as its height.
    fn take(left: &mut [u32]) -> Option<Self> {
        let running = || left.iter().enumerate().filter(|&(_, &left)| left != 0);
        let done = |height: usize, left: u32| (1 << height) - left;
        let (height, _) = running().min_by_key(|(_, left)| left.trailing_zeros())?;
        let others = running().filter(|&(other, _)| other != height);
        let beneath = others.map(|(other, &left)| done(other, left).count_ones() as usize).sum();
        let update = Self { height, done: done(height, left[height]), beneath };
        left[height] -= 1;
        Some(update)
    }
}

#[cfg(test)]
mod tests;
