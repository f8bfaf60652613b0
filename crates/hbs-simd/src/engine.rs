//! The [`HashEngine`] over the kernels.

use std::convert::Infallible;
use std::num::NonZeroUsize;
use std::sync::LazyLock;

use hbs_core::engine::ladder::{self, MAX_CHAINS};
use hbs_core::engine::{Chains, Node, Proof, SoftStream, Span, Subtree, Tree, Tweak};
use hbs_core::{
    Family, HashEngine, HashFn, MAX_N, Policy, SoftEngine, Source, TreeParams, VerifyError,
};

use crate::backend::{Row, length};
use crate::plan::Plan;
use crate::{Kernel, KernelError, subtree};

/// The domain of the hash over an LMS leaf's chain ends (`D_PBLC` in RFC 8554).
const LMS_PUBLIC_KEY: [u8; 2] = [0x80; 2];

/// Hashes in vector lanes, and builds trees on several threads. It serves every parameter set.
///
/// No kernel has lanes for SHA-512: those sets get threads alone.
#[derive(Clone, Debug)]
pub struct SimdEngine {
    kernel: Kernel,
    threads: Option<NonZeroUsize>,
    soft: SoftEngine,
}

impl Default for SimdEngine {
    fn default() -> Self {
        Self::new()
    }
}

impl SimdEngine {
    /// An engine on the fastest kernel that this CPU has, with a thread for each core.
    pub fn new() -> Self {
        Self { kernel: Kernel::best(), threads: None, soft: SoftEngine::new() }
    }

    /// An engine on this kernel, with a thread for each core.
    pub fn with_kernel(kernel: Kernel) -> Result<Self, KernelError> {
        if kernel.is_available() {
            Ok(Self { kernel, ..Self::new() })
        } else {
            Err(KernelError::Unavailable(kernel))
        }
    }

    /// Builds trees on at most this many threads, the caller's included. They live only as long as
    /// one call of [`HashEngine::subtree`].
    #[must_use]
    pub fn with_threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The kernel in use.
    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// The most threads that build a tree.
    pub fn threads(&self) -> NonZeroUsize {
        // Asking reads several files on Linux, and a verifier never needs the answer.
        static CORES: LazyLock<NonZeroUsize> =
            LazyLock::new(|| std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN));
        self.threads.unwrap_or_else(|| *CORES)
    }

    fn plan(&self, tree: &Tree) -> Option<Plan> {
        Plan::new(self.kernel, tree.params())
    }

    /// Joins the pairs of a row, and leaves their parents at its start.
    pub(crate) fn join_row(&mut self, tree: &Tree, row: Row, nodes: &mut [u8]) {
        let n = tree.params().n();
        if let Some(plan) = self.plan(tree) {
            return join_row(&plan, tree, row, nodes);
        }
        for pair in 0..nodes.len() / (2 * n) {
            let at = 2 * n * pair;
            let Ok(()) = self.soft.tweak(tree, row.tweak(pair), &mut nodes[at..at + 2 * n]);
            nodes.copy_within(at..at + n, pair * n);
        }
    }

    /// Runs all of a leaf's chains to their ends side by side, and makes the leaf node of those.
    fn leaf(&mut self, plan: &Plan, tree: &Tree, job: Chains, values: &mut [u8], node: &mut [u8]) {
        run_chains(plan, tree, job, values);
        let (params, leaf) = (tree.params(), job.leaf);
        match params.family() {
            Family::Lms => {
                let Ok(mut stream) = self.begin(params.hash());
                for part in [tree.id(), &leaf.to_be_bytes(), &LMS_PUBLIC_KEY, values] {
                    let Ok(()) = self.update(&mut stream, part);
                }
                let Ok(()) = self.finish(&mut stream, node);
                let Ok(()) = self.soft.tweak(tree, Tweak::Leaf { leaf }, node);
            }
            Family::Xmss => {
                let (n, mut count, mut height) = (params.n(), params.chains(), 0);
                while count > 1 {
                    join_row(plan, tree, Row::LTree { height, leaf }, &mut values[..count * n]);
                    if count % 2 == 1 {
                        values.copy_within((count - 1) * n..count * n, count / 2 * n);
                    }
                    (count, height) = (count.div_ceil(2), height + 1);
                }
                node.copy_from_slice(&values[..n]);
            }
        }
    }
}

fn run_chains(plan: &Plan, tree: &Tree, job: Chains, values: &mut [u8]) {
    let steps = job.spans.iter().map(|&span| usize::from(length(span)) + 1);
    let (total, longest) = (steps.clone().sum::<usize>(), steps.max().unwrap_or(1));
    plan.batches(total / longest).chains(tree, job, values);
}

fn join_row(plan: &Plan, tree: &Tree, row: Row, nodes: &mut [u8]) {
    let mut pairs = 0..nodes.len() / (2 * tree.params().n());
    while !pairs.is_empty() {
        let backend = plan.batches(pairs.len());
        let whole = pairs.len() - pairs.len() % backend.lanes();
        let end = if whole == 0 { pairs.end } else { pairs.start + whole };
        backend.joins(tree, row, pairs.start..end, nodes);
        pairs.start = end;
    }
}

impl HashEngine for SimdEngine {
    type Error = Infallible;
    type Stream = SoftStream;

    const BATCH: bool = true;

    fn serves(&self, _: TreeParams) -> bool {
        true
    }

    fn begin(&mut self, hash: HashFn) -> Result<SoftStream, Infallible> {
        self.soft.begin(hash)
    }

    fn update(&mut self, stream: &mut SoftStream, bytes: &[u8]) -> Result<(), Infallible> {
        self.soft.update(stream, bytes)
    }

    fn finish(&mut self, stream: &mut SoftStream, out: &mut [u8]) -> Result<(), Infallible> {
        self.soft.finish(stream, out)
    }

    fn begin_prf<P: Policy>(&mut self, tree: &Tree<P>) -> Result<SoftStream, Infallible> {
        self.soft.begin_prf(tree)
    }

    fn chains<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        job: Chains,
        values: &mut [u8],
    ) -> Result<(), Infallible> {
        let tree = &tree.any();
        let Some(plan) = self.plan(tree) else { return self.soft.chains(tree, job, values) };
        run_chains(&plan, tree, job, values);
        Ok(())
    }

    fn leaves(
        &mut self,
        tree: &Tree,
        seed: &[u8],
        leaves: &[u32],
        out: &mut [u8],
    ) -> Result<(), Infallible> {
        let Some(plan) = self.plan(tree) else { return self.soft.leaves(tree, seed, leaves, out) };
        let (params, lanes) = (tree.params(), plan.leaves.lanes());
        for (leaves, out) in leaves.chunks(lanes).zip(out.chunks_mut(lanes * params.n())) {
            if leaves.len() * 4 > lanes * 3 {
                plan.leaves.leaves(tree, seed, leaves, out);
                continue;
            }
            // Too few leaves for the lanes, which take the chains of one leaf at a time instead.
            let spans = &[Span { from: 0, to: params.steps() }; MAX_CHAINS][..params.chains()];
            let mut values = vec![0; spans.len() * params.n()];
            for (&leaf, node) in leaves.iter().zip(out.chunks_exact_mut(params.n())) {
                let job = Chains { leaf, first: 0, spans, seed: Some(seed) };
                self.leaf(&plan, tree, job, &mut values, node);
            }
        }
        Ok(())
    }

    fn subtree(
        &mut self,
        tree: &Tree,
        seed: &[u8],
        job: Subtree,
        report: &mut dyn FnMut(Node),
    ) -> Result<(), Infallible> {
        subtree::build(self, tree, seed, job, report);
        Ok(())
    }

    fn root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        signature: &mut impl Source,
        proof: Proof,
        value: &mut [u8],
    ) -> Result<(), VerifyError<Infallible>> {
        let tree = &tree.any();
        let Some(plan) = self.plan(tree) else {
            return self.soft.root(tree, signature, proof, value);
        };
        let (params, n) = (tree.params(), tree.params().n());
        let spans: Vec<_> =
            ladder::digits(params, value).map(|from| Span { from, to: params.steps() }).collect();
        let mut values = vec![0; spans.len() * n];
        signature.read(proof.chains_at, &mut values)?;
        let job = Chains { leaf: proof.leaf, first: 0, spans: &spans, seed: None };
        self.leaf(&plan, tree, job, &mut values, value);

        let pair = &mut [0; 2 * MAX_N][..2 * n];
        for height in 0..params.height() {
            let position = proof.leaf >> height;
            let ours = (position & 1) as usize * n;
            pair[ours..][..n].copy_from_slice(value);
            signature.read(proof.path_at + usize::from(height) * n, &mut pair[n - ours..][..n])?;
            join_row(&plan, tree, Row::Tree { height, first: position >> 1 }, pair);
            value.copy_from_slice(&pair[..n]);
        }
        Ok(())
    }
}
