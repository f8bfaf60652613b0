//! A kernel's bare rate, and the SHA-256 compressions that each operation needs.

use std::cell::Cell;
use std::convert::Infallible;

use hbs_core::engine::{Chains, SoftStream, Span, Tree};
use hbs_core::{HashEngine, HashFn, Params, Policy, SoftEngine, TreeParams};
use hbs_simd::{Kernel, SimdEngine};

use crate::contenders::Set;
use crate::operations::{Operation, PER_TURN, message, seconds_each};

/// The seconds for one compression in a loop of nothing but LMS chain steps, with all lanes full.
pub fn seconds(kernel: Kernel) -> f64 {
    const SPANS: [Span; 32] = [Span { from: 0, to: u8::MAX }; _];
    let mut engine = SimdEngine::with_kernel(kernel).unwrap();
    let tree = Tree::new(Params::named("10/8").tree(0), &[7; 16]);
    let mut values = [1; SPANS.len() * 32];
    let mut run = || {
        let job = Chains { leaf: 0, first: 0, spans: &SPANS, seed: None };
        let Ok(()) = engine.chains(&tree, job, &mut values);
    };
    // The first run wakes the vector units.
    run();
    seconds_each(2 * SPANS.len() as u64 * u64::from(u8::MAX), || [run(), run()])
}

/// The compressions for one key, or for one signature on average. Signing includes its self-check.
pub fn compressions(set: Set, operation: Operation) -> f64 {
    let blocks = Cell::new(0);
    let counter = || Counter { soft: SoftEngine::new(), blocks: &blocks };
    let mut key = hbs_testkit::generate(counter(), set.secret(), hbs_testkit::WHOLE);
    let keygen = blocks.take();
    let signatures: Vec<_> =
        (0..PER_TURN).map(|k| hbs_testkit::sign(&mut key, &message(k))).collect();
    let signing = blocks.take();
    for (k, signature) in (0..).zip(&signatures) {
        let public = key.public_key().verifying_key();
        public.verify(&mut counter(), &message(k), &signature[..]).unwrap();
    }
    match operation {
        Operation::Keygen => keygen as f64,
        Operation::Sign => signing as f64 / PER_TURN as f64,
        Operation::Verify | Operation::Batch => blocks.get() as f64 / PER_TURN as f64,
    }
}

/// Counts the blocks of each hash. XMSS's `PRF` always starts with the same block, which any fast
/// implementation compresses only once, so that one is left out.
struct Counter<'a> {
    soft: SoftEngine,
    blocks: &'a Cell<u64>,
}

struct Counted {
    stream: SoftStream,
    bytes: u64,
}

const BLOCK: u64 = 64;
/// The end mark and the length.
const LEAST_PADDING: u64 = 9;

impl HashEngine for Counter<'_> {
    type Error = Infallible;
    type Stream = Counted;

    fn serves(&self, params: TreeParams) -> bool {
        params.hash() == HashFn::Sha256
    }

    fn begin(&mut self, hash: HashFn) -> Result<Counted, Infallible> {
        Ok(Counted { stream: self.soft.begin(hash)?, bytes: 0 })
    }

    fn begin_prf<P: Policy>(&mut self, tree: &Tree<P>) -> Result<Counted, Infallible> {
        Ok(Counted { stream: self.soft.begin_prf(tree)?, bytes: 0 })
    }

    fn update(&mut self, counted: &mut Counted, bytes: &[u8]) -> Result<(), Infallible> {
        counted.bytes += bytes.len() as u64;
        self.soft.update(&mut counted.stream, bytes)
    }

    fn finish(&mut self, counted: &mut Counted, out: &mut [u8]) -> Result<(), Infallible> {
        self.blocks.update(|blocks| blocks + (counted.bytes + LEAST_PADDING).div_ceil(BLOCK));
        self.soft.finish(&mut counted.stream, out)
    }
}
