//! Each kernel gives the software engine's bytes, on every rung, width and layout.
//!
//! `cargo xtask kernel` runs `every_kernel` on emulated CPUs. The software engine would take most
//! of that time, so its results stand here as fingerprints, which `software_engine` checks.

use std::num::NonZeroUsize;

use hbs_core::engine::{Chains, Proof, Span, Subtree, Tree};
use hbs_core::{HashEngine, HashFn, Params, SoftEngine};
use hbs_simd::{Kernel, Signed, SimdEngine};

/// A set for each layout of hash inputs, and the extremes of LMS's chain count and length.
const FINGERPRINTS: [(&str, u64); 12] = [
    ("LMS_SHA256_M32_H25/LMOTS_SHA256_N32_W1", 0xd5fb_7186_b768_3703),
    ("LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4", 0x66f7_9b46_7189_52c2),
    ("LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W2", 0x02fa_c282_07f4_b599),
    ("LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W8", 0x09cc_f018_92f1_9747),
    ("LMS_SHAKE_M32_H20/LMOTS_SHAKE_N32_W2", 0x37cf_b3ee_b9c2_6351),
    ("LMS_SHAKE_M24_H10/LMOTS_SHAKE_N24_W1", 0xa2ed_909f_dbb1_736a),
    ("XMSSMT-SHA2_60/3_256", 0x0dd7_b7b2_2aa7_6270),
    ("XMSSMT-SHA2_60/6_192", 0x4333_0bca_3aab_3eef),
    ("XMSSMT-SHAKE_60/3_256", 0x54f2_bac0_147f_eeb6),
    ("XMSSMT-SHAKE_60/6_512", 0xce29_5fc8_dfc1_2257),
    ("XMSSMT-SHAKE256_60/6_256", 0xc96e_6a6e_1c13_af5d),
    ("XMSSMT-SHAKE256_60/3_192", 0x655e_60dc_7eac_062d),
];

#[test]
fn software_engine() {
    let found = FINGERPRINTS.map(|(set, _)| (set, fingerprint(SoftEngine::new(), set)));
    assert!(found == FINGERPRINTS, "the software engine gives {found:#x?}");
}

/// Takes the kernel that `HBS_TEST_KERNEL` demands, or else all that this CPU has.
#[test]
fn every_kernel() {
    let kernels = match std::env::var("HBS_TEST_KERNEL") {
        Ok(name) => vec![name.parse().unwrap()],
        Err(_) => Kernel::available().collect(),
    };
    for kernel in kernels {
        let engine = SimdEngine::with_kernel(kernel).unwrap().with_threads(NonZeroUsize::MIN);
        let single = engine.clone().with_register_pairs(false);
        for (set, expected) in FINGERPRINTS {
            assert_eq!(fingerprint(single.clone(), set), expected, "{kernel} on {set}");
        }
        a_full_batch_verifies(single.clone(), "5/1");
        a_full_batch_verifies(single, "LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W1");
        if kernel == Kernel::Avx512 {
            let paired = engine.with_register_pairs(true);
            for (set, expected) in FINGERPRINTS.into_iter().filter(|(set, _)| set.contains("SHA2"))
            {
                assert_eq!(fingerprint(paired.clone(), set), expected, "paired registers on {set}");
            }
            a_full_batch_verifies(paired, "5/1");
        }
    }
}

/// A batch has a leaf and a path in each lane, which no job of the engine trait has.
fn a_full_batch_verifies(mut engine: SimdEngine, set: &str) {
    let secret = hbs_testkit::secret(Params::named(set), 1);
    let mut signer = hbs_testkit::generate(engine.clone(), secret, hbs_testkit::WHOLE);
    let signatures: Vec<_> = (0..32).map(|_| hbs_testkit::sign(&mut signer, b"same")).collect();
    let key = signer.public_key().verifying_key();
    let mut batch: Vec<_> =
        signatures.iter().map(|signature| Signed { key, message: b"same", signature }).collect();
    batch[19].message = b"other";
    let verdicts = engine.verify_batch(&batch);
    assert!((0..32).all(|k| verdicts[k].is_ok() == (k != 19)), "{} on {set}", engine.kernel());
}

/// The start of the SHA-256 of all that `engine` makes of some fixed jobs.
fn fingerprint(engine: impl Engine, set: &str) -> u64 {
    let params = Params::named(set).tree(0);
    let mut random = Random(0x9e37_79b9_7f4a_7c15);
    let id = random.bytes(params.id_len());
    let seed = random.bytes(params.n());
    let tree = Tree::new(params, &id).at(2, random.below(1 << 40));
    let mut jobs = Jobs { engine, tree, seed, random };
    let results = [jobs.chains(), jobs.leaves(), jobs.subtree(), jobs.root()].concat();

    let mut soft = SoftEngine::new();
    let mut digest = [0; 8];
    let Ok(mut stream) = soft.begin(HashFn::Sha256);
    let Ok(()) = soft.update(&mut stream, &results);
    let Ok(()) = soft.finish(&mut stream, &mut digest);
    u64::from_be_bytes(digest)
}

trait Engine: HashEngine<Error = std::convert::Infallible> {}
impl Engine for SoftEngine {}
impl Engine for SimdEngine {}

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
}

struct Jobs<'a, E> {
    engine: E,
    tree: Tree<'a>,
    seed: Vec<u8>,
    random: Random,
}

impl<E: Engine> Jobs<'_, E> {
    fn leaf(&mut self) -> u32 {
        self.random.below(1 << self.tree.params().height()) as u32
    }

    /// These counts reach each width of each kernel, with lanes to spare and to refill.
    fn chains(&mut self) -> Vec<u8> {
        let params = self.tree.params();
        let mut results = Vec::new();
        for count in [0, 1, 3, 4, 9, 26, params.chains()] {
            for from_seed in [false, true] {
                let span = |_| {
                    let to = self.random.below(u64::from(params.steps()) + 1);
                    let from = if from_seed { 0 } else { self.random.below(to + 1) };
                    Span { from: from as u8, to: to as u8 }
                };
                let spans: Vec<_> = (0..count).map(span).collect();
                let leaf = self.leaf();
                let first = (params.chains() - count) as u16;
                let seed = from_seed.then_some(&self.seed[..]);
                let job = Chains { leaf, first, spans: &spans, seed };
                let mut values = self.random.bytes(count * params.n());
                let Ok(()) = self.engine.chains(&self.tree, job, &mut values);
                results.extend(values);
            }
        }
        results
    }

    /// One more than fills the widest kernel.
    fn leaves(&mut self) -> Vec<u8> {
        let params = self.tree.params();
        let count = if params.hash() == HashFn::Sha256 { 33 } else { 9 };
        let mut leaves: Vec<_> = (0..count).map(|_| self.leaf()).collect();
        leaves[1] = (1 << params.height()) - 1;
        let mut nodes = vec![0; count * params.n()];
        let Ok(()) = self.engine.leaves(&self.tree, &self.seed, &leaves, &mut nodes);
        nodes
    }

    /// Joins are the subject, so only sets with short chains get many leaves. XMSS has its L-trees.
    fn subtree(&mut self) -> Vec<u8> {
        let height = if self.tree.params().w() <= 2 { 6 } else { 1 };
        let job = Subtree { height, position: self.leaf() >> height, lowest: 0 };
        let mut nodes = Vec::new();
        let Ok(()) = self.engine.subtree(&self.tree, &self.seed, job, &mut |node| {
            nodes.push([&[node.height][..], &node.position.to_be_bytes(), node.value].concat());
        });
        nodes.sort();
        nodes.concat()
    }

    fn root(&mut self) -> Vec<u8> {
        let params = self.tree.params();
        let n = params.n();
        let proof = Proof { leaf: self.leaf(), chains_at: 3, path_at: 3 + params.chains() * n };
        let signature = self.random.bytes(proof.path_at + usize::from(params.height()) * n);
        let mut value = self.random.bytes(n);
        self.engine.root(&self.tree, &mut &signature[..], proof, &mut value).unwrap();
        value
    }
}
