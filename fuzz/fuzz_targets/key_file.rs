//! Our key files, with their checksums made right, and other tools' keys. A file that loads can be
//! split, advanced and signed with, and never gains an index.
#![no_main]

use std::path::{Path, PathBuf};
use std::{env, fs, process};

use hbs_core::SoftEngine;
use hbs_fuzz::{MESSAGE, SAMPLES, fixtures, sow};
use hbs_keys::{Custody, ForeignKey, KeyInfo, NewKey};
use sha2::{Digest, Sha256};

fn empty_folder() -> PathBuf {
    let folder = env::temp_dir().join(format!("hbs-fuzz-{}", process::id()));
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    fs::create_dir(&folder).unwrap();
    folder
}

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let made = ["5/1", "5/1,5/2", "XMSSMT-SHA2_20/4_192"].map(|set| {
        let folder = empty_folder();
        let custody = Custody::new(folder.join("state"));
        let path = folder.join("key");
        custody.generate(set.parse().unwrap(), &NewKey::at(&path), SoftEngine::new()).unwrap();
        custody
            .open(&path)
            .unwrap()
            .signer(SoftEngine::new(), None)
            .unwrap()
            .sign(MESSAGE)
            .unwrap();
        fs::read(path).unwrap()
    });
    let stored = ["crates/hbs-keys/tests/fixtures", "crates/hbs-tool/tests/fixtures/import"];
    stored.into_iter().flat_map(fixtures).chain(made)
}

fn exercise(folder: &Path, path: &Path, before: &KeyInfo, count: u64) {
    let custody = Custody::new(folder.join("state"));
    let mut file = custody.open(path).unwrap();
    if let Ok(moved) = file.split(count, &folder.join("other")) {
        assert_eq!(KeyInfo::read(&folder.join("other")).unwrap().range, moved.range);
        assert_eq!(moved.range, file.info().range.end..before.range.end);
    }
    drop(file.advance(before.next_index.saturating_add(count % 3)));
    let kept = KeyInfo::read(path).unwrap();
    assert!(kept.next_index >= before.next_index && kept.range.end <= before.range.end);

    let params = before.params;
    let is_quick = |level| params.tree(level).height() == 5 && params.tree(level).w() <= 2;
    if count.is_multiple_of(32)
        && (0..params.levels()).all(is_quick)
        && let Ok(mut signer) = file.signer(SoftEngine::new(), None)
        && let Ok(signature) = signer.sign(MESSAGE)
    {
        hbs_keys::verify(&mut SoftEngine::new(), &before.public, MESSAGE, &signature).unwrap();
        assert!(KeyInfo::read(path).unwrap().next_index > kept.next_index);
    }
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |input: &[u8]| {
    let folder = empty_folder();
    let path = folder.join("key");
    fs::write(&path, input).unwrap();
    drop(KeyInfo::read(&path));
    drop(ForeignKey::read(&path, &[]));
    drop(ForeignKey::read(&path, &[SAMPLES[0].public.clone()]));

    if let Some((body, check)) = input.split_last_chunk::<32>() {
        fs::write(&path, [body, &Sha256::digest(body)].concat()).unwrap();
        if let Ok(info) = KeyInfo::read(&path) {
            exercise(&folder, &path, &info, check[0].into());
        }
    }
    fs::remove_dir_all(folder).unwrap();
});
