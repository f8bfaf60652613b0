//! What the tests of every engine share: known answers, a conformance suite, and keys to test with.

pub mod conformance;
pub mod vectors;

use std::fmt::Debug;
use std::io::Write;

use hbs_core::sign::{Cache, Traversal, VolatileStore};
use hbs_core::{HashEngine, Params, PublicKey, SecretKey, SigningKey, State, StateStore};
use proptest::test_runner::{Config, RngSeed};

/// A key that lives in memory.
pub type TestKey<E> = SigningKey<E, VolatileStore, Vec<u8>>;

/// Keeps each tree whole.
pub const WHOLE: Traversal = Traversal::Stored { levels: 25 };

/// A proptest configuration that runs the same cases each time. `PROPTEST_RNG_SEED` picks others.
pub fn seeded(cases: u32) -> Config {
    let mut config = Config { cases, failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(0x686273);
    }
    config
}

/// Says that a test cannot run here, past the test harness's capture.
///
/// # Panics
/// In CI, where every test must run.
pub fn skip(why: &str) {
    let in_ci = std::env::var("CI").is_ok_and(|value| !value.is_empty() && value != "false");
    assert!(!in_ci, "this test must run in CI: {why}");
    announce_skip(why);
}

fn announce_skip(why: &str) {
    writeln!(std::io::stderr(), "SKIPPED: {why}").expect("standard error is open");
}

/// Bytes that look random and depend on `seed` alone (SplitMix64).
pub fn bytes(seed: u64, len: usize) -> Vec<u8> {
    let word = |at: u64| {
        let x = seed.wrapping_mul(0xd129_0d3b_a5c4_1f87) ^ at.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (x ^ x >> 31).to_le_bytes()
    };
    (1..).flat_map(word).take(len).collect()
}

/// A secret key that depends on `seed` alone.
pub fn secret(params: Params, seed: u64) -> SecretKey {
    SecretKey::new(params, &bytes(seed, params.seed_len())).expect("the length is the set's")
}

/// An empty cache.
pub fn cache(params: &Params, traversal: Traversal) -> Cache<Vec<u8>> {
    Cache::new(traversal, vec![0; traversal.cache_len(params)])
}

/// A new key.
pub fn generate<E: HashEngine<Error: Debug>>(
    engine: E,
    secret: SecretKey,
    traversal: Traversal,
) -> TestKey<E> {
    let cache = cache(secret.params(), traversal);
    SigningKey::generate(secret, engine, VolatileStore::new(), cache).expect("making a key")
}

/// A key that signs next at `index`.
pub fn open_at<E: HashEngine<Error: Debug>>(
    engine: E,
    (secret, public): (SecretKey, &PublicKey),
    cache: Cache<Vec<u8>>,
    index: u64,
) -> TestKey<E> {
    let mut store = VolatileStore::new();
    let Ok(()) = store.store(&State::new(index..secret.params().capacity()));
    SigningKey::open(secret, public.clone(), engine, store, cache).expect("opening a key")
}

/// The key's next signature.
pub fn sign<E: HashEngine<Error: Debug>>(key: &mut TestKey<E>, message: &[u8]) -> Vec<u8> {
    let mut signature = vec![0; key.params().signature_len()];
    key.sign(message, &mut signature).expect("signing");
    signature
}
