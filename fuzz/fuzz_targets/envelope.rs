//! CMS, COSE and COSE_Key. However an envelope is altered, it verifies for no other content.
#![no_main]

use hbs_core::SoftEngine;
use hbs_fuzz::pki::{PKI, is_one_line};
use hbs_fuzz::{MESSAGE, sow};
use hbs_pki::{Envelope, cose};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let key = cose::encode_key(&PKI.key).expect("an HSS key");
    // A COSE_Sign with a countersignature, and SignedData with BER's indefinite lengths.
    let sign = b"\xd8\x62\x84\x40\xa1\x07\x83\x40\xa0\x40\xf6\x81\x83\x44\xa1\x01\x38\x2d\xa0\x40";
    let ber = [b"\x30\x80", &PKI.envelopes[0][4..], b"\0\0"].concat();
    PKI.envelopes.iter().cloned().chain([key, sign.into(), ber])
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |input: &[u8]| {
    if let Ok(Some(key)) = cose::decode_key(input) {
        let again = cose::decode_key(&cose::encode_key(&key).expect("an HSS key"));
        assert_eq!(again.ok().flatten(), Some(key));
    }
    let envelope = match Envelope::decode(input) {
        Ok(Some(envelope)) => envelope,
        Ok(None) => return,
        Err(error) => return assert!(is_one_line(error)),
    };
    let mut engine = SoftEngine::new();
    let content = envelope.payload().unwrap_or(MESSAGE);
    let by_key = envelope.verify(&mut engine, std::slice::from_ref(&PKI.key), &mut { content });
    let by_chain = envelope.verify_chain(&mut engine, &PKI.trust(), &mut { content });
    for verdict in [by_key, by_chain] {
        match verdict {
            Ok(verified) => assert!(content == MESSAGE && verified.key == PKI.key),
            Err(error) => assert!(is_one_line(error)),
        }
    }
});
