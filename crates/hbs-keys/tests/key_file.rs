//! The key file's format.
#![cfg(feature = "std")]

use std::fs;

use hbs_core::SoftEngine;
use hbs_keys::{Custody, Error, KeyInfo, NewKey, Notice, Passphrase, Refusal};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

/// A `5/4,5/8` key that signed once and gave 64 indices away, and those 64 under a passphrase.
const PLAIN: &[u8] = include_bytes!("fixtures/version-1.key");
const ENCRYPTED: &[u8] = include_bytes!("fixtures/version-1-encrypted.key");

#[test]
fn version_1_files_still_sign() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("k.key");
    let custody = Custody::new(folder.path().join("state"));
    let passphrase = Passphrase::new("fixture").unwrap();
    for (file, next, range) in [(PLAIN, 1, 0..960), (ENCRYPTED, 960, 960..1024)] {
        fs::write(&path, file).unwrap();
        let info = custody.inspect(&path).unwrap();
        assert_eq!((info.next_index, info.range, info.encrypted), (next, range, file == ENCRYPTED));
        let signer = custody.open(&path).unwrap().signer(SoftEngine::new(), Some(&passphrase));
        let signature = signer.unwrap().sign(&b"m"[..]).unwrap();
        hbs_keys::verify(&mut SoftEngine::new(), &info.public, &b"m"[..], &signature).unwrap();
    }
}

#[test]
fn a_version_1_cache_and_witness_are_still_read() {
    let folder = TempDir::new().unwrap();
    let witnesses = TempDir::new().unwrap();
    let path = folder.path().join("k.key");
    let state = witnesses.path();
    fs::write(&path, PLAIN).unwrap();
    fs::write(folder.path().join("k.key.cache"), include_bytes!("fixtures/version-1.key.cache"))
        .unwrap();
    let name = hbs_keys::public::fingerprint(&KeyInfo::read(&path).unwrap().public) + ".witness";
    // It has seen index 1 spent, which the file still offers.
    fs::write(state.join(name), include_bytes!("fixtures/version-1.witness")).unwrap();

    let custody = Custody::new(state)
        .on_notice(|notice| assert!(matches!(notice, Notice::Exposed(_)), "{notice}"));
    let mut file = custody.open(&path).unwrap();
    assert_eq!(file.info().refusal, Some(Refusal::RolledBack(1..2)));
    file.advance(2).unwrap();
    file.signer(SoftEngine::new(), None).unwrap().sign(&b"m"[..]).unwrap();
}

/// A file with some bytes replaced, and its checksum put right.
fn with_bytes(file: &[u8], at: usize, bytes: &[u8]) -> Vec<u8> {
    let mut body = file[..file.len() - 32].to_vec();
    body.splice(at..(at + bytes.len()).min(body.len()), bytes.iter().copied());
    [&body[..], &Sha256::digest(&body)].concat()
}

fn edited(file: &[u8], at: usize, bytes: &[u8]) -> hbs_keys::Result<KeyInfo> {
    let path = tempfile::NamedTempFile::new().unwrap();
    fs::write(&path, with_bytes(file, at, bytes)).unwrap();
    KeyInfo::read(path.path())
}

#[test]
fn a_part_of_the_last_generation_is_not_split() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("k.key");
    fs::write(&path, with_bytes(ENCRYPTED, 11, &(u32::MAX - 1).to_be_bytes())).unwrap();
    let mut file = Custody::new(folder.path().join("state")).open(&path).unwrap();
    assert!(matches!(file.split(32, &folder.path().join("other")), Err(Error::Request(_))));
    assert_eq!(KeyInfo::read(&path).unwrap().remaining(), 64);
}

#[test]
fn fields_out_of_range_fail_at_load() {
    const NAME: usize = 33;
    const PUBLIC: usize = NAME + 75 + 2;
    const STATE: usize = PUBLIC + 60 + 2;
    let number = |value: u64| value.to_be_bytes().to_vec();
    assert_eq!(edited(PLAIN, STATE + 1, &number(9)).unwrap().next_index, 9);
    for (what, file, at, bytes) in [
        ("protection", PLAIN, 9, vec![2]),
        ("a plain seed marked encrypted", PLAIN, 9, vec![1]),
        ("cache levels", PLAIN, 10, vec![26]),
        ("generation", ENCRYPTED, 11, vec![0xFF; 4]),
        ("an original that starts late", ENCRYPTED, 11, vec![0; 4]),
        ("a first index past the next", ENCRYPTED, 15, number(992)),
        ("a first index within a tree", ENCRYPTED, 15, number(959)),
        ("a limit past the capacity", ENCRYPTED, 23, number(2048)),
        ("a field past the file", PLAIN, NAME - 2, vec![0xFF]),
        ("no such set", PLAIN, NAME + 16, b"7".to_vec()),
        ("a public key of other levels", PLAIN, PUBLIC + 3, vec![3]),
        ("a public key of another set", PLAIN, PUBLIC + 7, vec![6]),
        ("the state's version", PLAIN, STATE, vec![2]),
        ("a next index past the end", PLAIN, STATE + 1, number(961)),
        ("an end past the capacity", PLAIN, STATE + 9, number(1056)),
        ("an end within a tree", PLAIN, STATE + 9, number(961)),
        ("a child commitment for an unused index", PLAIN, STATE + 17, number(1)),
        ("terabytes for the passphrase", ENCRYPTED, STATE + 25 + 2, vec![0xFF]),
        ("a byte too many", PLAIN, PLAIN.len() - 32, vec![0]),
    ] {
        let error = edited(file, at, &bytes).expect_err(what);
        assert!(matches!(error, Error::Damaged { why: "a field is out of range", .. }), "{what}");
    }
    assert!(matches!(edited(PLAIN, 8, &[2]), Err(Error::Version { version: 2, .. })));
}

#[test]
fn a_message_that_cannot_be_read_to_its_end_spends_nothing() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("k.key");
    let custody = Custody::new(folder.path().join("state"));
    custody.generate("5/4".parse().unwrap(), &NewKey::at(&path), SoftEngine::new()).unwrap();
    let mut signer = custody.open(&path).unwrap().signer(SoftEngine::new(), None).unwrap();
    let write_only = fs::File::create(folder.path().join("m")).unwrap();
    assert!(matches!(
        signer.sign(std::io::Read::chain(&b"a"[..], write_only)),
        Err(Error::Message(_))
    ));
    assert_eq!(KeyInfo::read(&path).unwrap().next_index, 0);
}

/// `cargo xtask test` also runs this without optimisation, where frames are largest.
#[test]
fn the_largest_states_sign_on_a_default_thread_stack() {
    let sign = || {
        let folder = TempDir::new().unwrap();
        let custody = Custody::new(folder.path().join("state"));
        for (name, params) in [("hss", &["5/1"; 8].join(",")[..]), ("mt", "XMSSMT-SHA2_20/4_512")] {
            let path = folder.path().join(name);
            let engine = || hbs_simd::SimdEngine::new();
            let key =
                custody.generate(params.parse().unwrap(), &NewKey::at(&path), engine()).unwrap();
            let signer = custody.open(&path).unwrap().signer(engine(), None);
            let signature = signer.unwrap().sign(&b"m"[..]).unwrap();
            hbs_keys::verify(&mut engine(), &key.public, &b"m"[..], &signature).unwrap();
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(sign).unwrap().join().unwrap();
}
