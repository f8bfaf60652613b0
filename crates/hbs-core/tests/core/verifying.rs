//! The verifier accepts the signature that was made and nothing near it, under any policy.

use std::sync::LazyLock;

use hbs_core::{
    KeyError, Params, PublicKey, ReadError, Rejection, Scheme, SignatureInfo, SoftEngine, Source,
    VerifyError, VerifyingKey, policy,
};
use hbs_testkit::conformance::ReadOnce;
use hbs_testkit::{WHOLE, generate, secret, sign};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::{Broken, HSS, LMS, Probe, XMSS_MT};

const MESSAGE: &[u8] = b"a message of more than one piece";
const XMSS: &str = "XMSS-SHA2_10_192";

static SIGNED: LazyLock<[(PublicKey, Vec<u8>); 4]> = LazyLock::new(|| {
    let [lms, hss, xmss, xmss_mt] = [LMS, HSS, XMSS, XMSS_MT].map(Params::named);
    [lms.bare().unwrap(), hss, xmss, xmss_mt].map(|params| {
        let mut key = generate(SoftEngine::new(), secret(params, 1), WHOLE);
        (0..5).for_each(|_| drop(sign(&mut key, b"")));
        (key.public_key().clone(), sign(&mut key, MESSAGE))
    })
});

fn is_rejected(key: &PublicKey, message: &[u8], signature: &[u8]) -> bool {
    let verdict =
        key.verifying_key().verify(&mut SoftEngine::new(), message, ReadOnce::new(signature));
    matches!(verdict, Err(VerifyError::Rejected(_)))
}

#[test]
fn every_byte_and_every_length_counts() {
    for (key, signature) in &*SIGNED {
        assert_eq!(
            key.verifying_key().verify(&mut SoftEngine::new(), MESSAGE, ReadOnce::new(signature)),
            Ok(())
        );
        // All of the LMS ones, and one byte in each node of the slower XMSS ones.
        let stride = if key.scheme().family() == hbs_core::Family::Lms { 1 } else { 23 };
        for at in (0..signature.len()).filter(|at| *at < 32 || at % stride == 0) {
            let mut altered = signature.clone();
            altered[at] ^= 1 << (at % 8);
            assert!(is_rejected(key, MESSAGE, &altered), "{} byte {at}", key.scheme());
            assert!(is_rejected(key, MESSAGE, &signature[..at]), "{} length {at}", key.scheme());
        }
    }
}

proptest! {
    #![proptest_config(hbs_testkit::seeded(300))]

    #[test]
    fn any_edit_is_rejected(which in 0..4usize, at: Index, flip in 1..=255u8, extra in 1..99usize) {
        let (key, signature) = &SIGNED[which];
        let edits = |bytes: &[u8]| {
            let at = at.index(bytes.len());
            let mut flipped = bytes.to_vec();
            flipped[at] ^= flip;
            let (head, tail) = bytes.split_at(at);
            let padding = &vec![flip - 1; extra];
            [flipped, head.to_vec(), [head, &tail[1..]].concat(), [head, padding, tail].concat(), [bytes, padding].concat()]
        };
        for signature in edits(signature) {
            prop_assert!(is_rejected(key, MESSAGE, &signature));
            prop_assert!(SignatureInfo::readings(&signature).all(|info| info.params.signature_len() == signature.len()));
        }
        for message in edits(MESSAGE) {
            prop_assert!(is_rejected(key, &message, signature));
        }
        for bytes in edits(key.as_bytes()) {
            if let Ok(key) = PublicKey::new(key.scheme(), &bytes) {
                prop_assert!(is_rejected(&key, MESSAGE, signature));
            }
        }
    }
}

#[test]
fn a_policy_pins_every_level() {
    policy!(Ours = [XMSS_MT, HSS, LMS, XMSS]);
    policy!(TopOnly = [LMS, "XMSS-SHA2_16_192", "XMSSMT-SHA2_20/2_192"]);
    // Each of the signature's levels is in some set here, but not both in the same one.
    policy!(
        Crossed = [
            "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2,LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W8",
            "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W8,LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W1",
        ]
    );
    let mut engine = SoftEngine::new();
    for (key, signature) in &*SIGNED {
        let ours = VerifyingKey::<Ours>::new(key.scheme(), key.as_bytes()).unwrap();
        assert_eq!(ours.verify(&mut engine, MESSAGE, &signature[..]), Ok(()));
        let refusal = VerifyingKey::<TopOnly>::new(key.scheme(), key.as_bytes()).err();
        assert_eq!(refusal, (key.scheme() != Scheme::Lms).then_some(KeyError::NotAllowed));
    }
    let (key, signature) = &SIGNED[1];
    let key = VerifyingKey::<Crossed>::new(Scheme::Hss, key.as_bytes()).unwrap();
    assert_eq!(key.verify(&mut engine, MESSAGE, &signature[..]), Err(Rejection::NotAllowed.into()));
}

#[test]
fn the_roots_are_equal_only_for_the_signed_message() {
    for (key, signature) in &*SIGNED {
        for message in [MESSAGE, b"another"] {
            let key = key.verifying_key();
            let mut engine = SoftEngine::new();
            let whole = key.roots(&mut engine, message, &signature[..]).unwrap();
            let mut verifier = key.begin(&mut engine, ReadOnce::new(signature)).unwrap();
            message.chunks(5).for_each(|piece| verifier.update(piece));
            assert_eq!(verifier.roots().unwrap().computed(), whole.computed());
            assert_eq!(whole.computed() == whole.expected(), message == MESSAGE);
        }
    }
}

#[test]
fn a_failure_is_no_verdict() {
    struct Dying<'a>(&'a [u8], usize);

    impl Source for Dying<'_> {
        fn len(&self) -> usize {
            self.0.len()
        }

        fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
            self.1 = self.1.checked_sub(1).ok_or(ReadError)?;
            self.0.read(offset, bytes)
        }
    }

    for (key, signature) in &*SIGNED {
        let key = key.verifying_key();
        for count in [0, 1, 7, 50] {
            let verdict = key.verify(&mut SoftEngine::new(), MESSAGE, Dying(signature, count));
            assert_eq!(verdict, Err(VerifyError::Read(ReadError)));
            let verdict =
                key.verify(&mut Probe::faulty(count as u64, true), MESSAGE, &signature[..]);
            assert_eq!(verdict, Err(VerifyError::Engine(Broken)));
        }
    }
    let shake = Params::named("XMSS-SHAKE_10_256");
    let key = PublicKey::from_root(&shake, &[0; 32], &[0; 32]).unwrap();
    let verdict = key.verifying_key().verify(&mut Probe::default(), MESSAGE, &[0; 2500][..]);
    assert_eq!(verdict, Err(VerifyError::Unsupported(shake.tree(0))));
}
