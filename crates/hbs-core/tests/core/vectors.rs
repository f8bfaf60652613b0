//! The public known answers, on the software engines.

use hbs_core::engine::{Compact, Fast};
use hbs_core::{Sha256Engine, SignatureInfo, SoftEngine};
use hbs_testkit::vectors;

#[test]
fn verification() {
    vectors::verify(&mut SoftEngine::new());
    vectors::verify(&mut Sha256Engine::<Fast>::new());
    vectors::verify(&mut Sha256Engine::<Compact>::new());
}

#[test]
fn lms_keys_and_signatures() {
    vectors::keys(&mut SoftEngine::new(), vectors::LMS_KEYS, |_| true);
}

#[test]
fn xmss_keys_and_signatures() {
    vectors::keys(&mut SoftEngine::new(), vectors::XMSS_KEYS, |_| true);
}

#[test]
fn a_signature_tells_its_set() {
    let Some(cases) = vectors::load(vectors::VERIFY) else { return };
    for case in cases.iter().filter(|case| case.valid()) {
        let signature = case.bytes("signature");
        assert_eq!(signature.len(), case.params().signature_len(), "{}", case.text("id"));
        let mut readings = SignatureInfo::readings(&signature);
        assert!(readings.any(|info| info.params == case.params()), "{}", case.text("id"));
    }
}
