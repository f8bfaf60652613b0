//! The contract of `keygen`, `sign`, `verify`, `pubkey` and `inspect`.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use hbs_testkit::vectors;
use serde_json::{Value, json};

use crate::site::{Site, expect};

#[test]
fn every_scheme_signs_and_rejects_tampering() {
    for params in ["5/8", "5/4,5/8", "xmss-sha2_10_256", "XMSSMT-SHAKE256_20/4_192"] {
        let site = Site::with_key(params);
        site.sign("k.key");
        for format in ["raw", "hex", "der", "pem"] {
            site.write("public", site.ok(&format!("pubkey k.key --format {format}")).stdout);
            assert_eq!(site.json("verify --pub public m")["valid"], true);
        }
        assert_eq!(site.read("public"), site.read("k.pub"));
        site.write("tampered", "release!");
        let said = site.says("verify --pub k.pub tampered --sig m.sig --json", 1, "is rejected");
        assert_eq!(serde_json::from_slice::<Value>(&said.stdout).unwrap()["valid"], false);
        let signature = site.read("m.sig");
        for cut in [0, 3, signature.len() - 1] {
            site.write("cut", &signature[..cut]);
            site.says("verify --pub k.pub m --sig cut", 1, "length");
        }
    }
}

#[test]
fn both_lms_forms_verify_and_a_mix_is_explained() {
    let site = Site::with_key("5/4");
    site.sign("k.key");
    site.write("bare.sig", &site.read("m.sig")[4..]);
    site.write("bare.pub", site.ok("pubkey k.pub --scheme lms --format raw").stdout);
    site.ok("verify --pub bare.pub --sig bare.sig m");
    site.says("verify --pub k.pub --sig bare.sig m", 1, "--scheme lms");
    site.ok("verify --pub k.pub --sig bare.sig m --scheme lms");
    site.says("verify --pub bare.pub m", 1, "--scheme hss");
    site.ok("verify --pub bare.pub m --scheme hss");
    site.says("verify --pub k.pub m --scheme xmss", 2, "cannot be used as XMSS");
}

#[test]
fn the_published_and_malformed_vectors_get_their_verdicts() {
    let Some(cases) = vectors::load(&["verify-rfc", "verify-malformed", "verify-xmss-liboqs"])
    else {
        return;
    };
    let site = Site::new();
    for case in cases {
        site.write("key", case.text("public_key"));
        site.write("m", case.bytes("message"));
        site.write("m.sig", case.bytes("signature"));
        for scheme in [String::new(), format!("--scheme {}", case.text("scheme"))] {
            let status = site.hbs(&format!("verify --pub key m {scheme}")).output().unwrap().status;
            let allowed = if case.valid() { &[0][..] } else { &[1, 2] };
            assert!(allowed.contains(&status.code().unwrap()), "{}: {status}", case.text("id"));
        }
    }
}

#[test]
fn streams_are_signed_and_verified_in_constant_memory() {
    let site = Site::with_key("5/4");
    // The limit is on address space, which a copy of the input would exceed.
    let limit = if cfg!(target_os = "linux") { "ulimit -v 65536;" } else { "" };
    let piped = |words: &str| {
        let child =
            site.shell(&format!("{limit} hbs {words}")).stdin(Stdio::piped()).spawn().unwrap();
        (0..80).for_each(|_| child.stdin.as_ref().unwrap().write_all(&vec![0; 1 << 20]).unwrap());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success());
        output.stdout
    };
    site.write("large.sig", piped("sign --key k.key -"));
    piped("verify --pub k.pub - --sig large.sig");
    for (length, status) in [(80 << 20, 0), ((80 << 20) - 1, 1)] {
        File::create(site.path("large")).unwrap().set_len(length).unwrap();
        site.says("verify --pub k.pub large", status, "");
    }
    site.write("empty", "");
    site.ok("sign --key k.key empty");
    site.ok("verify --pub k.pub - --sig empty.sig");
}

#[test]
fn inspect_describes_keys_and_signatures() {
    const SET: &str = "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4";
    let site = Site::with_key("5/4");
    site.sign("k.key");
    assert_eq!(
        site.json("sign --key k.key m"),
        json!({
            "signatures": [{
                "file": "m", "signature": "m.sig", "index": 1,
                "sha256": "3933e3274b63dc01fd286d6d939a626867c83a4603fc4347e0f8b8856f1b98fd",
            }],
            "remaining": 30, "fingerprint": site.json("inspect k.pub")["fingerprint"], "warnings": [],
        })
    );
    assert_eq!(
        site.json("inspect m.sig"),
        json!({ "kind": "signature", "scheme": "hss", "params": SET, "index": 1, "signature_bytes": 2352 })
    );
    let secret = site.json("inspect k.key");
    let public = site.json("inspect k.pub");
    assert_eq!(
        [&secret["kind"], &public["kind"], &public["params"]],
        ["signing_key", "public_key", SET]
    );
    assert_eq!(secret["fingerprint"], public["fingerprint"]);
    assert!(
        String::from_utf8(site.ok("inspect k.key").stdout).unwrap().contains("remaining        30")
    );
    site.says("inspect m", 2, "no whole key");
}

#[test]
fn a_raw_key_of_two_schemes_needs_a_name() {
    let site = Site::with_key("XMSSMT-SHA2_20/4_256");
    site.write("raw", site.ok("pubkey k.pub --format raw").stdout);
    site.says("pubkey raw", 2, "--scheme");
    assert_eq!(site.ok("pubkey raw --scheme xmssmt").stdout, site.read("k.pub"));
    assert_eq!(site.json("inspect raw")["scheme"], json!(["xmss", "xmssmt"]));
}

#[test]
fn keys_print_as_source_code() {
    let site = Site::with_key("5/4");
    let raw = site.ok("pubkey k.pub --format raw").stdout;
    for (format, declaration) in
        [("c", "static const unsigned char boot[60] = {"), ("rust", "pub const BOOT: [u8; 60] = [")]
    {
        let code = site.ok(&format!("pubkey k.pub --name boot --format {format}")).stdout;
        let code = String::from_utf8(code).unwrap();
        assert_eq!(code.lines().nth(1), Some(declaration));
        let digits: String = code.split("0x").skip(1).map(|rest| &rest[..2]).collect();
        assert_eq!(digits, hex::encode(&raw));
    }
    for name in ["1st", "a;b", "a*/b", "é"] {
        site.says(&format!("pubkey k.pub --format c --name {name}"), 2, "no identifier");
    }
}

#[test]
fn a_files_name_and_text_never_become_code() {
    const NAME: &str = "x*\"\n#error \\\n; fn main() {} <b>.pub";
    let site = Site::with_key("5/4");
    site.write(NAME, [b"*/ #error\n", &site.read("k.pub")[..]].concat());
    for format in ["c", "rust"] {
        let plain = site.ok(&format!("pubkey k.pub --format {format}"));
        let odd = expect(site.hbs(&format!("pubkey --format {format}")).arg(NAME), 0, "");
        assert_eq!(odd.stdout, plain.stdout);
    }
    let signed = expect(site.hbs("sign --key k.key --json").arg(NAME), 0, "");
    let signed: Value = serde_json::from_slice(&signed.stdout).unwrap();
    assert_eq!(signed["signatures"][0]["file"], NAME);
}

#[test]
fn a_files_name_adds_no_line_to_a_verdict() {
    let site = Site::with_key("5/4");
    site.sign("k.key");
    site.copy("m", "a\nb");
    let output = site.hbs("verify --pub k.pub --sig m.sig").arg("a\nb").output().unwrap();
    assert_eq!(output.stdout, b"a\\nb: authentic\n");
}

#[test]
fn bad_arguments_name_their_cause() {
    let site = Site::with_key("5/4");
    for (words, text) in [
        ("keygen --params 7/4 --out b", "the height is 5, 10"),
        ("keygen --params XMSS-SHA2_11_256 --out b", "no such XMSS set"),
        ("keygen --params 5/4 --out b --threads 0", "--threads"),
        ("keygen --params 5/4 --out b --threads many", "'--threads <N>': expected a whole number"),
        ("keygen --params 25/4 --out b --cache-levels 1", "256 MiB"),
        ("keygen --params 5/4 --out ./", "needs a name"),
        ("verify --pub k.pub m", "cannot read m.sig"),
        ("verify --pub m m", "cannot use m as a public key"),
        ("verify --pub k.pub -", "needs --sig"),
    ] {
        site.says(words, 2, text);
    }
    let said = site.says("inspect absent --json", 2, "cannot read absent");
    assert_eq!(serde_json::from_slice::<Value>(&said.stdout).unwrap()["status"], 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_standard_output_is_an_error_and_no_panic() {
    let site = Site::with_key("5/4");
    let full = File::options().write(true).open("/dev/full").unwrap();
    expect(site.hbs("pubkey k.pub").stdout(full), 2, "standard output");
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Site::new().ok(&format!("completions {shell}")).stdout;
        assert!(String::from_utf8(script).unwrap().contains("passphrase-file"));
    }
}
