//! Issuing certificates, and finding their paths.

use std::slice;

use hbs_core::Params;
use hbs_pki::Error;
use hbs_pki::x509::{self, Certificate, MAX_PATH, Request, Role, SubjectKey, Terms, Trust};

use crate::support::*;

fn quick_root() -> Holder {
    Holder::root(Key::new(QUICK, 1), "CN=Root")
}

fn verify_chain(root: &Certificate, chain: &[Certificate]) -> hbs_pki::Result<Vec<String>> {
    let path = Trust::new(slice::from_ref(root), now()).verify(chain)?;
    Ok(path.iter().map(|certificate| certificate.subject().to_string()).collect())
}

#[test]
fn a_chain_may_mix_schemes_and_come_in_any_order() {
    let bare_lms = QUICK.parse::<Params>().unwrap().bare().unwrap();
    let mut root = Holder::root(Key::new(XMSS_MT, 1), "CN=Root");
    let mut middle = root.issue(Key::of(bare_lms, 2), "CN=Middle", CA);
    let leaf = middle.issue(Key::new("5/2,5/2", 3), "CN=Leaf", Role::Leaf);
    let mut chain = [leaf.certificate, middle.certificate, root.certificate.clone()];
    for _ in 0..chain.len() {
        chain.rotate_left(1);
        let path = verify_chain(&root.certificate, &chain).unwrap();
        assert_eq!(path, ["CN=Leaf", "CN=Middle", "CN=Root"]);
    }
}

#[test]
fn no_altered_or_cut_certificate_is_accepted() {
    let mut root = quick_root();
    let leaf = root.issue(Key::new(QUICK, 2), "CN=Leaf", Role::Leaf).certificate;
    let check = |der: &[u8]| verify_chain(&root.certificate, &Certificate::decode_all(der)?);
    check(leaf.as_der()).unwrap();
    for (place, altered) in altered(leaf.as_der()) {
        assert!(check(&altered).is_err(), "altered at {place}");
        assert!(check(&leaf.as_der()[..place]).is_err(), "cut at {place}");
    }
}

#[test]
fn no_altered_request_is_accepted() {
    let mut key = Key::new(QUICK, 1);
    let request = key.sign(x509::request(&key.public(), &"CN=Leaf".parse().unwrap()));
    assert_eq!(Request::decode(request.to_pem().as_bytes()).unwrap(), request);
    assert_eq!(request.key().hash_based(), Some(&key.public()));
    request.verify().unwrap();
    for (place, altered) in altered(request.as_der()) {
        assert!(Request::decode(&altered).and_then(|it| it.verify()).is_err(), "at {place}");
    }
}

#[test]
fn a_stranger_in_the_chain_fails_it_even_under_the_name_of_an_issuer() {
    let mut root = quick_root();
    let leaf = root.issue(Key::new(QUICK, 2), "CN=Leaf", Role::Leaf).certificate;
    let stranger = Holder::root(Key::new(QUICK, 3), "CN=Root").certificate;
    assert_says(verify_chain(&root.certificate, &[leaf, stranger]), "signature: \"CN=Root\"");
}

#[test]
fn a_renewed_issuer_is_found_beside_its_expired_certificate() {
    let mut root = quick_root();
    let mut middle = root.issue(Key::new(QUICK, 2), "CN=Middle", CA);
    let short = Terms::new(CA, time("2030-01-01"), time("2030-02-01"));
    let expired = root.key.sign(root.draft(&middle.key.public(), "CN=Middle", short));
    let leaf = [middle.issue(Key::new(QUICK, 3), "CN=Leaf", Role::Leaf).certificate];

    assert_says(verify_chain(&expired, &leaf), "dates: \"CN=Middle\" has expired");
    let roots = [expired, middle.certificate];
    assert_eq!(Trust::new(&roots, now()).verify(&leaf).unwrap()[1], &roots[1]);
}

#[test]
fn both_ends_of_the_validity_are_included() {
    let root = [quick_root().certificate];
    let is_valid = |at| Trust::new(&root, time(at)).verify(&root).is_ok();
    assert!(is_valid("2030-01-01T00:00:00Z") && is_valid("2031-01-01T00:00:00Z"));
    assert!(!is_valid("2029-12-31T23:59:59Z") && !is_valid("2031-01-01T00:00:01Z"));
}

#[test]
fn dates_from_2050_on_are_kept() {
    let mut key = Key::new(QUICK, 1);
    let terms = Terms::new(CA, time("2049-12-31T23:59:59Z"), time("2050-01-01"));
    let root = key.sign(x509::root(&key.public(), &"CN=Root".parse().unwrap(), &terms));
    // RFC 5280, section 4.1.2.5: UTCTime through 2049, and GeneralizedTime from then on.
    let validity = b"\x17\x0d491231235959Z\x18\x0f20500101000000Z";
    assert!(root.as_der().windows(validity.len()).any(|window| window == validity));
}

#[test]
fn a_time_is_read_as_people_write_it() {
    for text in
        ["2031-05-17T09:30:00Z", "2031-05-17 11:30:00+02:00", "2031-05-17t04:00:00.25-05:30"]
    {
        assert_eq!(time(text).to_string(), "2031-05-17T09:30:00Z");
    }
    for text in ["", "2031-02-29", "1969-12-31", "2031-05-17T09:30:00", "2031-05-17T09:30:00Zé"] {
        assert_says(text.parse::<hbs_pki::Time>(), "write 2031-05-17");
    }
    assert_says(now().plus_days(u32::MAX), "past the year 9999");
}

#[test]
fn a_path_and_a_chain_have_their_limits() {
    let mut issuer = quick_root();
    let root = issuer.certificate.clone();
    let mut chain = Vec::new();
    for level in 1..=MAX_PATH {
        issuer = issuer.issue(Key::new(QUICK, 1 + level as u64), &format!("CN={level}"), CA);
        chain.push(issuer.certificate.clone());
    }
    assert_eq!(verify_chain(&root, &chain[..MAX_PATH - 1]).unwrap().len(), MAX_PATH);
    assert_says(verify_chain(&root, &chain), "longer than the limit of 8");
    assert_says(verify_chain(&root, &vec![root.clone(); 17]), "the limit is 16");
    assert_says(Certificate::decode_all(&vec![0x30; 5 << 20]), "larger than 4 MiB");
}

#[test]
fn certificates_that_all_sign_each_other_end_the_search_early() {
    let mut key = Key::new(QUICK, 2);
    let name = "CN=Loop".parse().unwrap();
    let mut twin = || key.sign(x509::root(&key.public(), &name, &terms(CA)));
    let chain: Vec<_> = (0..16).map(|_| twin()).collect();
    assert!(matches!(verify_chain(&quick_root().certificate, &chain), Err(Error::Limit(_))));
}

#[test]
fn what_no_chain_could_make_valid_gets_no_draft() {
    let mut root = quick_root();
    let last = root.issue(Key::new(QUICK, 2), "CN=Last", Role::Ca { path_length: Some(0) });
    let leaf = root.issue(Key::new(QUICK, 3), "CN=Leaf", Role::Leaf);
    let key = leaf.key.public();
    let during = |from, to| Terms::new(Role::Leaf, time(from), time(to));

    assert_says(leaf.draft(&key, "CN=New", terms(Role::Leaf)), "basic constraints");
    assert_says(last.draft(&key, "CN=New", terms(CA)), "path length");
    assert_says(root.draft(&key, "cn=ROOT", terms(Role::Leaf)), "the issuer's own name");
    assert_says(root.draft(&key, "CN=New", during("2031-02-01", "2032-01-01")), "has expired");
    assert_says(root.draft(&key, "CN=New", during("2028-01-01", "2029-01-01")), "not yet valid");
    assert_says(root.draft(&key, "CN=New", during("2030-02-01", "2030-02-01")), "end later");
    let impostor = Holder { key: leaf.key, certificate: root.certificate };
    assert_says(impostor.draft(&key, "CN=New", terms(Role::Leaf)), "another key");
}

#[test]
fn a_classical_key_is_certified_if_it_can_sign() {
    let spki = |prefix| [hex::decode(prefix).unwrap(), vec![7; 32]].concat();
    let mut root = quick_root();
    let draft = |der: &[u8]| {
        let name = "CN=Classical".parse()?;
        let key = SubjectKey::decode(der)?;
        x509::issue(&root.key.public(), &root.certificate, &name, &key, &terms(Role::Leaf))
    };
    assert_says(draft(&spki("302a300506032b656e032100")), "no known signature algorithm");
    let ed25519 = draft(&spki("302a300506032b6570032100"));
    let leaf = root.key.sign(ed25519);
    assert_eq!(leaf.key().algorithm(), "Ed25519");
    verify_chain(&root.certificate, &[leaf]).unwrap();
}

#[test]
fn a_draft_takes_only_a_signature_of_its_keys_set() {
    let draft = x509::request(&Key::new(QUICK, 1).public(), &"CN=A".parse().unwrap()).unwrap();
    assert_says(draft.finish(&Key::new("5/2", 1).sign_bytes(b"")), "parameter set");
}

#[test]
fn a_bundle_is_read_however_it_was_saved() {
    let mut root = quick_root();
    let bundle =
        [root.issue(Key::new(QUICK, 2), "CN=Leaf", Role::Leaf).certificate, root.certificate];
    let pem = format!("Leaf:\n{}\nRoot:\n{}", bundle[0].to_pem(), bundle[1].to_pem());
    let utf16 = format!("\u{FEFF}{pem}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [pem.replace('\n', "\r\n").into(), format!("\u{FEFF}{pem}").into_bytes(), utf16] {
        assert_eq!(Certificate::decode_all(&saved).unwrap(), bundle);
    }
    assert_says(Certificate::decode_all(&pem.as_bytes()[..pem.len() - 40]), "no END line");
    assert_says(Certificate::decode_all(b""), "holds no certificate");
}
