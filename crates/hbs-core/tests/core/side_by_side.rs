//! The ways to spread one signature's work over threads or SIMD lanes.

use std::thread;

use hbs_core::{HashEngine, Params, PublicKey, SignError, SoftEngine};
use hbs_testkit::{WHOLE, generate, secret, sign, vectors};

use crate::support::{HSS, LMS, XMSS_MT};

/// Verifies through the jobs, as a batch verifier does.
fn verify_by_jobs(public: &PublicKey, message: &[u8], signature: &[u8]) -> bool {
    let key = public.verifying_key();
    let mut value = Vec::new();
    let mut roots_agree = true;
    let parsed = key.root_jobs(&mut SoftEngine::new(), message, signature, |job| {
        if let Some(digest) = job.digest {
            value = digest.to_vec();
        }
        SoftEngine::new().root(&job.tree, &mut &*signature, job.proof, &mut value).unwrap();
        roots_agree &= job.expected.is_none_or(|root| root == value);
    });
    parsed.is_ok() && roots_agree
}

#[test]
fn root_jobs_notice_a_change_at_any_level() {
    for name in [LMS, HSS, XMSS_MT] {
        let mut key = generate(SoftEngine::new(), secret(Params::named(name), 1), WHOLE);
        let signature = sign(&mut key, b"good");
        assert!(verify_by_jobs(key.public_key(), b"good", &signature));
        assert!(!verify_by_jobs(key.public_key(), b"evil", &signature));
        for at in (0..signature.len()).step_by(signature.len() / 15) {
            let mut altered = signature.clone();
            altered[at] ^= 1;
            assert!(!verify_by_jobs(key.public_key(), b"good", &altered), "{name}, byte {at}");
        }
    }
}

#[test]
fn root_jobs_give_the_verdicts_of_the_vectors() {
    let Some(cases) = vectors::load(&["verify-rfc", "verify-malformed"]) else { return };
    for case in cases {
        let verdict = PublicKey::new(case.scheme(), &case.bytes("public_key")).is_ok_and(|key| {
            verify_by_jobs(&key, &case.bytes("message"), &case.bytes("signature"))
        });
        assert_eq!(verdict, case.valid(), "{}", case.text("id"));
    }
}

#[test]
fn detached_hashes_give_the_same_signature_and_are_checked_against_each_other() {
    for name in [HSS, XMSS_MT] {
        let params = Params::named(name);
        let new_key = || generate(SoftEngine::new(), secret(params, 1), WHOLE);
        let mut key = new_key();
        let mut signature = vec![0; params.signature_len()];

        let mut signer = key.begin_detached().unwrap();
        thread::scope(|scope| {
            for hash in signer.hashes() {
                scope.spawn(|| hash.update(b"firmware"));
            }
        });
        signer.finish(&mut signature).unwrap();
        assert_eq!(signature, sign(&mut new_key(), b"firmware"));

        let mut signer = key.begin_detached().unwrap();
        signer.hashes()[0].update(b"only one of the two");
        assert_eq!(signer.finish(&mut signature), Err(SignError::SelfCheck));
        assert!(signature.iter().all(|&byte| byte == 0));
        assert_eq!(key.next_index(), 2);
    }
}

#[test]
fn twin_hashes_take_pieces_of_any_length() {
    use hbs_core::sign::MessageHash;
    let message = hbs_testkit::bytes(2, 1000);
    for (name, piece_len) in [(HSS, 1), (HSS, 63), (HSS, 200), (XMSS_MT, 64), (XMSS_MT, 999)] {
        let params = Params::named(name);
        let new_key = || generate(SoftEngine::new(), secret(params, 1), WHOLE);
        let mut key = new_key();
        let mut signer = key.begin_detached().unwrap();
        for piece in message.chunks(piece_len) {
            MessageHash::update_twins(signer.hashes(), piece, |states, blocks| {
                states.into_iter().for_each(|state| sha2::block_api::compress256(state, blocks));
            });
        }
        let mut signature = vec![0; params.signature_len()];
        signer.finish(&mut signature).unwrap();
        assert_eq!(signature, sign(&mut new_key(), &message));
    }
}
