//! The engines that run on a user's own hasher, peripheral or compression function.

use std::cell::Cell;
use std::convert::Infallible;

use hbs_core::engine::{
    AdapterError, CompressionEngine, DigestEngine, HashUnit, SplitEngine, SplitError, UnitEngine,
};
use hbs_core::{
    HashEngine, HashFn, Params, Policy, Sha256Engine, SignError, SoftEngine, VerifyError,
    VerifyingKey,
};
use hbs_testkit::{WHOLE, conformance, generate, secret, sign, vectors};
use sha2::block_api::compress256;
use sha2::{Digest, Sha256};

use crate::support::{Broken, HSS, LMS, Probe, XMSS_MT};

/// A peripheral with one context. It counts its calls, and can fail one of them.
#[derive(Default)]
struct MockUnit {
    context: Option<Sha256>,
    calls: u64,
    fails_at: Option<u64>,
}

impl MockUnit {
    fn call(&mut self) -> Result<(), Broken> {
        self.calls += 1;
        if self.fails_at == Some(self.calls) { Err(Broken) } else { Ok(()) }
    }
}

impl HashUnit for MockUnit {
    type Error = Broken;

    fn start(&mut self) -> Result<(), Broken> {
        self.context = Some(Sha256::new());
        self.call()
    }

    fn update(&mut self, bytes: &[u8]) -> Result<(), Broken> {
        self.context.as_mut().expect("a hash is open").update(bytes);
        self.call()
    }

    fn finish(&mut self, digest: &mut [u8; 32]) -> Result<(), Broken> {
        *digest = self.context.take().expect("a hash is open").finalize().into();
        self.call()
    }
}

fn compress(state: &mut [u32; 8], blocks: &[[u8; 64]]) -> Result<(), Infallible> {
    compress256(state, blocks);
    Ok(())
}

/// A key's bytes, and its signature of `MESSAGE`.
struct Sample {
    params: Params,
    key: Vec<u8>,
    signature: Vec<u8>,
}

const MESSAGE: &[u8] = b"firmware";

impl Sample {
    fn new(params: Params) -> Self {
        let mut key = generate(SoftEngine::new(), secret(params, 1), WHOLE);
        let signature = sign(&mut key, MESSAGE);
        Self { params, key: key.public_key().as_bytes().to_vec(), signature }
    }

    fn verify<P: Policy, E: HashEngine>(
        &self,
        engine: &mut E,
    ) -> Result<(), VerifyError<E::Error>> {
        let key = VerifyingKey::<P>::new(self.params.scheme(), &self.key).unwrap();
        key.verify(engine, MESSAGE, &self.signature[..])
    }
}

#[test]
fn a_unit_with_one_context_verifies_every_sha256_vector() {
    vectors::verify(&mut UnitEngine::new(MockUnit::default()));
}

#[test]
fn a_compression_function_verifies_every_sha256_vector() {
    vectors::verify(&mut CompressionEngine::new(compress));
}

#[test]
fn the_adapters_conform() {
    conformance::check(&mut DigestEngine::sha256(Sha256::new), 6);
    conformance::check(&mut DigestEngine::sha512(sha2::Sha512::new), 2);
    conformance::check(&mut DigestEngine::shake128(shake::Shake128::default), 2);
    conformance::check(&mut DigestEngine::shake256(shake::Shake256::default), 4);
    conformance::check(&mut CompressionEngine::new(compress), 12);
    conformance::check(&mut SplitEngine::new(<Sha256Engine>::new(), SoftEngine::new()), 8);
}

#[test]
fn a_unit_has_room_for_the_chains_of_each_policy() {
    fn check<P: Policy>() {
        for &params in P::SETS.unwrap() {
            let mut engine = UnitEngine::new(MockUnit::default());
            assert_eq!(Sample::new(params).verify::<P, _>(&mut engine), Ok(()), "{params}");
        }
    }
    hbs_core::policy!(W8 = ["5/8"]);
    hbs_core::policy!(W4 = ["5/4"]);
    hbs_core::policy!(W2 = ["5/2", LMS]);
    hbs_core::policy!(W1Below = ["5/4,5/1"]);
    hbs_core::policy!(Xmss = [XMSS_MT]);
    check::<W8>();
    check::<W4>();
    check::<W2>();
    check::<W1Below>();
    check::<Xmss>();
}

#[test]
fn a_second_hash_on_a_unit_closes_the_first() {
    let mut engine = UnitEngine::new(MockUnit::default());
    let mut first = engine.begin(HashFn::Sha256).unwrap();
    let mut second = engine.begin(HashFn::Sha256).unwrap();
    let mut digest = [0; 32];
    assert_eq!(engine.update(&mut first, b"lost"), Err(AdapterError::Interleaved));
    assert_eq!(engine.finish(&mut first, &mut digest), Err(AdapterError::Interleaved));
    engine.finish(&mut second, &mut digest).unwrap();
    assert_eq!(digest[..], Sha256::digest([])[..]);
    assert_eq!(engine.update(&mut second, b"late"), Err(AdapterError::Interleaved));
}

#[test]
fn a_unit_signs_only_with_a_second_engine_for_the_check() {
    let params = Params::named(HSS);
    let mut key = generate(UnitEngine::new(MockUnit::default()), secret(params, 1), WHOLE);
    let mut signature = vec![0; params.signature_len()];
    let refused = key.sign(MESSAGE, &mut signature);
    assert_eq!(refused, Err(SignError::Engine(AdapterError::Interleaved)));
    assert_eq!(key.next_index(), 0);

    let mut key = key.with_checker(<Sha256Engine>::new()).unwrap();
    key.sign(MESSAGE, &mut signature).unwrap();
    assert_eq!(signature, Sample::new(params).signature);
}

#[test]
fn a_failure_of_the_hardware_is_never_a_verdict() {
    for name in [HSS, XMSS_MT, "XMSSMT-SHA2_20/4_256"] {
        let sample = Sample::new(Params::named(name));
        let failed = Err(VerifyError::Engine(AdapterError::Unit(Broken)));
        for fails_at in (1..20).chain([100]) {
            let unit = MockUnit { fails_at: Some(fails_at), ..MockUnit::default() };
            assert_eq!(sample.verify::<hbs_core::AnySet, _>(&mut UnitEngine::new(unit)), failed);

            let calls = Cell::new(0);
            let mut engine = CompressionEngine::new(|state, blocks| {
                calls.set(calls.get() + 1);
                compress256(state, blocks);
                if calls.get() == fails_at {
                    state.fill(0);
                    return Err(Broken);
                }
                Ok(())
            });
            assert_eq!(sample.verify::<hbs_core::AnySet, _>(&mut engine), failed);
            assert_eq!(calls.get(), fails_at);
            // Nothing from the failed call stays in the engine.
            if fails_at < 6 {
                assert_eq!(sample.verify::<hbs_core::AnySet, _>(&mut engine), Ok(()));
            }
        }
    }
}

#[test]
fn an_adapter_refuses_another_hash() {
    let mut unit = UnitEngine::new(MockUnit::default());
    assert!(matches!(unit.begin(HashFn::Shake256), Err(AdapterError::WrongHash)));
    let mut compression = CompressionEngine::new(compress);
    assert!(matches!(compression.begin(HashFn::Sha512), Err(AdapterError::WrongHash)));
    let mut shake = DigestEngine::shake256(shake::Shake256::default);
    assert!(matches!(shake.begin(HashFn::Sha256), Err(AdapterError::WrongHash)));
}

#[test]
fn a_split_engine_keeps_plain_hashes_and_signatures_apart() {
    let mut plain = Probe::default();
    let mut signatures = Probe::default();
    let mut engine = SplitEngine::new(&mut plain, &mut signatures);
    let mut stream = engine.begin(HashFn::Sha256).unwrap();
    engine.finish(&mut stream, &mut [0; 32]).unwrap();
    let sample = Sample::new(Params::named(LMS));
    assert_eq!(sample.verify::<hbs_core::AnySet, _>(&mut engine), Ok(()));
    assert_eq!(plain.hashes, 1);

    let mut engine = SplitEngine::new(plain, Probe::faulty(3, true));
    let failed = Err(VerifyError::Engine(SplitError::Signatures(Broken)));
    assert_eq!(sample.verify::<hbs_core::AnySet, _>(&mut engine), failed);
}
