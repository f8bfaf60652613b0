//! A key's files are renamed, replaced and deleted while a signer runs.

use std::collections::HashSet;
use std::fs;

use hbs_core::SignatureInfo;
use hbs_keys::KeyInfo;

use crate::site::{MESSAGE, Site, stderr};

/// More than a pipe holds.
const LONG: &[u8] = &[7; 2 << 20];

fn rename(site: &Site, from: &str, to: &str) {
    fs::rename(site.path(from), site.path(to)).unwrap();
}

/// Deletes the files with these extensions, beside the key and in the state folder.
fn delete(site: &Site, extensions: &[&str]) {
    for folder in [site.path(""), site.state()] {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if extensions.iter().any(|&extension| path.extension() == Some(extension.as_ref())) {
                fs::remove_file(path).unwrap();
            }
        }
    }
}

fn index_in(site: &Site, signature: &str) -> u64 {
    SignatureInfo::readings(&site.read(signature)).next().unwrap().index
}

#[test]
fn a_key_that_is_rotated_during_a_slow_input_survives() {
    let site = Site::with_key("5/4");
    let next = site.json("keygen --params 5/4 --out next");
    let mut slow = site.start("sign --key k.key - --out slow.sig");
    slow.feed(LONG);
    rename(&site, "next.key", "k.key");
    slow.end().expect(0, "");
    assert_eq!(site.json("inspect k.key")["fingerprint"], next["fingerprint"]);
    site.write("long", LONG);
    site.ok("verify --pub next.pub long --sig slow.sig");
}

#[test]
fn locks_that_are_deleted_during_a_slow_input_reuse_nothing() {
    let site = Site::with_key("5/4");
    let mut slow = site.start("sign --key k.key - --out slow.sig");
    slow.feed(LONG);
    delete(&site, &["lock"]);
    assert_eq!(site.sign("k.key"), 0);
    slow.end().expect(0, "");
    assert_eq!(index_in(&site, "slow.sig"), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn deleting_the_lock_files_does_not_let_a_second_signer_in() {
    // The second signer has the same file and another witness, or a copy and the same witness.
    for (key, state) in [("k.key", "other"), ("copy.key", "")] {
        let site = Site::with_key("5/4");
        site.copy("k.key", "copy.key");
        site.endless("endless");
        let first = site.start("sign --key k.key endless");
        first.until_it_reads("endless");
        delete(&site, &["lock"]);
        let mut second = site.hbs(&format!("sign --key {key} m"));
        second.env("HBS_STATE_DIR", site.state().join(state));
        let mut second = crate::running::Running::start(&mut second);
        assert!(second.says("waiting for another signer"));
        drop(first);
        second.end().expect(0, "");
        assert_eq!(site.index_of("m.sig"), 0);
    }
}

#[test]
fn the_wait_for_each_released_lock_can_be_limited() {
    let site = Site::with_key("5/4");
    let fingerprint = site.json("inspect k.pub")["fingerprint"].as_str().unwrap().to_owned();
    let of_witness = site.state().join(format!(".{fingerprint}.witness.lock"));
    for lock in [site.path(".k.key.lock"), of_witness] {
        let lock = fs::File::open(lock).unwrap();
        lock.lock().unwrap();
        for words in
            ["sign m", "key split --count 1 --out b", "key advance", "key passphrase --remove"]
        {
            site.says(&format!("{words} --key k.key --lock-timeout 0.05"), 2, "after 50ms");
        }
        let mut patient = site.start("sign --key k.key m --lock-timeout 600");
        assert!(patient.says("waiting for another signer"));
        lock.unlock().unwrap();
        patient.end().expect(0, "");
    }
    assert_eq!(site.remaining("k.key"), 30);
    site.says("sign --key k.key m --lock-timeout soon", 2, "a number of seconds");
}

/// Something that happens to the files, and the name of the key file afterwards.
struct Mishap {
    name: &'static str,
    strike: fn(&Site),
    key: &'static str,
    /// Whether `next.key` takes the place of `k.key`.
    is_rotation: bool,
}

const ALL_BUT_THE_KEY: &[&str] = &["lock", "cache", "witness", "record"];

/// An older key together with a lost witness is left out: that is a rollback which nothing can see.
const MISHAPS: [Mishap; 6] = [
    Mishap {
        name: "the next key is moved over the key",
        strike: |site| {
            rename(site, "next.key", "k.key");
            delete(site, ALL_BUT_THE_KEY);
        },
        key: "k.key",
        is_rotation: true,
    },
    Mishap {
        name: "the next key is copied into the key's file",
        strike: |site| {
            site.copy("next.key", "k.key");
            site.remove("next.key");
        },
        key: "k.key",
        is_rotation: true,
    },
    Mishap {
        name: "locks, cache and witness are deleted",
        strike: |site| delete(site, ALL_BUT_THE_KEY),
        key: "k.key",
        is_rotation: false,
    },
    Mishap {
        name: "the key is renamed",
        strike: |site| {
            rename(site, "k.key", "renamed.key");
            delete(site, ALL_BUT_THE_KEY);
        },
        key: "renamed.key",
        is_rotation: false,
    },
    Mishap {
        name: "the key is replaced by a copy of itself",
        strike: |site| {
            site.copy("k.key", "copy");
            rename(site, "copy", "k.key");
            delete(site, ALL_BUT_THE_KEY);
        },
        key: "k.key",
        is_rotation: false,
    },
    Mishap {
        name: "a backup is restored",
        strike: |site| {
            rename(site, "backup", "k.key");
            delete(site, &["lock"]);
        },
        key: "k.key",
        is_rotation: false,
    },
];

/// Lets `mishap` strike before each file operation of a batch in turn, and runs a second signer
/// before the batch goes on, and a third after it.
fn at_every_operation(mishap: &Mishap, has_exchange: bool) {
    let template = Site::with_key("5/1");
    template.ok("keygen --params 5/1 --out next");
    template.copy("k.key", "backup");
    template.write("n", MESSAGE);
    let survivor = if mishap.is_rotation { "next.key" } else { "k.key" };
    let survivor = KeyInfo::read(&template.path(survivor)).unwrap().public;

    let mut refusals = 0;
    for operation in 0.. {
        let site = template.duplicate();
        let Some(first) = site.pause("sign --key k.key m n", operation, has_exchange) else {
            assert!(operation > 40 && refusals > 10, "{refusals} refusals in {operation} runs");
            return;
        };
        let case = format!("{}, before `{}`", mishap.name, first.last_line());
        if !has_exchange && case.contains("fault: replace") {
            // This is the gap that only an exchange of names can close.
            continue;
        }
        (mishap.strike)(&site);
        let mut second = site.start(&format!("sign --key {} m --out second.sig", mishap.key));
        second.says("waiting for another signer");
        let first = first.end();
        let second = second.end();
        let third = site.start(&format!("sign --key {} m --out third.sig", mishap.key)).end();
        let case = format!("{case}:\n{}{}{}", first.said, second.said, third.said);

        refusals += usize::from(first.said.contains("while it was in use"));
        for ended in [&first, &second, &third] {
            assert!(matches!(ended.status.code(), Some(0 | 2 | 3)), "{case}");
        }
        assert!(third.status.success() || third.said.contains("older copy"), "{case}");
        assert_eq!(KeyInfo::read(&site.path(mishap.key)).unwrap().public, survivor, "{case}");
        let mut spent = HashSet::new();
        for name in site.names().iter().filter(|name| name.ends_with(".sig")) {
            let signer = ["k.pub", "next.pub"].into_iter().find(|key| site.verifies(key, name));
            assert!(signer.is_some() && spent.insert((signer, index_in(&site, name))), "{case}");
        }
    }
}

#[test]
fn no_mishap_between_two_file_operations_reuses_an_index_or_destroys_a_seed() {
    MISHAPS.iter().for_each(|mishap| at_every_operation(mishap, true));
}

#[test]
fn without_an_exchange_of_names_a_rotated_key_survives_until_the_rename() {
    at_every_operation(&MISHAPS[0], false);
}

#[test]
fn a_key_that_a_killed_signer_had_displaced_is_not_cleaned_away() {
    let site = Site::with_key("5/4");
    site.ok("keygen --params 5/4 --out next");
    let next = site.read("next.key");
    rename(&site, "next.key", ".k.key.tmp-0000000a");
    site.copy("k.key", ".k.key.tmp-0000000b");
    site.write(".k.key.tmp-0000000c", &next[..20]);

    let said = stderr(&site.ok("sign --key k.key m"));
    let mut left = site.names();
    left.retain(|name| name.contains("tmp") || name.contains("displaced"));
    let kept = left.pop_first().unwrap();
    assert!(kept.starts_with("k.key.displaced-") && said.contains(&kept) && left.is_empty());
    assert_eq!(site.read(&kept), next);
}
