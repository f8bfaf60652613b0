//! Signatures under known keys and under keys from the input. Only the one true signature passes.
#![no_main]

use hbs_core::{PublicKey, SignatureInfo, SoftEngine};
use hbs_fuzz::{MESSAGE, SAMPLES, sow};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    SAMPLES.iter().map(|sample| sample.signature.clone())
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |signature: &[u8]| {
    let mut engine = SoftEngine::new();
    for sample in &*SAMPLES {
        let verdict = sample.public.verifying_key().verify(&mut engine, MESSAGE, signature);
        assert_eq!(verdict.is_ok(), signature == sample.signature);
    }
    // A key of the set that the signature claims takes the verifier past its first checks.
    for SignatureInfo { params, .. } in SignatureInfo::readings(signature).take(1) {
        assert_eq!(params.signature_len(), signature.len());
        let top = params.tree(0);
        let zeros = [0; hbs_core::MAX_N];
        let key = PublicKey::from_root(&params, &zeros[..top.id_len()], &zeros[..top.n()]).unwrap();
        assert!(key.verifying_key().verify(&mut engine, MESSAGE, signature).is_err());
    }
});
