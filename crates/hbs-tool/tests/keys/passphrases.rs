//! One secret opens a key, however it was saved or typed.

use hbs_core::SoftEngine;
use hbs_keys::{Custody, NewKey, Passphrase};

use crate::site::{Site, expect};

const COMPOSED: &str = "caf\u{E9}";
const DECOMPOSED: &str = "cafe\u{301}";

fn sign_with_variable(site: &Site, passphrase: &str, status: i32, text: &str) {
    expect(site.hbs("sign --key k.key m").env("HBS_PASSPHRASE", passphrase), status, text);
}

#[test]
fn line_ends_accents_and_encodings_do_not_count() {
    let site = Site::new();
    site.write("words", format!("{COMPOSED}\n"));
    site.ok("keygen --params 5/4 --out k --passphrase-file words");
    sign_with_variable(&site, &format!("{COMPOSED}\n"), 0, "");
    sign_with_variable(&site, &format!("{DECOMPOSED}\r\n"), 0, "");
    sign_with_variable(&site, "cafe", 2, "not the passphrase");
    let text = format!("\u{FEFF}{DECOMPOSED}\r\n");
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        site.write("words", text.encode_utf16().flat_map(order).collect::<Vec<_>>());
        site.ok("sign --key k.key m --passphrase-file words");
    }
}

/// Version 0.1.0 encrypted under the bytes as they came.
#[test]
fn a_key_that_was_encrypted_under_other_bytes_opens() {
    let untidy = format!("{COMPOSED} {DECOMPOSED}\r\n");
    for (stored, given) in
        [(&untidy[..], &untidy[..]), (DECOMPOSED, COMPOSED), ("secret\n", "secret"), ("\n", "\n")]
    {
        let site = Site::new();
        let mut new = NewKey::at(site.path("k.key"));
        new.passphrase = Some(Passphrase::new(stored).unwrap());
        let custody = Custody::new(site.state());
        custody.generate("5/4".parse().unwrap(), &new, SoftEngine::new()).unwrap();
        sign_with_variable(&site, given, 0, "");
    }
}
