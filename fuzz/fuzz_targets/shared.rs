//! A database's URL, a shared key's text and a record file.
#![no_main]

use std::path::Path;
use std::{env, fs, process};

use hbs_fuzz::{fixtures, sow};
use hbs_keys::shared::SharedKey;
use hbs_keys::{Custody, KeyInfo, public};
use sha2::{Digest, Sha256};

/// The crate keeps this module private, and the rest of it would bring a whole database client.
#[allow(dead_code, reason = "only its parser is fuzzed")]
#[path = "../../crates/hbs-postgres/src/options.rs"]
mod options;

const KEY: &[u8] = include_bytes!("../../crates/hbs-keys/tests/fixtures/version-1.key");
const URLS: [&str; 2] =
    ["postgresql://ci:p%40@[::1]:7,db/keys?sslmode=require", r"host=db password='a \' b' port = 1"];

/// Gives each line the checksum that ends it.
fn with_checksums(text: &str) -> String {
    let line = |line: &str| {
        let body = line.rsplit_once(' ').map_or(line, |(body, _)| body);
        format!("{body} {}\n", hex::encode(&Sha256::digest(body)[..8]))
    };
    text.lines().map(line).collect()
}

fn read_record(record: &[u8]) {
    let folder = env::temp_dir().join(format!("hbs-fuzz-{}", process::id()));
    let path = folder.join("key");
    fs::create_dir_all(&folder).unwrap();
    fs::write(&path, KEY).unwrap();
    let key = KeyInfo::read(&path).unwrap();
    fs::write(folder.join(public::fingerprint(&key.public) + ".record"), record).unwrap();
    let custody = Custody::new(&folder);
    if let Ok(record) = custody.record(&path) {
        assert!(record.gaps.iter().all(|gap| record.at(gap.indices.start).is_empty()));
        let parts = custody.parts(&key, &path, None).unwrap();
        let covered: u64 = parts.iter().map(|part| part.indices.end - part.indices.start).sum();
        assert_eq!(covered, key.params.capacity());
    }
    fs::remove_dir_all(folder).unwrap();
}

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    fixtures("crates/hbs-tool/tests/fixtures/shared").chain(URLS.map(Vec::from))
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    if let Ok(parsed) = options::Options::parse(&text) {
        assert!(options::Options::parse(&parsed.to_pairs()) == Ok(parsed));
    }
    if let Ok(key) = SharedKey::parse(input, Path::new("key")) {
        assert_eq!(key.info().remaining(), 0);
    }
    read_record(input);
    read_record(with_checksums(&text).as_bytes());
});
