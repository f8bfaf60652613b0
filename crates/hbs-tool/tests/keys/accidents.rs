//! Everyday mishaps, after which other signers reuse an index or lose the key.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::site::{Site, expect, stderr};

#[test]
fn a_restored_key_is_refused_until_it_is_advanced() {
    let site = Site::with_key("5/4");
    site.copy("k.key", "backup");
    assert_eq!([site.sign("k.key"), site.sign("k.key")], [0, 1]);
    site.copy("backup", "k.key");
    for key in ["k.key", "backup"] {
        let said = site.says(&format!("sign --key {key} m --out new.sig"), 3, "rolled back");
        assert!(stderr(&said).contains("hbs key advance"));
    }
    assert!(!site.path("new.sig").exists());
    assert!(site.json("inspect k.key")["may_not_sign"].is_string());
    site.ok("key advance --key k.key");
    assert_eq!(site.sign("k.key"), 2);
}

#[test]
fn a_count_to_skip_comes_on_top_of_what_the_witness_knows() {
    let site = Site::with_key("5/4");
    site.copy("k.key", "backup");
    site.ok("key advance --key k.key --to 6");
    site.ok("key advance --key backup --count 3");
    assert_eq!(site.sign("backup"), 9);
}

#[test]
fn a_restored_key_of_several_levels_leaves_its_used_parent_leaf() {
    let site = Site::with_key("5/4,5/4");
    site.copy("k.key", "backup");
    site.sign("k.key");
    site.ok("key advance --key backup");
    assert_eq!(site.sign("backup"), 32);
    site.says("sign --key k.key m", 3, "rolled back");
}

#[test]
fn advancing_never_goes_back_nor_destroys_a_key_by_a_slip() {
    let site = Site::with_key("5/4");
    site.ok("key advance --key k.key --count 3");
    site.ok("key advance --key k.key --to 7");
    site.says("key advance --key k.key --to 6", 2, "nothing goes back");
    site.says("key advance --key k.key --count 18446744073709551615", 2, "nothing was changed");
    assert_eq!(site.sign("k.key"), 7);
    site.ok("key advance --key k.key --to 32");
    site.says("sign --key k.key m", 3, "used up");
}

#[test]
fn no_flipped_byte_or_truncation_of_a_key_signs() {
    let site = Site::with_key("5/4");
    site.sign("k.key");
    site.remove("m.sig");
    site.forget_witnesses();
    let key = site.read("k.key");
    for at in 0..key.len() {
        let mut flipped = key.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&flipped, &key[..at]] {
            site.write("k.key", damaged);
            site.says("sign --key k.key m", 2, "damaged");
            assert_eq!(site.read("k.key"), damaged);
        }
    }
    assert!(site.released().is_empty());
}

#[test]
fn a_symbolic_link_advances_its_target() {
    let site = Site::with_key("5/4");
    fs::create_dir(site.path("links")).unwrap();
    symlink("../k.key", site.path("links/k.key")).unwrap();
    assert_eq!(site.sign("links/k.key"), 0);
    site.forget_witnesses();
    assert_eq!(site.sign("k.key"), 1);
    assert!(site.path("links/k.key").is_symlink());
}

#[test]
fn a_key_with_hard_links_does_not_sign() {
    let site = Site::with_key("5/4");
    fs::hard_link(site.path("k.key"), site.path("twin.key")).unwrap();
    for words in ["sign m", "key advance --count 1", "key split --count 1 --out b"] {
        site.says(&format!("{words} --key twin.key"), 3, "2 hard links");
    }
    site.remove("twin.key");
    assert_eq!(site.sign("k.key"), 0);
}

#[test]
fn a_link_that_a_killed_keygen_left_is_removed() {
    let site = Site::with_key("5/4");
    fs::hard_link(site.path("k.key"), site.path(".k.key.tmp")).unwrap();
    assert_eq!(site.sign("k.key"), 0);
    assert!(!site.path(".k.key.tmp").exists());
}

#[test]
fn a_key_from_a_pipe_is_refused() {
    let site = Site::with_key("5/4");
    for words in ["sign m --key /dev/stdin", "sign m --key -", "inspect -", "pubkey /dev/stdin"] {
        expect(&mut site.shell(&format!("cat k.key | hbs {words}")), 2, "not a regular file");
    }
    assert!(site.released().is_empty());
}

#[test]
fn keygen_overwrites_nothing() {
    let site = Site::with_key("5/4");
    let before = (site.read("k.key"), site.read("k.pub"));
    site.says("keygen --params 5/4 --out k", 2, "k.key already exists");
    assert_eq!((site.read("k.key"), site.read("k.pub")), before);
    // The refusal comes before the work, which for this key would take hours.
    site.write("p.pub", "precious");
    symlink("nowhere", site.path("l.key")).unwrap();
    let names = site.names();
    for (name, text) in
        [("p", "p.pub already exists"), ("l", "l.key already"), ("no/k", "no/k.key")]
    {
        site.says(&format!("keygen --params 25/8 --engine soft --out {name}"), 2, text);
    }
    assert_eq!(site.names(), names);
}

#[test]
fn a_key_is_private_whatever_the_umask() {
    let site = Site::new();
    let script =
        "umask 0; hbs keygen --params 5/4 --out k && hbs key split --key k.key --count 1 --out b";
    expect(&mut site.shell(script), 0, "");
    let mode = |name| site.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("k.key"), mode("b.key")], [0o600; 2]);
    fs::set_permissions(site.path("k.key"), Permissions::from_mode(0o644)).unwrap();
    site.says("sign --key k.key m", 0, "other users could read");
    assert_eq!(mode("k.key"), 0o600);
}

#[test]
fn bad_inputs_and_outputs_cost_no_index() {
    let site = Site::with_key("5/4");
    fs::create_dir(site.path("folder")).unwrap();
    site.write("m.sig", "also to be signed");
    symlink("k.key", site.path("link")).unwrap();
    for (words, text) in [
        ("absent", "cannot read absent"),
        ("m absent", "cannot read absent"),
        ("folder", "it is a folder"),
        ("m --out folder", "it is a folder"),
        ("m --out absent/m.sig", "absent"),
        ("m --out absent/", "names no file"),
        ("m --out k.key", "it is a signing key"),
        ("m --out link", "it is a signing key"),
        ("m --out k.pub", "it is a public key"),
        ("m --out ./m", "would overwrite"),
        ("m m.sig", "would overwrite"),
        ("m ./m", "would overwrite"),
        ("k.pub --after m.sig --out m", "would overwrite"),
        ("m --out k.key.cache", "it is a key's cache"),
        ("m --passphrase-file m.sig", "would overwrite"),
        ("m --out /dev/fd/1 --json", "into JSON"),
        ("m k.pub --out x", "--out takes one"),
        ("m --out - --json", "into JSON"),
        ("m --engine warp", "warp"),
    ] {
        site.says(&format!("sign --key k.key {words}"), 2, text);
    }
    site.says("sign --key k.pub m", 2, "not a signing key");
    assert_eq!(site.remaining("k.key"), 32);
}

#[test]
fn any_name_of_standard_output_gets_the_signature_alone() {
    let site = Site::with_key("5/4");
    for end in ["- > m.sig", "/dev/fd/1 | cat > m.sig", "/dev/stdout > m.sig", "m.sig > m.sig"] {
        expect(&mut site.shell(&format!("hbs sign --key k.key m --out {end}")), 0, "");
        site.ok("verify --pub k.pub m");
    }
}

#[test]
fn a_missing_witness_warns_once_and_an_unusable_one_refuses() {
    let site = Site::with_key("5/4");
    site.forget_witnesses();
    site.says("sign --key k.key m", 0, "there is no witness");
    assert_eq!(stderr(&site.ok("sign --key k.key m")), "");

    let entries = fs::read_dir(site.state()).unwrap().map(|entry| entry.unwrap().path());
    let witness = entries.into_iter().find(|path| path.extension().unwrap() == "witness").unwrap();
    fs::write(&witness, fs::read_to_string(&witness).unwrap().replace("0 2", "0 1")).unwrap();
    site.says("sign --key k.key m", 2, "delete the witness");
    let mut beneath_a_file = site.hbs("sign --key k.key m");
    expect(beneath_a_file.env("HBS_STATE_DIR", "m/state"), 2, "without the witness");
    assert_eq!(site.remaining("k.key"), 30);
    for folder in [".", "state/below"] {
        expect(site.hbs("sign --key k.key m").env("HBS_STATE_DIR", folder), 0, "key's own folder");
    }
}

#[test]
fn witnesses_go_to_the_home_folder_by_default() {
    let site = Site::new();
    let mut keygen = site.hbs("keygen --params 5/4 --out k");
    keygen.env_remove("HBS_STATE_DIR").env_remove("XDG_STATE_HOME").env("HOME", site.root.path());
    expect(&mut keygen, 0, "");
    let name = format!("{}.witness", site.json("inspect k.pub")["fingerprint"].as_str().unwrap());
    assert!(site.root.path().join(".local/state/hbs").join(name).exists());
}

#[test]
fn the_last_release_stands_in_for_the_witness() {
    for (params, resumes_at) in [("5/4", 2), ("XMSSMT-SHA2_20/4_256", 1 << 15)] {
        let site = Site::with_key(params);
        site.sign("k.key");
        site.copy("k.key", "stale");
        site.ok("sign --key k.key m --after m.sig");
        site.forget_witnesses();
        let said =
            site.says("sign --key stale m --after m.sig", 3, "a released signature has index 1");
        assert!(stderr(&said).contains("advance --to 2"));
        site.ok("key advance --key stale");
        site.ok("sign --key stale m --after m.sig");
        assert_eq!(site.index_of("m.sig"), resumes_at);

        site.copy("m.sig", "last");
        site.says("sign --key stale m --after last", 2, "--after-file");
        site.says("sign --key stale m --after last --after-file k.pub", 1, "not made with");
        site.ok("sign --key stale m --after last --after-file m");
        assert_eq!(site.index_of("m.sig"), resumes_at + 1);
    }
}

#[test]
fn a_lost_or_damaged_cache_is_reported_and_rebuilt() {
    let site = Site::with_key("5/4,5/4");
    site.remove("k.key.cache");
    site.says("sign --key k.key m", 0, "k.key.cache is missing");
    site.ok("keygen --params 5/4,5/4 --out other");
    let mut flipped = site.read("k.key.cache");
    flipped[100] ^= 1;
    for cache in [&flipped, &flipped[..99], &site.read("other.key.cache")] {
        site.write("k.key.cache", cache);
        site.says("sign --key k.key m", 0, "k.key.cache is damaged");
        site.index_of("m.sig");
        assert_eq!(stderr(&site.ok("sign --key k.key m")), "");
    }
}

#[test]
fn a_passphrase_hides_the_seed_and_a_wrong_one_costs_nothing() {
    let site = Site::with_key("5/4");
    let plain = site.read("k.key");
    let seed = &plain[plain.len() - 80..][..32];
    let shown = [site.ok("inspect k.key").stdout, site.ok("inspect k.key --json").stdout].concat();
    assert!(!String::from_utf8(shown).unwrap().contains(&hex::encode(&seed[..4])));

    site.says("key passphrase --key k.key", 2, "--new-passphrase-file");
    site.write("words", "\u{FEFF}correct horse\r\n");
    site.ok("key passphrase --key k.key --new-passphrase-file words");
    assert!(!site.read("k.key").windows(32).any(|bytes| bytes == seed));
    site.says("sign --key k.key m", 2, "a passphrase is needed");
    let sign =
        |words| site.hbs("sign --key k.key m").env("HBS_PASSPHRASE", words).output().unwrap();
    assert!(stderr(&sign("wrong")).contains("not the passphrase"));
    assert!(stderr(&sign("")).contains("is empty"));
    assert!(sign("correct horse").status.success());
    assert_eq!(site.index_of("m.sig"), 0);

    site.ok("key split --key k.key --count 2 --out b");
    site.ok("key passphrase --key b.key --passphrase-file words --remove");
    assert!(site.read("b.key").windows(32).any(|bytes| bytes == seed));
    assert_eq!(site.sign("b.key"), 30);
    assert_eq!(site.json("keygen --params 5/4 --out e --passphrase-file words")["encrypted"], true);
}
