//! The [`HashEngine`] over the kernels.

use std::convert::Infallible;
use std::num::NonZeroUsize;
use std::sync::LazyLock;

use hbs_core::engine::{Chains, Joins, Node, Proof, SoftStream, Subtree, Tree};
use hbs_core::{HashEngine, HashFn, Policy, SoftEngine, Source, TreeParams, VerifyError};

use crate::plan::Plan;
use crate::schedule::Chain;
use crate::work::{InLanes, Proofs};
use crate::{Kernel, KernelError, subtree};

/// Hashes in vector lanes, and builds trees on several threads. It serves every parameter set.
///
/// No kernel has lanes for SHA-512: those sets get threads alone.
#[derive(Clone, Debug)]
pub struct SimdEngine {
    kernel: Kernel,
    pairs: Option<bool>,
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
        Self { kernel: Kernel::best(), pairs: None, threads: None, soft: SoftEngine::new() }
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

    /// Has the AVX-512 kernel run one register or two in step, whoever made the CPU. For tests.
    #[doc(hidden)]
    #[must_use]
    pub fn with_register_pairs(self, pairs: bool) -> Self {
        Self { pairs: Some(pairs), ..self }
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

    /// `None` if the kernel has no lanes for this tree.
    pub(crate) fn lanes<'a>(&self, tree: &'a Tree<'a>) -> Option<InLanes<'a>> {
        Some(InLanes { plan: Plan::new(self.kernel, self.pairs, tree.params())?, tree })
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
        let Some(lanes) = self.lanes(tree) else { return self.soft.chains(tree, job, values) };
        let chain = |(number, &span)| Chain { leaf: job.leaf, number, span };
        let chains: Vec<_> = (job.first..).zip(job.spans).map(chain).collect();
        lanes.chains(&chains, job.seed, values);
        Ok(())
    }

    fn joins<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        job: Joins,
        nodes: &mut [u8],
    ) -> Result<(), Infallible> {
        let tree = &tree.any();
        let Some(lanes) = self.lanes(tree) else { return self.soft.joins(tree, job, nodes) };
        lanes.joins(job, nodes);
        Ok(())
    }

    fn leaves(
        &mut self,
        tree: &Tree,
        seed: &[u8],
        leaves: &[u32],
        out: &mut [u8],
    ) -> Result<(), Infallible> {
        let Some(lanes) = self.lanes(tree) else {
            return self.soft.leaves(tree, seed, leaves, out);
        };
        lanes.leaves_from_seed(seed, leaves, out);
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
        let Some(lanes) = self.lanes(tree) else {
            return self.soft.root(tree, signature, proof, value);
        };
        let mut proofs = Proofs::with_capacity(tree.params(), 1);
        proofs.push(signature, proof, value)?;
        lanes.roots(&mut proofs, value);
        Ok(())
    }
}
