//! An output replaces only what can be an earlier output.

use std::fs;

use crate::import::site_with_fixtures;
use crate::site::Site;

const SIGN: &str = "sign --key k.key m --out";
const IMAGE_SIGN: &str = "image sign --key k.key --version 1 m --out";

#[test]
fn no_output_replaces_a_keys_files_or_another_private_key() {
    let site = site_with_fixtures();
    site.ok("keygen --params 5/4 --out k");
    let other = site.json("keygen --params 5/4 --out other");
    let witness = format!("../state/{}.witness", other["fingerprint"].as_str().unwrap());
    site.copy(&witness, "witness.sig");
    site.write("pem.bin", "-----BEGIN EC PRIVATE KEY-----\nAAAA\n-----END EC PRIVATE KEY-----\n");
    for (name, text) in [
        (&witness[..], "it is a key's witness"),
        ("witness.sig", "it is a key's witness"),
        ("other.key.cache", "it is a key's cache"),
        (".other.key.lock", "it is a lock file"),
        ("hash-sigs-one.prv", "another tool's private key"),
        ("xmss-fast.sk", "another tool's private key"),
        ("pyhsslms-2.prv", "another tool's private key"),
        ("pem.bin", "it is a private key"),
    ] {
        let before = site.read(name);
        for command in [SIGN, IMAGE_SIGN, "size --params 5/4 --verify-within 1s --out"] {
            site.says(&format!("{command} {name}"), 2, text);
        }
        assert_eq!(site.read(name), before);
    }
    assert_eq!(site.remaining("k.key"), 32);
}

#[test]
fn a_signature_and_an_image_replace_only_their_own_kind() {
    let site = Site::with_key("5/4");
    site.write("notes.txt", "precious");
    for (command, own, other) in [(SIGN, "signature", "image"), (IMAGE_SIGN, "image", "signature")]
    {
        site.write(own, "");
        site.ok(&format!("{command} {own}"));
        site.ok(&format!("{command} {own}"));
        site.says(&format!("{command} notes.txt"), 2, "is not overwritten");
        if site.path(other).exists() {
            site.says(&format!("{command} {other}"), 2, "is not an image");
        }
    }
    site.says(&format!("{SIGN} image"), 2, "is not a signature");
    assert_eq!(site.remaining("k.key"), 28);
    // The name alone marks an earlier output that was damaged.
    site.write("cut.sig", &site.read("signature")[..100]);
    site.ok(&format!("{SIGN} cut.sig"));
}

#[test]
fn a_key_that_takes_the_outputs_place_after_the_check_is_spared() {
    let site = Site::with_key("5/4");
    site.ok("keygen --params 5/4 --out next");
    let mut slow = site.start("sign --key k.key - --out later");
    slow.feed(&vec![0; 2 << 20]);
    fs::rename(site.path("next.key"), site.path("later")).unwrap();
    slow.end().expect(2, "it is a signing key");
    assert_eq!(site.remaining("later"), 32);
}
