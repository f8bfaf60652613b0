//! Checks of every scheme that need no folder of vectors: an independent implementation from the
//! registry, and known answers of our own.

use hbs_core::{Params, SoftEngine};
use hbs_testkit::{WHOLE, generate, secret, sign};
use purecrypto::lms::{verify_hss, verify_lms};
use purecrypto::xmss::{XmssMtParamSet, XmssMtPrivateKey, XmssParamSet, XmssPrivateKey};
use sha2::Digest;

#[test]
fn purecrypto_verifies_our_lms_and_hss() {
    for name in ["5/1", "5/2", "5/4", "5/8", "5/4,5/2,5/1"] {
        let params = Params::named(name);
        let mut key = generate(SoftEngine::new(), secret(params, 1), WHOLE);
        for _ in 0..key.remaining().min(34) {
            let signature = sign(&mut key, b"m");
            assert!(verify_hss(key.public_key().as_bytes(), b"m", &signature), "{name}");
        }
        if let Some(bare) = params.bare() {
            let mut key = generate(SoftEngine::new(), secret(bare, 1), WHOLE);
            let signature = sign(&mut key, b"m");
            assert!(verify_lms(key.public_key().as_bytes(), b"m", &signature), "{name}");
        }
    }
}

#[test]
fn purecrypto_makes_the_same_xmss_signatures() {
    let params = Params::named("XMSS-SHA2_10_256");
    let set = XmssParamSet::from_oid(params.xmss_oid().unwrap()).unwrap();
    let mut theirs = XmssPrivateKey::from_seed(set, secret(params, 1).expose_seed());
    let mut ours = generate(SoftEngine::new(), secret(params, 1), WHOLE);
    assert_eq!(&ours.public_key().as_bytes()[4..], theirs.public_key().to_bytes());
    assert!(sign(&mut ours, b"m") == theirs.sign(b"m").unwrap());
}

#[test]
fn purecrypto_makes_the_same_xmss_mt_signatures_with_the_hashes_it_has() {
    let mut compared = 0;
    for params in Params::standard().filter(|set| (set.levels(), set.total_height()) == (4, 20)) {
        let Some(set) = XmssMtParamSet::from_oid(params.xmss_oid().unwrap()) else { continue };
        let mut theirs = XmssMtPrivateKey::from_seed(set, secret(params, 1).expose_seed());
        let mut ours = generate(SoftEngine::new(), secret(params, 1), WHOLE);
        assert!(sign(&mut ours, b"m") == theirs.sign(b"m").unwrap(), "{params}");
        compared += 1;
    }
    assert!(compared >= 2, "purecrypto has only {compared} of the sets");
}

/// The start of SHA-256 over the public key and the first signature, for each hash. They were
/// recorded from this crate while it passed the public vectors.
#[test]
fn our_own_known_answers() {
    let answers = [
        ("LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4", "975a08a0f873e7978ae6526e"),
        ("LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W1", "9643f374ef93a7c5270d5a59"),
        ("LMS_SHAKE_M32_H5/LMOTS_SHAKE_N32_W2", "c05890757358ea9f3028e46f"),
        ("LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W8", "88c33eaeb01d9a682c76d043"),
        ("5/4,5/2", "cf3b64561aa169960befdc41"),
        ("XMSSMT-SHA2_20/4_256", "2b36edc304f3239f4529eaed"),
        ("XMSSMT-SHA2_20/4_512", "c6ab4b574a731d84c6b81ef6"),
        ("XMSSMT-SHA2_20/4_192", "82464871f6c34a5ae42f2b39"),
        ("XMSSMT-SHAKE_20/4_256", "f9b6ef62994ad8412e03f5f5"),
        ("XMSSMT-SHAKE_20/4_512", "d2454e9f7d9bb9dc31ff4b1b"),
        ("XMSSMT-SHAKE256_20/4_256", "2487880931a39221847a40d3"),
        ("XMSSMT-SHAKE256_20/4_192", "2882498069bba3c9a1604ff7"),
    ];
    let found = answers.map(|(name, _)| {
        let mut key = generate(SoftEngine::new(), secret(Params::named(name), 1), WHOLE);
        let signature = sign(&mut key, b"m");
        let digest = sha2::Sha256::digest([key.public_key().as_bytes(), &signature].concat());
        (name, hex::encode(&digest[..12]))
    });
    assert_eq!(found, answers.map(|(name, digest)| (name, digest.to_string())));
}
