//! `hbs cert`, and certificates in the other commands.

use serde_json::Value;

use crate::site::{Site, expect, stderr};

pub const BY_ROOT: &str = "cert issue --key root.key --issuer root.crt --days 30";

impl Site {
    /// A site with the keys and certificates `root` and `leaf`, and the request `leaf.csr`.
    pub fn with_leaf(root_params: &str, leaf_params: &str) -> Self {
        let site = Self::new();
        site.ok(&format!("keygen --params {root_params} --out root"));
        site.ok(&format!("keygen --params {leaf_params} --out leaf"));
        site.ok("cert root --key root.key --subject CN=Root --days 90 --out root.crt");
        site.ok("cert request --key leaf.key --subject CN=Leaf,O=Example --out leaf.csr");
        site.ok(&format!("{BY_ROOT} --request leaf.csr --out leaf.crt"));
        site
    }

    pub fn text(&self, words: &str) -> String {
        String::from_utf8(self.ok(words).stdout).unwrap()
    }
}

fn subjects(certificates: &Value) -> Vec<&str> {
    certificates.as_array().unwrap().iter().map(|it| it["subject"].as_str().unwrap()).collect()
}

#[test]
fn a_root_certifies_an_intermediate_and_that_a_leaf() {
    let site = Site::with_leaf("XMSSMT-SHA2_20/4_192", "5/2");
    site.ok("keygen --params 5/2,5/2 --out ca");
    let issued =
        site.json(&format!("{BY_ROOT} --pub ca.pub --subject CN=Middle --ca --out ca.crt"));
    assert_eq!(issued["index"], 2);
    assert_eq!(issued["path_length"], 0);
    let by_ca = "cert issue --key ca.key --issuer ca.crt --days 31";
    site.says(&format!("{by_ca} --request leaf.csr --out below.crt"), 0, "ends first");

    let verdict = site.json("cert verify --root root.crt ca.crt below.crt");
    assert_eq!(subjects(&verdict["chain"]), ["CN=Leaf,O=Example", "CN=Middle", "CN=Root"]);
    assert!(
        site.text("cert verify --root root.crt leaf.crt").contains("revocation is not checked")
    );
    site.says("cert verify --root root.crt below.crt", 1, "names: ");
    site.says("cert verify below.crt", 2, "--root");
}

#[test]
fn a_classical_key_is_certified_by_its_public_key() {
    let site = Site::with_leaf("5/2", "5/2");
    site.write("ed.der", [hex::decode("302a300506032b6570032100").unwrap(), vec![7; 32]].concat());
    site.ok(&format!("{BY_ROOT} --pub ed.der --subject CN=Classical --out ed.crt"));
    site.ok("cert verify --root root.crt ed.crt");
    assert_eq!(site.json("inspect ed.crt")["key_algorithm"], "Ed25519");

    site.write("chain.pem", [site.read("ed.crt"), site.read("root.crt")].concat());
    let renewal = format!("{BY_ROOT} --pub chain.pem --subject CN=Classical --out new.crt");
    site.says(&renewal, 2, "holds 2 certificates");
}

#[test]
fn a_refused_command_spends_no_index_and_writes_nothing() {
    let site = Site::with_leaf("5/2", "5/2");
    let mut forged =
        hbs_pki::x509::Request::decode(&site.read("leaf.csr")).unwrap().as_der().to_vec();
    *forged.last_mut().unwrap() ^= 1;
    site.write("forged.csr", forged);
    let names = site.names();
    let remaining = ["root.key", "leaf.key"].map(|key| site.remaining(key));

    let by_leaf = "cert issue --key leaf.key --days 1 --pub root.pub --subject CN=New --out new";
    for (command, status, cause) in [
        (format!("{BY_ROOT} --request forged.csr --out new"), 1, "forged.csr is rejected"),
        (format!("{BY_ROOT} --request leaf.crt --out new"), 2, "it is a certificate, not"),
        (format!("{BY_ROOT} --request leaf.csr --out leaf.crt"), 2, "is not overwritten"),
        (format!("{BY_ROOT} --request leaf.csr --out leaf.key"), 2, "is not overwritten"),
        (format!("{BY_ROOT} --request leaf.csr --out no/new"), 2, "no"),
        (format!("{BY_ROOT} --request leaf.csr --subject CN=root --out new"), 2, "own name"),
        (format!("{BY_ROOT} --request leaf.csr --not-before 2999-01-01 --out new"), 2, "expired"),
        (format!("{BY_ROOT} --pub leaf.pub --out new"), 2, "--subject"),
        (format!("{BY_ROOT} --pub m --subject CN=New --out new"), 2, "as a public key"),
        (format!("{by_leaf} --issuer leaf.crt"), 2, "basic constraints"),
        (format!("{by_leaf} --issuer root.crt"), 2, "is not for the signing key"),
        (format!("{by_leaf} --issuer leaf.csr"), 2, "it is a certificate request"),
        ("cert root --key root.key --subject Root --days 1 --out new".into(), 2, "has no `=`"),
        ("cert root --key root.key --subject CN=R --days 0 --out new".into(), 2, "--days"),
        ("cert root --key root.key --subject CN=R --days 9999999 --out new".into(), 2, "9999"),
        ("sign --key leaf.key --format cms m".into(), 2, "--cert"),
        ("sign --key leaf.key --cert leaf.crt m".into(), 2, "--format cms"),
        ("sign --key leaf.key --attach m".into(), 2, "--format cose"),
        ("sign --key leaf.key --format cms --cert root.crt m".into(), 2, "no certificate is for"),
        ("sign --key root.key --format cms --cert root.crt m".into(), 2, "digitalSignature"),
        ("sign --key leaf.key --format cms --cert leaf.crt m --out leaf.crt".into(), 2, "leaf.crt"),
    ] {
        site.says(&command, status, cause);
    }
    assert_eq!(site.names(), names);
    assert_eq!(["root.key", "leaf.key"].map(|key| site.remaining(key)), remaining);
}

#[test]
fn an_older_copy_of_a_key_signs_no_certificate() {
    let site = Site::with_leaf("5/2", "5/2");
    site.copy("root.key", "backup");
    site.ok(&format!("{BY_ROOT} --request leaf.csr --out second.crt"));
    site.copy("backup", "root.key");
    site.says(&format!("{BY_ROOT} --request leaf.csr --out third.crt"), 3, "may not sign");

    site.forget_witnesses();
    let after = format!("{BY_ROOT} --request leaf.csr --out third.crt --after second.crt");
    site.says(&after, 3, "may not sign");
}

#[test]
fn inspect_shows_each_certificate_of_a_bundle() {
    let site = Site::with_leaf("5/2", "5/2");
    let dated = format!("{BY_ROOT} --request leaf.csr --not-before 2020-01-02T03:04:05Z");
    site.says(&format!("{dated} --out old.crt"), 2, "not yet valid");
    site.write("bundle.pem", [site.read("leaf.crt"), site.read("root.crt")].concat());
    let bundle = site.json("inspect bundle.pem");
    assert_eq!(subjects(&bundle["certificates"]), ["CN=Leaf,O=Example", "CN=Root"]);
    let text = site.text("inspect bundle.pem");
    for field in ["subject", "issuer", "not_before", "not_after"] {
        assert!(text.contains(bundle["certificates"][0][field].as_str().unwrap()), "{text}");
    }
    assert_eq!(site.json("inspect leaf.csr")["subject"], "CN=Leaf,O=Example");

    // A certificate still has every field of its public key.
    let certificate = site.json("inspect leaf.crt");
    for (field, value) in site.json("inspect leaf.pub").as_object().unwrap() {
        assert_eq!(&certificate[field], value);
    }
    assert_eq!(certificate["issuer"], "CN=Root");
}

#[test]
fn verify_says_that_it_takes_only_the_key_of_a_certificate() {
    let site = Site::with_leaf("5/2", "5/2");
    site.ok("sign --key leaf.key m");
    site.says("verify --pub leaf.crt m", 0, "only its key is used");
    assert_eq!(stderr(&site.ok("verify --pub leaf.pub m")), "");
}

#[test]
fn a_name_stays_text() {
    let site = Site::with_key("5/2");
    let mut root = site.hbs("cert root --key k.key --days 1 --out k.crt --subject");
    let made = expect(root.arg("CN=a\nissuer: b\x1b[2J\u{202e}$(c)"), 0, "");
    for output in [made, site.ok("inspect k.crt"), site.ok("cert verify --root k.crt k.crt")] {
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(text.contains(r"CN=a\0aissuer: b\1b[2J\e2\80\ae$(c)"), "{text}");
        assert!(!text.contains(['\x1b', '\u{202e}']), "{text}");
    }
}
