//! CMS SignedData.

use std::slice;

use cms::content_info::ContentInfo;
use cms::signed_data::{SignedData, SignerIdentifier, SignerInfo};
use const_oid::db::{rfc5911, rfc5912};
use der::asn1::OctetString;
use der::{Any, Decode, Encode};
use hbs_core::SoftEngine;
use hbs_pki::cms::Template;
use hbs_pki::x509::{Role, Trust};
use hbs_pki::{Envelope, Result, Verified};
use sha2::{Digest, Sha256};

use crate::support::*;

/// A root, a leaf below it, and the leaf's detached signature of `CONTENT`.
struct Release {
    root: Holder,
    leaf: Holder,
    file: Vec<u8>,
}

impl Release {
    fn new(set: &str) -> Self {
        let mut root = Holder::root(Key::new(QUICK, 1), "CN=Root");
        let mut leaf = root.issue(Key::new(set, 2), "CN=Leaf", Role::Leaf);
        let template = Template::new(&leaf.key.public(), slice::from_ref(&leaf.certificate), now());
        let file = leaf.key.sign(template.unwrap().draft(CONTENT));
        Self { root, leaf, file }
    }

    fn verify(&self, file: &[u8], content: &[u8]) -> Result<Verified> {
        let trust = Trust::new(slice::from_ref(&self.root.certificate), now());
        let envelope = Envelope::decode(file)?.expect("an envelope");
        envelope.verify_chain(&mut SoftEngine::new(), &trust, &mut { content })
    }

    /// The file, as the `cms` crate reads it and writes it after `edit`.
    fn edited(&self, edit: impl FnOnce(&mut SignedData, &mut Vec<SignerInfo>)) -> Vec<u8> {
        let mut info = ContentInfo::from_der(&self.file).unwrap();
        let mut data: SignedData = info.content.decode_as().unwrap();
        let mut signers = data.signer_infos.0.clone().into_vec();
        edit(&mut data, &mut signers);
        data.signer_infos = signers.try_into().unwrap();
        info.content = Any::encode_from(&data).unwrap();
        info.to_der().unwrap()
    }
}

#[test]
fn a_signature_verifies_for_its_content_and_no_other() {
    for set in [QUICK, "LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W2", "5/2,5/2"] {
        let release = Release::new(set);
        assert_eq!(release.edited(|_, _| ()), release.file, "it is not DER");
        let verified = release.verify(&release.file, CONTENT).unwrap();
        assert_eq!(verified.chain, [&release.leaf, &release.root].map(|it| it.certificate.clone()));
        assert_eq!(Sha256::digest(CONTENT), verified.sha256);
        assert_eq!(verified.key, release.leaf.key.public());
        for (_, content) in altered(CONTENT) {
            assert_says(release.verify(&release.file, &content), "the message digest differs");
        }
        verify(&release.file, &release.leaf.key.public(), CONTENT).unwrap();
        assert!(verify(&release.file, &release.root.key.public(), CONTENT).is_err());
    }
}

#[test]
fn no_altered_byte_of_what_is_signed_is_accepted() {
    let release = Release::new(QUICK);
    let info = ContentInfo::from_der(&release.file).unwrap();
    let data: SignedData = info.content.decode_as().unwrap();
    let signer = &data.signer_infos.0.as_slice()[0];
    let attributes = signer.signed_attrs.to_der().unwrap();
    let place_of = |part: &[u8]| {
        let start = release.file.windows(part.len()).position(|window| window == part).unwrap();
        start..start + part.len()
    };
    let signed = [release.leaf.certificate.as_der(), &attributes[1..], signer.signature.as_bytes()];
    let signed = signed.map(place_of);
    for (place, file) in altered(&release.file) {
        let is_read = !matches!(Envelope::decode(&file), Ok(None));
        let is_accepted = is_read && release.verify(&file, CONTENT).is_ok();
        assert!(!is_accepted || !signed.iter().any(|it| it.contains(&place)), "at {place}");
    }
}

#[test]
fn other_writers_forms_are_read() {
    let mut release = Release::new(QUICK);
    let direct = OctetString::new(release.leaf.key.sign_bytes(CONTENT)).unwrap();
    let without_attributes = release.edited(|_, signers| {
        signers[0].signed_attrs = None;
        signers[0].signature = direct;
    });
    let by_key_identifier = release.edited(|_, signers| {
        let certificate = x509_cert::Certificate::from_der(release.leaf.certificate.as_der());
        signers[0].sid = SignerIdentifier::from(&certificate.unwrap());
    });
    let beside_a_classical_signer = release.edited(|_, signers| {
        signers.push(signers[0].clone());
        signers[0].signature_algorithm.oid = rfc5912::ECDSA_WITH_SHA_256;
    });
    let pem = der::pem::encode_string("PKCS7", der::pem::LineEnding::CRLF, &release.file).unwrap();
    for file in [without_attributes, by_key_identifier, beside_a_classical_signer, pem.into()] {
        release.verify(&file, CONTENT).unwrap();
        assert!(release.verify(&file, b"other").unwrap_err().is_verdict());
    }
}

#[test]
fn attached_content_must_be_what_was_signed() {
    let release = Release::new(QUICK);
    let attach = |content: &[u8]| {
        let content = Any::encode_from(&OctetString::new(content).unwrap()).unwrap();
        release.edited(|data, _| data.encap_content_info.econtent = Some(content))
    };
    assert_eq!(envelope(&attach(CONTENT)).payload(), Some(CONTENT));
    release.verify(&attach(CONTENT), CONTENT).unwrap();
    assert_says(release.verify(&attach(b"other"), CONTENT), "not what was signed");
}

#[test]
fn a_file_that_cannot_be_checked_is_refused_with_its_cause() {
    type Edit = fn(&mut SignedData, &mut Vec<SignerInfo>);
    fn without(oid: const_oid::ObjectIdentifier, signer: &mut SignerInfo) {
        let mut attributes = signer.signed_attrs.take().unwrap().into_vec();
        attributes.retain(|attribute| attribute.oid != oid);
        signer.signed_attrs = Some(attributes.try_into().unwrap());
    }
    let edits: [(Edit, &str); 9] = [
        (|data, _| data.certificates = None, "does not hold its signer's certificate"),
        (
            |data, _| data.encap_content_info.econtent_type = rfc5911::ID_SIGNED_DATA,
            "not plain data",
        ),
        (|_, signers| signers.clear(), "holds no signature"),
        (|_, signers| *signers = vec![signers[0].clone(); 17], "the limit is 16"),
        (|_, all| all[0].signature_algorithm.oid = rfc5912::RSA_ENCRYPTION, "signed with RSA"),
        (|_, all| all[0].signature_algorithm.parameters = Some(Any::null()), "has parameters"),
        (|_, all| all[0].digest_alg.oid = rfc5912::ID_SHA_1, "only SHA-256 and SHAKE256"),
        (|_, all| without(rfc5911::ID_MESSAGE_DIGEST, &mut all[0]), "no message-digest"),
        (|_, all| without(rfc5911::ID_CONTENT_TYPE, &mut all[0]), "no content-type"),
    ];
    let release = Release::new(QUICK);
    for (edit, cause) in edits {
        assert_says(release.verify(&release.edited(edit), CONTENT), cause);
    }
    assert_says(Envelope::decode(&release.file[..100]), "cut short");
    assert_says(Envelope::decode(&[&release.file[..], b"\0"].concat()), "extra bytes");
    assert_says(Envelope::decode(&[&release.file[..], &vec![0; 4 << 20]].concat()), "4 MiB");
    let nested = [b"\x30\x80", &release.file[4..15], &b"\xa0\x80".repeat(1000)[..]].concat();
    assert_says(Envelope::decode(&nested), "64 levels");
}

#[test]
fn a_signature_that_no_verifier_would_accept_gets_no_template() {
    let Release { root, leaf, .. } = Release::new(QUICK);
    let stranger = Holder::root(Key::new(QUICK, 3), "CN=Root");
    let template = |key: &Key, holders: &[&Holder], at| {
        let certificates: Vec<_> = holders.iter().map(|it| it.certificate.clone()).collect();
        Template::new(&key.public(), &certificates, at)
    };
    template(&leaf.key, &[&root, &leaf], now()).unwrap();
    assert_says(template(&leaf.key, &[&root], now()), "no certificate is for the signing key");
    assert_says(template(&leaf.key, &[&leaf], time("2032-01-01")), "has expired");
    assert_says(template(&leaf.key, &[&leaf, &stranger], now()), "is not signed by");
    assert_says(template(&root.key, &[&root], now()), "lacks digitalSignature");
    assert_says(template(&Key::new(XMSS_MT, 1), &[], now()), "no code for XMSS^MT");
}
