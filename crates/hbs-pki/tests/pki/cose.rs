//! COSE_Sign1 and COSE_Key.

use std::io::{self, Read};

use coset::cbor::Value;
use coset::iana::{Algorithm, HeaderParameter};
use coset::{CborSerializable, CoseSign1, CoseSign1Builder, HeaderBuilder, TaggedCborSerializable};
use hbs_core::Params;
use hbs_pki::Envelope;
use hbs_pki::cose::{self, MAX_PAYLOAD_LEN, Template};

use crate::support::*;

#[test]
fn what_is_streamed_is_what_coset_signs_for_each_width_of_the_length() {
    let mut key = Key::new(QUICK, 1);
    let template = Template::new(&key.public()).unwrap();
    for length in [0, 23, 24, 255, 256, 65_535, 65_536] {
        let payload = hbs_testkit::bytes(1, length);
        let file = key.sign(template.detached(&payload[..], length as u64));
        let theirs = CoseSign1::from_tagged_slice(&file).unwrap();
        let message = theirs.tbs_detached_data(&payload, b"");
        let mut engine = hbs_core::SoftEngine::new();
        hbs_keys::verify(&mut engine, &key.public(), &message[..], &theirs.signature).unwrap();
        verify(&file, &key.public(), &payload).unwrap();
    }
}

#[test]
fn no_altered_byte_of_a_message_or_its_payload_is_accepted() {
    let mut key = Key::of(QUICK.parse::<Params>().unwrap().bare().unwrap(), 1);
    let file = key.sign(Template::new(&key.public()).unwrap().attached(CONTENT));
    assert!(file.starts_with(b"\xd2\x84\x44\xa1\x01\x38\x2d\xa0"));
    assert_eq!(envelope(&file).payload(), Some(CONTENT));
    assert_eq!(verify(&file, &key.public(), CONTENT).unwrap().index, 0);
    for (place, file) in altered(&file) {
        let is_read = !matches!(Envelope::decode(&file), Ok(None));
        assert!(!is_read || verify(&file, &key.public(), CONTENT).is_err(), "at {place}");
    }
    for (_, content) in altered(CONTENT) {
        assert!(verify(&file, &key.public(), &content).unwrap_err().is_verdict());
    }
}

#[test]
fn a_payload_of_another_length_than_announced_cannot_be_signed() {
    let template = Template::new(&Key::new(QUICK, 1).public()).unwrap();
    for length in [CONTENT.len() - 1, CONTENT.len() + 1] {
        let mut draft = template.detached(CONTENT, length as u64).unwrap();
        assert!(draft.message().read_to_end(&mut Vec::new()).is_err());
    }
    assert_says(template.attached(io::repeat(0).take(MAX_PAYLOAD_LEN as u64 + 1)), "64 MiB");
}

#[test]
fn headers_are_held_to_rfc_9052() {
    let mut key = Key::new(QUICK, 1);
    let public = key.public();
    let mut check = |protected: HeaderBuilder, unprotected: HeaderBuilder| {
        let message = CoseSign1Builder::new()
            .protected(protected.build())
            .unprotected(unprotected.build())
            .create_detached_signature(CONTENT, b"", |message| key.sign_bytes(message));
        verify(&message.build().to_vec().unwrap(), &public, CONTENT)
    };
    let none = HeaderBuilder::new;
    let hss = || none().algorithm(Algorithm::HSS_LMS);
    check(hss().value(99, Value::Null), none().key_id(b"name".into())).unwrap();
    check(hss().add_critical(HeaderParameter::Alg), none()).unwrap();
    assert_says(check(hss().add_critical(HeaderParameter::X5Chain), none()), "critical header 33");
    assert_says(check(hss(), none().add_critical(HeaderParameter::Alg)), "not protected");
    assert_says(check(none(), hss()), "protected header does not name");
    assert_says(check(none().algorithm(Algorithm::ES256), none()), "signed with ES256");
    let countersigned = || hss().add_counter_signature(Default::default());
    check(hss(), countersigned()).unwrap();
    assert_says(check(countersigned(), none()), "holds a countersignature");
}

#[test]
fn a_malformed_message_is_refused_with_its_cause() {
    let with_header = |header: &[u8]| [b"\xd2\x84\x40\xa1\x00", header, b"\xf6\x40"].concat();
    for (file, cause) in [
        (b"\xd2\x84\x40\xa0\xf6\x5b\x7f\xff\xff\xff\xff\xff\xff\xff".to_vec(), "cut short"),
        (b"\xd2\x84\x40\xa0\xf6\x40\x00".to_vec(), "extra bytes"),
        (b"\xd2\x83\x40\xa0\xf6".to_vec(), "array with 4 items"),
        (b"\xd2\x84\x40\xa2\x00\x00\x00\x00\xf6\x40".to_vec(), "appears twice"),
        (with_header(&[&[0x81; 1000][..], &[0]].concat()), "limit of 16 levels"),
        (with_header(&[&b"\x99\x20\x00"[..], &[0; 0x2000]].concat()), "limit of 4096"),
    ] {
        assert_says(Envelope::decode(&file), cause);
    }
}

#[test]
fn a_raw_signature_that_starts_like_an_envelope_is_none() {
    let length = "XMSSMT-SHA2_40/8_256".parse::<Params>().unwrap().signature_len();
    for index in [0x30, 0x84, 0xD2] {
        let signature = [vec![index], hbs_testkit::bytes(1, length - 1)].concat();
        assert!(Envelope::decode(&signature).unwrap().is_none());
    }
}

#[test]
fn a_key_is_written_as_rfc_8778_has_it_and_read_back() {
    let key = Key::new(QUICK, 1).public();
    let encoded = cose::encode_key(&key).unwrap();
    assert_eq!(encoded, [b"\xa3\x01\x05\x03\x38\x2d\x20\x58\x34", key.as_bytes()].concat());
    for input in [hex::encode(&encoded).into_bytes(), encoded] {
        assert_eq!(cose::decode_key(&input).unwrap().as_ref(), Some(&key));
    }
    assert_eq!(cose::decode_key(key.as_bytes()).unwrap(), None);
    assert_says(cose::decode_key(b"\xa1\x01\x02"), "another algorithm");
    assert_says(cose::decode_key(b"\xa1\x01\x05"), "no public key");
    assert_says(cose::decode_key(b"\xa2\x01\x05\x04\x81\x01"), "do not allow verifying");
}

#[test]
fn xmss_is_refused_by_name() {
    let key = Key::new(XMSS_MT, 1).public();
    assert_says(Template::new(&key), "COSE (RFC 8778) has no code for XMSS^MT");
    assert_says(cose::encode_key(&key), "no code for XMSS^MT");
}
