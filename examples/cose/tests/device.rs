//! The device's check, on what the host writes and on the example of RFC 8778.

use hbs_core::SoftEngine;
use hbs_example_cose::{Error, verify};
use hbs_pki::Draft;
use hbs_pki::cose::Template;
use hbs_testkit::{WHOLE, bytes, generate, secret, sign, vectors};

#[test]
fn the_device_accepts_what_the_host_signs_and_nothing_altered() {
    let mut signer = generate(SoftEngine::new(), secret("10/4".parse().unwrap(), 1), WHOLE);
    let key = signer.public_key().clone();
    let mut finish = |mut draft: Draft<'_, Vec<u8>>| {
        let mut message = Vec::new();
        draft.message().read_to_end(&mut message).unwrap();
        draft.finish(&sign(&mut signer, &message)).unwrap()
    };
    let template = Template::new(&key).unwrap();
    let key = key.as_bytes();
    for length in [0, 24, 70_000] {
        let payload = &bytes(1, length)[..];
        let detached = finish(template.detached(payload, length as u64).unwrap());
        let attached = finish(template.attached(payload).unwrap());
        assert_eq!(verify(key, &detached, Some(payload)), Ok(payload));
        assert_eq!(verify(key, &attached, None), Ok(payload));
        assert_eq!(verify(key, &detached, Some(b"other")), Err(Error::Signature));
        assert_eq!(verify(key, &detached, None), Err(Error::Payload));
        assert_eq!(verify(key, &attached, Some(payload)), Err(Error::Payload));
        for place in 0..64 {
            let mut altered = attached.clone();
            altered[place] ^= 1;
            assert!(verify(key, &altered, None).is_err(), "altered at {place}");
            assert_eq!(verify(key, &attached[..place], None), Err(Error::Message));
        }
    }
}

#[test]
fn the_device_accepts_the_published_example() {
    let Some(cases) = vectors::load(&["encodings"]) else { return };
    let case = cases.iter().find(|case| case.text("format") == "cose-sign1").unwrap();
    let message = case.bytes("encoded");
    assert_eq!(verify(&case.bytes("public_key"), &message, None), Ok(&b"This is the content."[..]));
}
