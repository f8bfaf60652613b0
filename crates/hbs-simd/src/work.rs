//! Cuts a tree's chains, leaves and paths into pieces that fill a plan's backends.

use std::convert::Infallible;

use hbs_core::engine::{Joins, Proof, Span, Tree, Tweak, ladder};
use hbs_core::{Family, HashEngine, ReadError, SoftEngine, Source, TreeParams};

use crate::layout::lms::D_PBLC;
use crate::plan::Plan;
use crate::schedule::Chain;

/// The most chains in one schedule: enough to keep the lanes full, and few enough that their values
/// stay in the CPU's nearest cache. They are those of eight signatures with four-bit digits.
const CHAINS_AT_ONCE: usize = 8 * 67;

/// One tree, and the backends that hash for it.
pub struct InLanes<'a> {
    pub plan: Plan,
    pub tree: &'a Tree<'a>,
}

/// One-time signatures of one tree, with their authentication paths.
pub struct Proofs {
    params: TreeParams,
    leaves: Vec<u32>,
    chains: Vec<Chain>,
    /// `n` bytes for each chain.
    values: Vec<u8>,
    paths: Vec<u8>,
}

impl Proofs {
    pub fn with_capacity(params: TreeParams, count: usize) -> Self {
        Self {
            params,
            leaves: Vec::with_capacity(count),
            chains: Vec::with_capacity(count * params.chains()),
            values: Vec::with_capacity(count * ends_len(params)),
            paths: Vec::with_capacity(count * path_len(params)),
        }
    }

    /// Keeps the buffers for the next signatures.
    fn clear(&mut self) {
        self.leaves.clear();
        self.chains.clear();
        self.values.clear();
        self.paths.clear();
    }

    /// Adds the part of `signature` that signs `digest`.
    pub fn push(
        &mut self,
        signature: &mut impl Source,
        proof: Proof,
        digest: &[u8],
    ) -> Result<(), ReadError> {
        let Proof { leaf, chains_at, path_at } = proof;
        append(&mut self.values, signature, chains_at, ends_len(self.params))?;
        append(&mut self.paths, signature, path_at, path_len(self.params))?;
        let to = self.params.steps();
        let first = self.chains.len();
        self.chains.extend((0..self.params.chains() as u16).map(|number| Chain {
            leaf,
            number,
            span: Span { from: 0, to },
        }));
        // In a loop of its own, the checksum stays in a register.
        let digits = ladder::digits(self.params, digest);
        for (chain, digit) in self.chains[first..].iter_mut().zip(digits) {
            chain.span.from = digit;
        }
        self.leaves.push(leaf);
        Ok(())
    }
}

/// Adds to a buffer the `len` bytes of `signature` from `at` on.
fn append(
    buffer: &mut Vec<u8>,
    signature: &mut impl Source,
    at: usize,
    len: usize,
) -> Result<(), ReadError> {
    if let Some(bytes) = signature.mapped(at, len).filter(|bytes| bytes.len() == len) {
        buffer.extend_from_slice(bytes);
        return Ok(());
    }
    let start = buffer.len();
    buffer.resize(start + len, 0);
    signature.read(at, &mut buffer[start..])
}

/// The bytes in a leaf's chain ends.
fn ends_len(params: TreeParams) -> usize {
    params.chains() * params.n()
}

fn path_len(params: TreeParams) -> usize {
    usize::from(params.height()) * params.n()
}

/// How many lanes the chains could keep busy.
fn parallelism(chains: &[Chain]) -> usize {
    let steps = chains.iter().map(|chain| usize::from(chain.steps()) + 1);
    let (all, longest) = steps.fold((0, 1), |(all, longest), one| (all + one, one.max(longest)));
    all / longest
}

impl InLanes<'_> {
    /// How many proofs [`roots`](Self::roots) should get at once: enough to fill the lanes of the
    /// leaves, and as many times that as one schedule of chains takes.
    pub fn proofs_at_once(&self) -> usize {
        let lanes = self.plan.leaves.lanes();
        lanes * (CHAINS_AT_ONCE / (lanes * self.tree.params().chains())).max(1)
    }

    /// Advances each chain's value in place. With a seed, a chain starts from its secret instead.
    pub fn chains(&self, chains: &[Chain], seed: Option<&[u8]>, values: &mut [u8]) {
        let n = self.tree.params().n();
        // Equal pieces, so that the last is not too small for the lanes.
        let pieces = chains.len().div_ceil(CHAINS_AT_ONCE).max(1);
        let count = chains.len().div_ceil(pieces).max(1);
        for (chains, values) in chains.chunks(count).zip(values.chunks_mut(count * n)) {
            self.plan.batches(parallelism(chains)).chains(self.tree, chains, seed, values);
        }
    }

    /// Joins pairs of nodes, and leaves their parents at the start.
    pub fn joins(&self, job: Joins, nodes: &mut [u8]) {
        for (backend, pairs) in self.plan.deal(nodes.len() / (2 * self.tree.params().n())) {
            backend.joins(self.tree, job, pairs, nodes);
        }
    }

    pub fn leaves_from_seed(&self, seed: &[u8], leaves: &[u32], nodes: &mut [u8]) {
        let params = self.tree.params();
        let lanes = self.plan.leaves.lanes();
        for (leaves, nodes) in leaves.chunks(lanes).zip(nodes.chunks_mut(lanes * params.n())) {
            if self.plan.fills_lanes(leaves.len()) {
                self.plan.leaves.derive(self.tree, seed, leaves, nodes);
                continue;
            }
            let span = Span { from: 0, to: params.steps() };
            let numbers = 0..params.chains() as u16;
            let of_leaf = |&leaf| numbers.clone().map(move |number| Chain { leaf, number, span });
            let chains: Vec<_> = leaves.iter().flat_map(of_leaf).collect();
            let mut ends = vec![0; chains.len() * params.n()];
            self.chains(&chains, Some(seed), &mut ends);
            self.leaves_from_ends(leaves, &mut ends, nodes);
        }
    }

    /// Empties `proofs`, and fills `nodes` with the root to which each led, `n` bytes each.
    pub fn roots(&self, proofs: &mut Proofs, nodes: &mut [u8]) {
        let Proofs { params, leaves, chains, values, paths } = proofs;
        let n = params.n();
        self.chains(chains, None, values);
        let lanes = self.plan.leaves.lanes();
        let ends = values.chunks_mut(lanes * ends_len(*params));
        for ((leaves, ends), nodes) in
            leaves.chunks(lanes).zip(ends).zip(nodes.chunks_mut(lanes * n))
        {
            self.leaves_from_ends(leaves, ends, nodes);
        }
        for (backend, share) in self.plan.deal(leaves.len()) {
            let paths = &paths[share.start * path_len(*params)..];
            let nodes = &mut nodes[share.start * n..share.end * n];
            backend.paths(self.tree, &leaves[share], paths, nodes);
        }
        proofs.clear();
    }

    /// Takes up to one leaf for each lane, and may overwrite `ends`.
    fn leaves_from_ends(&self, leaves: &[u32], ends: &mut [u8], nodes: &mut [u8]) {
        if self.plan.fills_lanes(leaves.len()) {
            return self.plan.leaves.compress(self.tree, leaves, ends, nodes);
        }
        let params = self.tree.params();
        let each = ends.chunks_exact_mut(ends_len(params)).zip(nodes.chunks_exact_mut(params.n()));
        for (&leaf, (ends, node)) in leaves.iter().zip(each) {
            match params.family() {
                Family::Lms => self.lms_leaf(leaf, ends, node),
                Family::Xmss => self.xmss_leaf(leaf, ends, node),
            }
        }
    }

    /// RFC 8554 algorithm 1 step 4, and section 5.3. It is one serial hash, and then another.
    fn lms_leaf(&self, leaf: u32, ends: &[u8], node: &mut [u8]) {
        let mut soft = SoftEngine::new();
        let Ok(mut stream) = soft.begin(self.tree.params().hash());
        for part in [self.tree.id(), &leaf.to_be_bytes(), &D_PBLC.to_be_bytes(), ends] {
            let Ok(()) = soft.update(&mut stream, part);
        }
        let Ok(()) = soft.finish(&mut stream, node);
        let Ok(()) = soft.tweak(self.tree, Tweak::Leaf { leaf }, node);
    }

    fn xmss_leaf(&self, leaf: u32, ends: &mut [u8], node: &mut [u8]) {
        let Ok(()) = ladder::l_tree::<Infallible>(self.tree.params(), leaf, ends, |job, nodes| {
            self.joins(job, nodes);
            Ok(())
        });
        node.copy_from_slice(&ends[..node.len()]);
    }
}
