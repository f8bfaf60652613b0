//! The examples of RFC 9802 and RFC 8778, and two certificates from before the standard.

use hbs_core::PublicKey;
use hbs_pki::x509::{Certificate, Trust};
use hbs_testkit::vectors::{self, Case};

use crate::support::*;

fn cases(format: &str) -> Option<Vec<Case>> {
    let mut cases = vectors::load(&["encodings"])?;
    cases.retain(|case| case.text("format").starts_with(format));
    Some(cases)
}

#[test]
fn the_published_certificates_verify() {
    let Some(cases) = cases("x509") else { return };
    assert_eq!(cases.len(), 5);
    for case in cases {
        let root = Certificate::decode_all(&case.bytes("encoded")).unwrap();
        assert_eq!(root[0].key().hash_based().unwrap().as_bytes(), case.bytes("public_key"));
        let verdict = Trust::new(&root, root[0].not_before()).verify(&root);
        assert!(verdict.is_ok(), "{}: {verdict:?}", case.text("id"));
    }
}

#[test]
fn the_published_cose_messages_verify() {
    let Some(cases) = cases("cose") else { return };
    assert_eq!(cases.len(), 2);
    for case in cases {
        let key = PublicKey::new(case.scheme(), &case.bytes("public_key")).unwrap();
        let message = case.bytes("encoded");
        assert_eq!(envelope(&message).payload(), Some(&b"This is the content."[..]));
        verify(&message, &key, b"This is the content.").unwrap();
        assert!(verify(&message, &key, b"This is the content!").unwrap_err().is_verdict());
    }
}
