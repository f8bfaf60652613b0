//! One wrong or failed hash, anywhere in a key's life: no bad signature leaves, and no one-time key
//! signs two values.

use std::collections::HashMap;

use hbs_core::sign::{Cache, Traversal};
use hbs_core::{
    Params, PublicKey, Scheme, SignError, SignatureInfo, SigningKey, SoftEngine, State,
};
use hbs_testkit::{WHOLE, generate, secret};
use proptest::prelude::*;

use crate::support::{Disk, HSS, Probe, XMSS_MT};

const TRAVERSALS: [Traversal; 2] = [Traversal::Bds { k: 3 }, Traversal::Stored { levels: 4 }];

struct Life {
    params: Params,
    public: PublicKey,
    traversal: Traversal,
}

#[derive(Default)]
struct Outcome {
    withheld: u32,
    skipped: bool,
}

impl Life {
    fn new(name: &str, traversal: Traversal) -> Self {
        let params = Params::named(name);
        let public = generate(SoftEngine::new(), secret(params, 1), WHOLE).public_key().clone();
        Self { params, public, traversal }
    }

    /// Signs across a tree boundary, restarts with the saved cache, and restarts without it.
    fn run(&self, engine: &mut Probe) -> Outcome {
        let Self { params, ref public, traversal } = *self;
        let disk = Disk::holding(&State::new(31..params.capacity()));
        let empty = vec![0; traversal.cache_len(&params)];
        let mut saved = empty.clone();
        let mut outcome = Outcome::default();
        let mut signed = HashMap::new();
        let mut attempts = 0;
        for (keeps_cache, signatures) in [(false, 2), (true, 1), (false, 2)] {
            let cache = Cache::new(traversal, if keeps_cache { saved } else { empty.clone() });
            let mut key = SigningKey::open(
                secret(params, 1),
                public.clone(),
                &mut *engine,
                disk.clone(),
                cache,
            )
            .unwrap();
            for _ in 0..signatures {
                attempts += 1;
                let message = [attempts];
                let mut out = vec![0; params.signature_len()];
                match key.sign(&message, &mut out) {
                    Ok(_) => self.release(&message, &out, &disk, &mut signed),
                    Err(SignError::SelfCheck | SignError::WrongPublicKey)
                    | Err(SignError::Engine(_) | SignError::Checker) => {
                        assert!(out.iter().all(|&byte| byte == 0), "part of a signature is left");
                        outcome.withheld += 1;
                    }
                    Err(other) => panic!("{other:?}"),
                }
            }
            saved = key.seal_cache().to_vec();
        }
        outcome.skipped = disk.state().next() > 31 + u64::from(attempts);
        assert!(outcome.withheld <= 2, "the key does not recover");
        outcome
    }

    /// Notes the bytes that each level's one-time key has revealed.
    fn release(
        &self,
        message: &[u8],
        signature: &[u8],
        disk: &Disk,
        signed: &mut HashMap<(usize, u64), Vec<u8>>,
    ) {
        let verdict =
            self.public.verifying_key().verify(&mut SoftEngine::new(), message, signature);
        assert_eq!(verdict, Ok(()), "a bad signature left");
        let mut readings = SignatureInfo::readings(signature);
        let index = readings.find(|info| info.params == self.params).unwrap().index;
        assert!(index < disk.state().next(), "the index is not durable");
        let levels = self.params.levels();
        let top = self.params.tree(0);
        let chains = top.n() * top.chains();
        for below in 0..levels {
            let revealed = match (self.params.scheme(), below) {
                (_, 0) => signature,
                (Scheme::Hss, _) => &signature[..12 + top.n() + chains],
                _ => &signature[3 + top.n() + below * (chains + 5 * top.n())..][..chains],
            };
            let first = signed.entry((below, index >> (5 * below))).or_insert(revealed.to_vec());
            assert!(first == revealed, "a one-time key {below} levels up signed two values");
        }
    }

    fn hashes(&self) -> Probe {
        let mut probe = Probe::default();
        let outcome = self.run(&mut probe);
        assert!(outcome.withheld == 0 && !outcome.skipped);
        probe
    }
}

#[test]
fn a_fault_in_each_hash_outside_the_chains() {
    for traversal in TRAVERSALS {
        let life = Life::new(HSS, traversal);
        let mut withheld = 0;
        let mut skipped = 0;
        for at in life.hashes().outside_chains {
            let outcome = life.run(&mut Probe::faulty(at, false));
            withheld += outcome.withheld;
            skipped += u32::from(outcome.skipped);
        }
        // Both defences had their turn.
        assert!(withheld > 0 && skipped > 0, "{withheld} withheld, {skipped} skipped");
    }
}

#[test]
fn a_fault_in_any_hash() {
    for (name, cases) in [(HSS, 100), (XMSS_MT, 6)] {
        for traversal in TRAVERSALS {
            let life = Life::new(name, traversal);
            let faults = (0..life.hashes().hashes, any::<bool>());
            proptest!(hbs_testkit::seeded(cases), |((at, stops) in faults)| {
                life.run(&mut Probe::faulty(at, stops));
            });
        }
    }
}

#[test]
fn a_second_engine_does_the_check() {
    let params = Params::named(HSS);
    let mut checker = Probe::faulty(7, false);
    let key = generate(SoftEngine::new(), secret(params, 1), WHOLE);
    let mut key = key.with_checker(&mut checker).unwrap();
    let mut out = vec![0; params.signature_len()];
    assert_eq!(key.sign(b"first", &mut out), Err(SignError::SelfCheck));
    assert_eq!(key.next_index(), 1, "a failed check burns the index");
    assert_eq!(key.sign(b"second", &mut out), Ok(out.len()));
    assert_eq!(checker.leaves, 0);
}
