//! `sign` and `verify` with CMS and COSE.

use std::fs::File;

use sha2::{Digest, Sha256};

use crate::site::{MESSAGE, Site, expect};

const SIGN_CMS: &str = "sign --key leaf.key --format cms --cert leaf.crt";
const SIGN_COSE: &str = "sign --key leaf.key --format cose";

fn site() -> Site {
    Site::with_leaf("5/2", "5/2")
}

/// `command` accepts `m`, and rejects it with any one byte altered, or a byte more or less.
#[track_caller]
fn accepts_only_the_message(site: &Site, command: &str) {
    let altered = (0..MESSAGE.len()).map(|place| {
        let mut altered = MESSAGE.to_vec();
        altered[place] ^= 1;
        altered
    });
    for other in altered.chain([MESSAGE[1..].to_vec(), [MESSAGE, b"\0"].concat()]) {
        site.write("m", other);
        site.says(command, 1, "is rejected");
    }
    site.write("m", MESSAGE);
    site.ok(command);
}

#[test]
fn a_cms_file_is_verified_with_its_chain_or_with_a_key() {
    let site = site();
    let signed = site.json(&format!("{SIGN_CMS} m"));
    let verdict = site.json("verify --root root.crt m");
    for facts in [&signed["signatures"][0], &verdict] {
        assert_eq!(facts["index"], 1);
        assert_eq!(facts["sha256"], hex::encode(Sha256::digest(MESSAGE)));
    }
    assert_eq!(verdict["fingerprint"], signed["fingerprint"]);
    assert_eq!(verdict["chain"][1]["subject"], "CN=Root");
    assert_eq!(site.json("inspect m.p7s")["subject"], "CN=Leaf,O=Example");

    accepts_only_the_message(&site, "verify --root root.crt --sig m.p7s m");
    for other_spelling in
        ["--root root.crt --sig m.p7s", "--root root.crt m.p7s", "--pub leaf.pub m"]
    {
        assert!(site.text(&format!("verify {other_spelling}")).starts_with("m: authentic"));
    }
    site.says("verify --pub root.pub m", 1, "not made with this key");
    site.says("verify --root root.crt --pub leaf.pub m", 2, "cannot be used with");

    let pem = der::pem::encode_string("CMS", der::pem::LineEnding::CRLF, &site.read("m.p7s"));
    site.write("m.pem", format!("\u{FEFF}{}", pem.unwrap()));
    site.ok("verify --root root.crt --sig m.pem m");
    site.write("cut.p7s", &site.read("m.p7s")[..1000]);
    site.says(
        "verify --root root.crt --sig cut.p7s m",
        1,
        "the CMS file is malformed: it is cut short",
    );
}

#[test]
fn a_root_vouches_for_no_signature_without_a_certificate() {
    let site = site();
    site.ok("sign --key root.key m");
    site.ok("sign --key root.key --format cose m");
    site.says("verify --root root.crt --sig m.sig m", 1, "no CMS file");
    site.says("verify --root root.crt --sig m.cose m", 1, "does not hold its signer's certificate");
}

#[test]
fn a_detached_cose_message_is_verified_with_any_form_of_the_key() {
    let site = site();
    site.ok(&format!("{SIGN_COSE} m"));
    site.write("leaf.cbor", site.ok("pubkey leaf.key --format cose").stdout);
    assert_eq!(site.json("inspect leaf.cbor"), site.json("inspect leaf.pub"));
    accepts_only_the_message(&site, "verify --pub leaf.cbor m");
    assert_eq!(site.json("verify --pub root.pub --pub leaf.pub m")["key_file"], "leaf.pub");
    site.says("verify --pub leaf.pub m --payload-out copy", 2, "holds no payload");
}

#[test]
fn an_attached_payload_is_written_out_only_if_it_is_authentic() {
    let site = site();
    site.ok(&format!("{SIGN_COSE} --attach m --out update.cose"));
    assert_eq!(site.json("inspect update.cose")["payload_bytes"], MESSAGE.len());
    accepts_only_the_message(&site, "verify --pub leaf.pub --sig update.cose m");

    site.says("verify --pub root.pub update.cose --payload-out copy", 1, "is rejected");
    assert!(!site.names().contains("copy"));
    site.ok("verify --pub leaf.pub update.cose --payload-out copy");
    assert_eq!(site.read("copy"), MESSAGE);

    // A script that checks `firmware` must not pass because that file is itself an envelope.
    site.copy("update.cose", "firmware");
    site.says("verify --pub leaf.pub firmware", 2, "firmware.sig");
}

#[test]
fn a_payload_may_be_larger_than_any_other_file_that_is_read_whole() {
    let site = site();
    File::create(site.path("large")).unwrap().set_len(5 << 20).unwrap();
    site.ok(&format!("{SIGN_COSE} --attach large"));
    site.ok("verify --pub leaf.pub large.cose");
    assert_eq!(site.json("inspect large.cose")["payload_bytes"], 5 << 20);

    File::create(site.path("large")).unwrap().set_len((64 << 20) + 1).unwrap();
    let remaining = site.remaining("leaf.key");
    site.says(&format!("{SIGN_COSE} --attach m large"), 2, "64 MiB");
    assert_eq!(site.remaining("leaf.key"), remaining);
}

#[test]
fn pipes_and_batches_work_as_with_raw_signatures() {
    let site = site();
    site.write("n", "another release");
    for (sign, trusted) in [(SIGN_CMS, "--root root.crt"), (SIGN_COSE, "--pub leaf.pub")] {
        let script = format!(
            "cat m | hbs {sign} - > piped && cat m | hbs verify {trusted} --sig piped - && \
             cat piped | hbs verify {trusted} --sig - m"
        );
        expect(&mut site.shell(&script), 0, "");
        site.ok(&format!("{sign} m n"));
        assert_eq!(site.json(&format!("verify {trusted} m n"))["files"][1]["valid"], true);
    }
}

#[test]
fn an_envelope_shows_that_a_key_file_is_an_older_copy() {
    for (sign, envelope) in
        [(SIGN_CMS, "m.p7s"), (SIGN_COSE, "m.cose"), (&format!("{SIGN_COSE} --attach"), "m.cose")]
    {
        let site = site();
        site.copy("leaf.key", "backup");
        site.ok(&format!("{sign} m"));
        site.ok(&format!("sign --key leaf.key --after {envelope} --after leaf.csr m"));
        site.copy("backup", "leaf.key");
        site.forget_witnesses();
        site.says(&format!("sign --key leaf.key --after {envelope} m"), 3, "may not sign");
    }
}

#[test]
fn xmss_is_refused_by_name() {
    let site = Site::with_leaf("5/2", "XMSSMT-SHA2_20/4_192");
    let remaining = site.remaining("leaf.key");
    for command in
        [&format!("{SIGN_CMS} m"), &format!("{SIGN_COSE} m"), "pubkey leaf.pub --format cose"]
    {
        site.says(command, 2, "has no code for XMSS^MT");
    }
    assert_eq!(site.remaining("leaf.key"), remaining);
}
