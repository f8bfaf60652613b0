//! The software engines and the adapters give the same bytes.

use std::convert::Infallible;

use hbs_core::engine::{
    Capped, Compact, Fast, Joins, Portable, Rung, Shake256Engine, SoftStream, SplitEngine, Tree,
    ladder,
};
use hbs_core::{HashEngine, HashFn, Params, Policy, Sha256Engine, SoftEngine, TreeParams};
use hbs_testkit::{bytes, conformance};
use sha2::Digest;

use crate::support::Probe;

#[test]
fn sha256_is_sha256_at_every_length_and_split() {
    fn check(mut engine: impl HashEngine<Error = Infallible>) {
        for (len, piece) in (0..200).flat_map(|len| [1, 7, 64, 65, 200].map(|piece| (len, piece))) {
            let message = bytes(len as u64, len);
            let mut digest = vec![0; 1 + len % 32];
            let Ok(mut stream) = engine.begin(HashFn::Sha256);
            message.chunks(piece).for_each(|piece| engine.update(&mut stream, piece).unwrap());
            let Ok(()) = engine.finish(&mut stream, &mut digest);
            assert_eq!(digest, sha2::Sha256::digest(&message)[..digest.len()]);
        }
    }
    check(Sha256Engine::<Portable>::new());
    check(Sha256Engine::<Compact>::new());
}

#[test]
fn every_engine_conforms() {
    conformance::check(&mut Sha256Engine::<Fast>::new(), 12);
    conformance::check(&mut Sha256Engine::<Compact>::new(), 12);
    conformance::check(&mut Shake256Engine::new(), 4);
    for &rung in Rung::ALL {
        conformance::check(&mut Capped::new(SoftEngine::new(), rung), 8);
    }
}

#[test]
fn a_cap_keeps_the_rungs_above_it_unused() {
    for (rung, uses_chains, uses_leaves) in
        [(Rung::Tweak, false, false), (Rung::Chains, true, false), (Rung::Leaves, true, true)]
    {
        let mut probe = Probe::default();
        conformance::check(&mut Capped::new(&mut probe, rung), 1);
        assert_eq!((probe.outside_chains.len() as u64) < probe.hashes, uses_chains);
        assert_eq!(probe.leaves > 0, uses_leaves);
    }
}

/// Takes batches, and notes the bytes in each batch of joins.
#[derive(Default)]
struct Batching {
    soft: SoftEngine,
    joins: Vec<usize>,
}

impl HashEngine for Batching {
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

    fn joins<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        job: Joins,
        nodes: &mut [u8],
    ) -> Result<(), Infallible> {
        self.joins.push(nodes.len());
        ladder::joins(self, tree, job, nodes)
    }
}

#[test]
fn a_batching_engine_gets_an_l_tree_a_level_at_a_time_through_every_wrapper() {
    fn leaf(engine: &mut impl HashEngine<Error: std::fmt::Debug>) -> [u8; 32] {
        let tree = Tree::new(Params::named("XMSS-SHA2_10_256").tree(0), &[1; 32]);
        let mut node = [0; 32];
        ladder::leaves(engine, &tree, &[2; 32], &[5], &mut node).unwrap();
        node
    }
    let expected = leaf(&mut SoftEngine::new());
    let mut engine = Batching::default();
    assert_eq!(leaf(&mut Capped::new(&mut engine, Rung::Tweak)), expected);
    assert!(engine.joins.is_empty());
    assert_eq!(leaf(&mut Capped::new(&mut engine, Rung::Chains)), expected);
    assert_eq!(leaf(&mut SplitEngine::new(SoftEngine::new(), &mut engine)), expected);
    assert_eq!(engine.joins, [33, 17, 8, 4, 2, 1, 1].map(|pairs| 64 * pairs).repeat(2));
    conformance::check(&mut engine, 8);
}
