//! Each kernel gives the software engine's bytes, on every rung and for every layout.
//!
//! `cargo xtask kernel` runs this program on emulated CPUs too, so it is brief and reads no files.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use hbs_core::engine::{Chains, Proof, Span, Subtree, Tree};
use hbs_core::{HashEngine, HashFn, Params, SoftEngine, TreeParams};
use hbs_simd::{Kernel, SimdEngine};

/// A set for each layout of hash inputs, and the extremes of LMS's chain count and length.
const SETS: [&str; 12] = [
    "LMS_SHA256_M32_H25/LMOTS_SHA256_N32_W1",
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4",
    "LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W2",
    "LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W8",
    "LMS_SHAKE_M32_H20/LMOTS_SHAKE_N32_W2",
    "LMS_SHAKE_M24_H10/LMOTS_SHAKE_N24_W1",
    "XMSSMT-SHA2_60/3_256",
    "XMSSMT-SHA2_60/6_192",
    "XMSSMT-SHAKE_60/3_256",
    "XMSSMT-SHAKE_60/6_512",
    "XMSSMT-SHAKE256_60/6_256",
    "XMSSMT-SHAKE256_60/3_192",
];

/// The kernel that `HBS_TEST_KERNEL` demands, or else all that this CPU has.
fn engines() -> Vec<SimdEngine> {
    let kernels = match std::env::var("HBS_TEST_KERNEL") {
        Ok(name) => vec![name.parse().unwrap()],
        Err(_) => Kernel::available().collect(),
    };
    let engine = |kernel| SimdEngine::with_kernel(kernel).unwrap().with_threads(NonZeroUsize::MIN);
    kernels.into_iter().map(engine).collect()
}

/// A seeded xorshift generator.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 8) % limit
    }

    fn bytes(&mut self, len: usize) -> Vec<u8> {
        (0..len).map(|_| self.below(256) as u8).collect()
    }

    fn leaf(&mut self, params: TreeParams) -> u32 {
        self.below(1 << params.height()) as u32
    }
}

/// Calls `check` with a random tree and seed of each set.
fn for_each_tree(check: impl Fn(&Tree, &[u8], &mut Random)) {
    let mut random = Random(0x9e37_79b9_7f4a_7c15);
    for name in SETS {
        let params = Params::named(name).tree(0);
        let (id, seed) = (random.bytes(params.id_len()), random.bytes(params.n()));
        check(&Tree::new(params, &id).at(2, random.below(1 << 40)), &seed, &mut random);
    }
}

/// Asserts that `$run` gives the same with `$engine` bound to the software engine and to each other.
macro_rules! assert_engines_agree {
    ($tree:expr, |$engine:ident| $run:expr) => {{
        let $engine = &mut SoftEngine::new();
        let expected = $run;
        for $engine in &mut engines() {
            assert!($run == expected, "{} differs on {}", $engine.kernel(), $tree.params());
        }
    }};
}

#[test]
fn chains_of_any_lengths_and_number() {
    for_each_tree(|tree, seed, random| {
        let params = tree.params();
        // These counts reach each width of each kernel, with lanes to spare and to refill.
        for count in [0, 1, 2, 3, 6, 19, 26, params.chains()] {
            for seed in [None, Some(seed)] {
                let spans: Vec<_> = (0..count)
                    .map(|_| {
                        let to = random.below(u64::from(params.steps()) + 1) as u8;
                        let from = if seed.is_some() { 0 } else { random.below(u64::from(to) + 1) };
                        Span { from: from as u8, to }
                    })
                    .collect();
                let first = (params.chains() - count) as u16;
                let job = Chains { leaf: random.leaf(params), first, spans: &spans, seed };
                let start = random.bytes(count * params.n());
                assert_engines_agree!(tree, |engine| {
                    let mut values = start.clone();
                    engine.chains(tree, job, &mut values).unwrap();
                    values
                });
            }
        }
    });
}

#[test]
fn leaves_in_full_lanes_and_left_over() {
    for_each_tree(|tree, seed, random| {
        let params = tree.params();
        let count = if params.hash() == HashFn::Sha256 { 33 } else { 9 };
        let mut leaves: Vec<_> = (0..count).map(|_| random.leaf(params)).collect();
        leaves[1] = (1 << params.height()) - 1;
        assert_engines_agree!(tree, |engine| {
            let mut out = vec![0; count * params.n()];
            engine.leaves(tree, seed, &leaves, &mut out).unwrap();
            out
        });
    });
}

#[test]
fn every_node_of_a_subtree() {
    for_each_tree(|tree, seed, random| {
        // Only the sets with short chains: joins are the subject, and emulators are slow.
        let height = if tree.params().w() <= 2 { 6 } else { 1 };
        let job = Subtree { height, position: random.leaf(tree.params()) >> height, lowest: 0 };
        assert_engines_agree!(tree, |engine| {
            let mut nodes = BTreeMap::new();
            let mut report = |node: hbs_core::engine::Node| {
                assert_eq!(nodes.insert((node.height, node.position), node.value.to_vec()), None);
            };
            engine.subtree(tree, seed, job, &mut report).unwrap();
            nodes
        });
    });
}

#[test]
fn roots_from_signatures() {
    for_each_tree(|tree, _, random| {
        let (params, n) = (tree.params(), tree.params().n());
        let path_at = 3 + params.chains() * n;
        let signature = random.bytes(path_at + usize::from(params.height()) * n);
        for digest in [random.bytes(n), vec![0; n], vec![0xff; n]] {
            let proof = Proof { leaf: random.leaf(params), chains_at: 3, path_at };
            assert_engines_agree!(tree, |engine| {
                let mut value = digest.clone();
                engine.root(tree, &mut &signature[..], proof, &mut value).unwrap();
                value
            });
        }
    });
}
