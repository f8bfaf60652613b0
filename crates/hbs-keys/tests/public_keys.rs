//! Public keys as people have them.
#![cfg(feature = "std")]

use hbs_core::{KeyError, PublicKey, Scheme};
use hbs_keys::public::{DecodeError, decode, readings, to_der, to_pem};
use hbs_testkit::{bytes, vectors};

fn key(scheme: Scheme) -> PublicKey {
    let (head, rest) = match scheme {
        Scheme::Hss => (&[0, 0, 0, 2, 0, 0, 0, 6, 0, 0, 0, 3][..], 48),
        _ => (&[0, 0, 0, 1][..], 64),
    };
    PublicKey::new(scheme, &[head, &bytes(1, rest)].concat()).unwrap()
}

fn prefixed(prefix: &str, key: &PublicKey) -> Vec<u8> {
    [&hex::decode(prefix).unwrap(), key.as_bytes()].concat()
}

#[test]
fn der_is_written_as_rfc_9802_has_it_and_read_in_the_older_forms_too() {
    for (scheme, standard, old) in [
        (
            Scheme::Hss,
            "304e300d060b2a864886f70d0109100311033d00",
            "3050300d060b2a864886f70d0109100311033f00043c",
        ),
        (
            Scheme::Xmss,
            "3053300a06082b06010505070622034500",
            "3056300b060904007f000f01010d000347000444",
        ),
        (
            Scheme::XmssMt,
            "3053300a06082b06010505070623034500",
            "3056300b060904007f000f01010e000347000444",
        ),
    ] {
        let key = key(scheme);
        assert_eq!(to_der(&key), prefixed(standard, &key));
        for prefix in [standard, old] {
            assert_eq!(decode(&prefixed(prefix, &key), None).as_ref(), Ok(&key));
        }
    }
}

#[test]
fn text_is_read_however_it_was_saved_or_pasted() {
    let key = key(Scheme::Hss);
    let pem = to_pem(&key);
    let hex = hex::encode(key.as_bytes());
    let octets: Vec<_> = key.as_bytes().iter().map(|byte| format!("{byte:02x}")).collect();
    let texts = [
        pem.replace('\n', "\r\n"),
        pem.replace('\n', "\r"),
        pem.replace('\n', " "),
        pem.replace('\n', "\n    "),
        format!("\u{FEFF}{}", pem.trim_end()),
        format!("Here is the key:\n\n{pem}\nRegards\n"),
        format!("-----BEGIN NOTE-----\n-----END NOTE-----\n{pem}{pem}"),
        pem.lines().filter(|line| !line.starts_with('-')).collect(),
        format!("{{\"key\": {pem:?}}}"),
        format!("\"{hex}\"\n"),
        format!("{hex}\r\n"),
        format!("\u{FEFF}0x{}", hex.to_uppercase()),
        octets.join(":"),
        format!("0x{},", octets.join(", 0x")),
        hex::encode(to_der(&key)),
    ];
    let wide = |order: fn(u16) -> [u8; 2]| {
        format!("\u{FEFF}{pem}").encode_utf16().flat_map(order).collect()
    };
    let binary = [
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
        [b"Schl\xFCssel\n", pem.as_bytes()].concat(),
        key.as_bytes().to_vec(),
    ];
    for input in texts.map(String::into_bytes).into_iter().chain(binary) {
        assert_eq!(decode(&input, None).as_ref(), Ok(&key), "{}", String::from_utf8_lossy(&input));
    }
}

fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    let length: &[u8] =
        if body.len() < 128 { &[body.len() as u8] } else { &[0x81, body.len() as u8] };
    [&[tag], length, &body].concat()
}

#[test]
fn a_certificate_gives_its_subjects_key() {
    let key = key(Scheme::XmssMt);
    let empty = der(0x30, &[]);
    for version in [&[][..], &der(0xA0, &[&der(2, &[&[2]])])] {
        let fields = [version, &der(2, &[&[9]]), &empty, &empty, &empty, &empty, &to_der(&key)];
        let certificate = der(0x30, &[&der(0x30, &fields), &empty, &der(3, &[&[0, 1]])]);
        assert_eq!(decode(&certificate, None).as_ref(), Ok(&key));
    }
}

#[test]
fn a_bare_lms_key_is_read_in_a_subject_public_key_info_and_in_mcuboots_pem() {
    let bare = [&[0, 0, 0, 6, 0, 0, 0, 4][..], &[0; 48]].concat();
    let lms = PublicKey::new(Scheme::Lms, &bare).unwrap();
    let hss = PublicKey::new(Scheme::Hss, &[&[0, 0, 0, 1], &bare[..]].concat()).unwrap();
    for prefix in
        ["304a300d060b2a864886f70d0109100311033900", "304c300d060b2a864886f70d0109100311033b000438"]
    {
        assert_eq!(decode(&prefixed(prefix, &lms), None).as_ref(), Ok(&hss));
        assert_eq!(decode(&prefixed(prefix, &lms), Some(Scheme::Lms)).as_ref(), Ok(&lms));
    }
    let label = "MCUBOOT LMS PUBLIC KEY-----";
    let pem = format!("-----BEGIN {label}\nAAAABgAAAAQ{}=\n-----END {label}\n", "A".repeat(64));
    assert_eq!(decode(pem.as_bytes(), None), Ok(lms));
}

#[test]
fn bouncy_castles_older_xmss_form_is_read_or_named() {
    let integer = |value: u8| der(2, &[&[value]]);
    let encode = |shape: &[u8], hash: u8, n: usize| {
        let last_arc = if shape.len() == 1 { 2 } else { 3 };
        let algorithm = der(6, &[b"\x2b\x06\x01\x04\x01\x81\xb0\x1a\x02", &[last_arc]]);
        let hash = der(0x30, &[&der(6, &[b"\x60\x86\x48\x01\x65\x03\x04\x02", &[hash]])]);
        let shape: Vec<u8> = shape.iter().flat_map(|&value| integer(value)).collect();
        let parameters = der(0x30, &[&integer(0), &shape, &hash]);
        let key = der(0x30, &[&integer(0), &der(4, &[&vec![0x5e; n]]), &der(4, &[&vec![7; n]])]);
        der(0x30, &[&der(0x30, &[&algorithm, &parameters]), &der(3, &[&[0], &key])])
    };
    for (shape, hash, n, set) in [
        (&[10][..], 1, 32, "XMSS-SHA2_10_256"),
        (&[16], 3, 64, "XMSS-SHA2_16_512"),
        (&[20], 11, 32, "XMSS-SHAKE_20_256"),
        (&[40, 8], 12, 64, "XMSSMT-SHAKE_40/8_512"),
    ] {
        let key = decode(&encode(shape, hash, n), None).unwrap();
        let key = key.verifying_key();
        assert_eq!(key.params(), Some(set.parse().unwrap()));
        assert_eq!((key.id(), key.root()), (&vec![0x5e; n][..], &vec![7; n][..]));
    }
    let refusal = decode(&encode(&[4], 1, 32), None).unwrap_err().to_string();
    assert!(refusal.contains("Bouncy Castle's older form"), "{refusal}");
}

#[test]
fn an_intact_file_of_another_kind_is_named() {
    let sequence = |parts: &[&[u8]]| der(0x30, parts);
    let empty = sequence(&[]);
    let one = der(2, &[&[1]]);
    let signed = |fields: &[&[u8]]| sequence(&[&sequence(fields), &empty, &der(3, &[&[0, 1]])]);
    let signed_data = der(6, &[b"\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02"]);
    let pem = |label| format!("-----BEGIN {label}-----\nAA==\n-----END {label}-----\n").into();
    for (input, name) in [
        (sequence(&[&signed_data, &der(0xa0, &[&[0; 200]])]), "CMS"),
        ([b"\x30\x80", &signed_data[..], b"\xa0\x80\0\0\0\0"].concat(), "CMS"),
        (sequence(&[&one, &empty, &der(4, &[&[0; 32]])]), "private key"),
        (sequence(&[&one, &empty, &empty]), "PKCS #12"),
        (sequence(&[&der(2, &[&[0, 0x80]]), &one]), "ECDSA signature"),
        (signed(&[&one, &empty, &to_der(&key(Scheme::Hss)), &der(0xa0, &[])]), "request"),
        (signed(&[&one, &empty, &empty, &der(0x17, &[b"260101000000Z"])]), "revocation list"),
        (pem("PKCS7"), "CMS"),
        (pem("MCUBOOT LMS PRIVATE KEY"), "private key"),
        (pem("NEW CERTIFICATE REQUEST"), "request"),
    ] {
        let refusal = decode(&input, None).unwrap_err().to_string();
        assert!(refusal.contains(name) && !refusal.contains("damaged"), "{name}: {refusal}");
    }
}

#[test]
fn the_published_certificates_are_read() {
    let Some(cases) = vectors::load(&["encodings"]) else { return };
    let certificates: Vec<_> =
        cases.iter().filter(|c| c.text("format").starts_with("x509")).collect();
    assert_eq!(certificates.len(), 5);
    for case in certificates {
        let key = PublicKey::new(case.scheme(), &case.bytes("public_key")).unwrap();
        for field in ["encoded", "spki"] {
            assert_eq!(decode(&case.bytes(field), None).as_ref(), Ok(&key), "{}", case.text("id"));
        }
    }
}

#[test]
fn what_is_no_single_key_is_refused_with_its_cause() {
    let hss = key(Scheme::Hss);
    let xmss = key(Scheme::Xmss);
    let ed25519 = [&hex::decode("302a300506032b6570032100").unwrap()[..], &[7; 32]].concat();
    let refusal = |input: &[u8], scheme| decode(input, scheme).unwrap_err();
    assert_eq!(refusal(&ed25519, None), DecodeError::Algorithm("1.3.101.112".into()));
    assert_eq!(refusal((to_pem(&hss) + &to_pem(&xmss)).as_bytes(), None), DecodeError::Several(2));
    assert_eq!(refusal(xmss.as_bytes(), None), DecodeError::Ambiguous);
    assert_eq!(refusal(&hss.as_bytes()[..59], None), KeyError::Length.into());
    assert_eq!(refusal(&[0; 60], None), KeyError::Typecode.into());
    assert_eq!(refusal(&vec![b' '; 5 << 20], None), DecodeError::TooLong);
    assert_eq!(refusal(b"", None), DecodeError::Empty);
    let other = DecodeError::OtherScheme { found: Scheme::Hss, wanted: Scheme::Lms };
    assert_eq!(refusal(hss.as_bytes(), Some(Scheme::Lms)), other);
}

#[test]
fn no_truncation_or_changed_byte_gives_the_key_or_a_panic() {
    let key = key(Scheme::Hss);
    for input in [to_der(&key), to_pem(&key).trim_end().into(), hex::encode(key.as_bytes()).into()]
    {
        for at in 0..input.len() {
            assert!(readings(&input[..at], None).is_err(), "cut at {at}");
            let mut changed = input.clone();
            changed[at] ^= 0x81;
            assert_ne!(decode(&changed, None).as_ref(), Ok(&key), "changed at {at}");
        }
    }
}
