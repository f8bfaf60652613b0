//! The record of key files, the labels of parts, and what shared keys do without a database.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::site::{MESSAGE, Site, expect};

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/shared").join(name))
        .unwrap()
}

fn record_of(site: &Site) -> PathBuf {
    let fingerprint = site.json("inspect k.key")["fingerprint"].as_str().unwrap().to_owned();
    site.state().join(fingerprint).with_extension("record")
}

fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[test]
fn every_signature_is_on_record_and_the_rest_are_gaps() {
    let site = Site::with_key("5/2");
    assert_eq!(site.json("key log --key k.key")["signatures"], json!([]));
    let name = "a b\n\u{1b}[2J%41";
    site.write(name, MESSAGE);
    expect(site.hbs("sign --key k.key m").arg(name).env("HBS_SIGNER", "job 7"), 0, "");
    site.ok("key advance --key k.key --count 3");
    site.ok("image sign --key k.key --version 1 --out image.bin m");

    let log = site.json("key log --key k.key");
    assert_eq!(column(&log["signatures"], "index"), json!([0, 1, 5]));
    assert_eq!(column(&log["signatures"], "name"), json!(["m", name, "image.bin"]));
    assert_eq!(log["signatures"][0]["digest"], hex::encode(Sha256::digest(MESSAGE)));
    assert_eq!(log["signatures"][0]["signer"], "job 7");
    let time = humantime::parse_rfc3339(log["signatures"][0]["time"].as_str().unwrap()).unwrap();
    assert!(time.elapsed().unwrap().as_secs() < 3600);
    assert_eq!(log["gaps"], json!([{ "first_index": 2, "end_index": 5, "retired": false }]));

    let text = String::from_utf8(site.ok("key log --key k.key").stdout).unwrap();
    assert_eq!(text.lines().count(), 5, "{text}");
    assert!(!text.contains('\u{1b}') && text.contains("2 to 4: burnt"));
    let checked = site.json("key log --key k.key m.sig image.bin m.sig");
    assert_eq!(column(&checked["checked"], "on_record"), json!([true, true, true]));
    site.says(&format!("sign --key k.key m --out {}", record_of(&site).display()), 2, "record");
}

#[test]
fn a_signature_from_a_copy_of_the_key_is_found_out() {
    let site = Site::with_key("5/2");
    site.copy("k.key", "copy.key");
    site.write("other", "other");
    site.write("third", "third");
    site.sign("k.key");
    let mut elsewhere = site.hbs("sign --key copy.key other third");
    expect(elsewhere.env("HBS_STATE_DIR", site.root.path().join("elsewhere")), 0, "");

    site.says("key log --key k.key m.sig third.sig", 1, "not on record: 1 of 2");
    site.says("key log --key k.key other.sig", 1, "error: index 0 has signed twice");
    site.forget_witnesses();
    let output = site.says("key log --key k.key m.sig other.sig --json", 1, "signed twice");
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(result["reused"], json!([{ "index": 0, "files": ["m.sig", "other.sig"] }]));

    // Another key's signature has the same index, and is no reuse.
    site.ok("keygen --params 5/2 --out stranger");
    site.ok("sign --key stranger.key other");
    site.says("key log --key k.key m.sig other.sig", 1, "not on record: 2 of 2");
    site.says("key log --key k.key m", 2, "no signature of this key");
}

#[test]
fn a_torn_line_costs_no_other_and_an_unwritable_record_no_index() {
    let site = Site::with_key("5/2");
    site.sign("k.key");
    site.sign("k.key");
    let path = record_of(&site);
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..whole.len() - 20]).unwrap();
    site.sign("k.key");
    let log = site.json("key log --key k.key");
    assert_eq!(column(&log["signatures"], "index"), json!([0, 2]));
    assert!(log["warnings"][0].as_str().unwrap().contains("damaged"));

    fs::write(&path, "hbs record 2\n").unwrap();
    site.says("sign --key k.key m", 2, "upgrade");
    fs::remove_file(&path).unwrap();
    fs::create_dir(&path).unwrap();
    site.says("sign --key k.key m k.pub", 2, "record");
    assert_eq!(site.remaining("k.key"), 29);
}

#[test]
fn the_parts_of_a_key_are_listed_with_their_labels() {
    let site = Site::with_key("5/2");
    site.says("key split --key k.key --count 16 --out vault --label=", 2, "a label is one line");
    site.ok("key split --key k.key --count 16 --out vault --label Oslo");
    site.ok("key split --key vault.key --count 4 --out spare");
    site.ok("key label --key k.key office");
    site.sign("spare.key");
    for key in ["k.key", "spare.key"] {
        let parts = &site.json(&format!("key parts --key {key}"))["parts"];
        assert_eq!(column(parts, "first_index"), json!([0, 16, 28]));
        assert_eq!(column(parts, "remaining"), json!([16, 12, 3]));
        assert_eq!(column(parts, "label"), json!(["office", "Oslo", null]));
        assert!(parts[1]["place"].as_str().unwrap().ends_with("vault.key"));
    }
    site.forget_witnesses();
    let parts = &site.json("key parts --key vault.key")["parts"];
    assert_eq!(column(parts, "end_index"), json!([16, 28, 32]));
    assert_eq!(parts[0]["place"], Value::Null);
}

#[test]
fn a_record_of_version_1_is_read_however_it_was_saved() {
    let site = Site::with_key("5/2");
    let text = String::from_utf8(fixture("version-1.record")).unwrap();
    for saved in [text.clone(), format!("\u{FEFF}{}", text.replace('\n', "\r\n"))] {
        fs::write(record_of(&site), saved).unwrap();
        let log = site.json("key log --key k.key");
        assert_eq!(column(&log["signatures"], "name"), json!(["release 1.bin"]));
        assert_eq!(log["warnings"], json!([]));
    }
}

#[test]
fn a_shared_key_of_version_1_is_read_however_it_was_saved_and_cannot_sign_alone() {
    let site = Site::new();
    let text = String::from_utf8(fixture("version-1.key")).unwrap();
    let (start, end) = text.trim().split_at(76);
    let utf16 = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    site.write("ci.key", &text);
    let facts = site.json("inspect ci.key");
    assert_eq!([&facts["shared"], &facts["remaining"]], [&json!(true), &Value::Null]);
    for saved in [format!("\u{FEFF}\"{start}\r\n  {end}\"").into_bytes(), utf16] {
        site.write("saved.key", saved);
        assert_eq!(site.json("inspect saved.key"), facts);
    }

    site.says("sign --key ci.key m", 2, "needs its database");
    site.says("key split --key ci.key --count 1 --out part", 2, "is a shared key");
    site.says("sign --key env:UNSET m", 2, "is not set");
    let typed = site.says(&format!("sign --key {text} m"), 2, "env:NAME");
    assert!(!crate::site::stderr(&typed).contains(end));
    site.write("cut.key", start);
    site.says("sign --key cut.key m", 2, "damaged");
    site.write("later.key", text.replace("key-1:", "key-2:"));
    site.says("sign --key later.key m", 2, "upgrade");

    site.ok("keygen --params 5/2 --out k");
    site.says("sign --key k.key m --out ci.key", 2, "signing key");
    site.says("sign --key k.key m --database host=/nonexistent", 2, "keeps its own index");
}

#[test]
fn a_new_record_belongs_to_the_state_folders_owner() {
    use std::os::unix::fs::{MetadataExt, chown};
    let site = Site::with_key("5/2");
    if chown(site.state(), Some(65534), Some(65534)).is_err() {
        eprintln!("only root can give the folder away, so this checks just the usual owner");
    }
    site.sign("k.key");
    assert_eq!(record_of(&site).metadata().unwrap().uid(), site.state().metadata().unwrap().uid());
}

#[test]
fn a_name_in_an_error_stays_text_and_retire_takes_no_after() {
    let site = Site::with_key("5/2");
    expect(site.hbs("sign --key k.key").arg("a\u{1b}[2J\nb"), 2, "a\\u{1b}[2J\n  b");
    site.says("key recover --key k.pub --retire --after m.sig", 2, "cannot be used with");
}
