//! `hbs key import`, on keys that the other tools made and signed with.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::site::{Site, stderr};

/// A fixture, the index to go on at, and the start of the SHA-256 of the signature that the tool
/// itself made there for `MESSAGE`.
const KEYS: [(&str, u64, &str); 8] = [
    ("hash-sigs-one.prv", 3, "4d15ee4758749260d2b8ea26ddad4af7"),
    ("hash-sigs-two.prv", 32, "e395a5bda324dd762b57d93f142b1f46"),
    ("hash-sigs-sha192.prv", 3, "e91bf21dd7ed157d4b874279994e4f0d"),
    ("hash-sigs-shake256.prv", 32, "cfa5bd8032dc74d8669da7277e61f68e"),
    ("hash-sigs-method0.prv", 3, "1d647f1dd0448ff6c0f61d945c1710d5"),
    ("xmss.sk", 2, "51bc81e35d7365e6771c8341036c442d"),
    ("xmss-fast.sk", 2, "1696677d06e9473b1ce6d011a4b91367"),
    // The tool's next index is 2, under a top-level leaf that it has used.
    ("xmssmt.sk", 1 << 15, "4a032e06ef2d34e5fa9bc982f847d29c"),
];

pub fn site_with_fixtures() -> Site {
    let site = Site::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/import");
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), site.path("").join(entry.file_name())).unwrap();
    }
    site
}

#[test]
fn an_imported_key_makes_the_signature_that_the_tool_would() {
    for (file, index, digest) in KEYS {
        let site = site_with_fixtures();
        site.says(&format!("key import {file} --out k"), 0, &format!("retire {file} now"));
        assert_eq!(site.sign("k.key"), index, "{file}");
        assert_eq!(hex::encode(&Sha256::digest(site.read("m.sig"))[..16]), digest, "{file}");
        site.says(&format!("key import {file} --out again"), 3, "imported before");
    }
}

#[test]
fn pyhsslms_is_continued_with_one_level_and_refused_with_more() {
    let site = site_with_fixtures();
    site.copy("pyhsslms-1.prv", "k.prv");
    site.copy("pyhsslms-1.pub", "k.pub");
    site.ok("key import k.prv --out k");
    assert_eq!(site.sign("k.key"), 1);
    site.says("key import pyhsslms-2.prv --out b", 2, "lower trees");

    // Before version 2 the file held the number of signatures left; the later of the two counts.
    site.write("k.prv", [&[0, 0, 0, 1, 0, 0, 0, 27], &site.read("k.prv")[12..]].concat());
    assert_eq!(site.json("key import k.prv --out old")["next_index"], 5);
}

#[test]
fn what_cannot_be_continued_is_refused_with_the_reason() {
    let site = site_with_fixtures();
    let lms = site.read("hash-sigs-one.prv");
    let xmss = site.read("xmss.sk");
    let flip =
        |bytes: &[u8], at: usize| [&bytes[..at], &[bytes[at] ^ 1], &bytes[at + 1..]].concat();
    let wiped_xmss = [&xmss[..56], &[0xFF; 4], &[0; 96]].concat();
    for (bytes, options, status, text) in [
        (lms.clone(), "", 2, "--pub"),
        (lms.clone(), "--pub hash-sigs-method0.pub", 2, "not a pair"),
        (flip(&lms, 20), "--pub hash-sigs-one.pub", 2, "not a pair"),
        (flip(&lms, 6), "--pub hash-sigs-one.pub", 2, "not a whole private key"),
        (vec![0xFF; 64], "--pub hash-sigs-one.pub", 3, "used up"),
        (flip(&xmss, 60), "", 2, "not a pair"),
        (xmss.clone(), "--pub hash-sigs-one.pub", 2, "not a pair"),
        (wiped_xmss, "", 3, "used up"),
    ] {
        site.write("theirs", bytes);
        site.says(&format!("key import theirs --out k {options}"), status, text);
    }
    for length in 0..lms.len() {
        site.write("theirs", &lms[..length]);
        let said =
            site.says("key import theirs --pub hash-sigs-one.pub --out k", 2, "cannot import");
        assert!(!stderr(&said).contains("retire"));
    }
    assert!(!site.path("k.key").exists());
}
