//! The software engines and the adapters give the same bytes.

use hbs_core::engine::{Capped, Compact, Fast, Portable, Rung, Shake256Engine};
use hbs_core::{HashEngine, HashFn, Sha256Engine, SoftEngine};
use hbs_testkit::{bytes, conformance};
use sha2::Digest;

use crate::support::Probe;

#[test]
fn sha256_is_sha256_at_every_length_and_split() {
    fn check(mut engine: impl HashEngine<Error = std::convert::Infallible>) {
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
