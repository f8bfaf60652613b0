//! `hbs verify` on several files and keys, and on signatures as services return them.

use base64ct::{Base64, Base64UrlUnpadded, Encoding};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::flash::{header, image};
use crate::site::{Site, expect};

fn der(tag: u8, content: &[u8]) -> Vec<u8> {
    [&[tag, 0x82][..], &(content.len() as u16).to_be_bytes(), content].concat()
}

fn encodings(signature: &[u8]) -> Vec<Vec<u8>> {
    const ALGORITHM: &[u8] = b"\x30\x0d\x06\x0b\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x03\x11";
    let lines: Vec<_> = signature.chunks(57).map(Base64::encode_string).collect();
    let octets: Vec<_> = signature.iter().map(|byte| format!("{byte:02X}")).collect();
    let bits = der(3, &[&[0], signature].concat());
    let powershell = format!("\u{feff}{}\r\n", lines.concat());
    vec![
        lines.join("\r\n").into(),
        format!("\"{}\"\n", lines.concat()).into(),
        Base64UrlUnpadded::encode_string(signature).into(),
        powershell.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("0x{}\n", hex::encode(signature)).into(),
        octets.join(":").into(),
        format!("-----BEGIN SIGNATURE-----\n{}\n-----END SIGNATURE-----\n", lines.join("\n"))
            .into(),
        der(4, signature),
        Base64::encode_string(&der(4, signature)).into(),
        der(0x30, &[ALGORITHM, &bits].concat()),
        bits,
    ]
}

#[test]
fn a_signature_is_read_in_any_encoding() {
    for params in ["5/4", "XMSSMT-SHA2_20/4_256"] {
        let site = Site::with_key(params);
        site.write("in.bin", image(header(), &[]));
        site.digest_of("in.bin");
        site.ok("sign --key k.key digest");
        let facts = site.json("inspect digest.sig");
        for encoded in encodings(&site.read("digest.sig")) {
            site.write("digest.sig", &encoded);
            site.ok("verify --pub k.pub digest");
            site.says("verify --pub k.pub m --sig digest.sig", 1, "not made with this key");
            site.ok("image sign --signature digest.sig --pub k.pub --out out.bin in.bin");
            assert_eq!(site.json("inspect digest.sig"), facts);
            site.write("cut.sig", &encoded[..encoded.len() - 8]);
            site.says("verify --pub k.pub digest --sig cut.sig", 1, "is rejected");
        }
        site.ok("sign --key k.key m --after digest.sig");
    }
}

#[test]
fn what_is_no_signature_is_named() {
    let site = Site::with_key("5/4");
    for (file, kind) in [
        (b"{\"Signature\": \"AAAA\"}".into(), "JSON answer"),
        (b"<html>Sign in</html>".into(), "an HTML page"),
        (Vec::new(), "is empty"),
        (site.read("k.pub"), "a public key"),
        (image(header(), &[]), "hbs image verify"),
    ] {
        site.write("m.sig", file);
        site.says("verify --pub k.pub m", 1, kind);
    }
}

#[test]
fn several_files_are_checked_against_several_keys() {
    let site = Site::with_key("5/4");
    site.ok("keygen --params 5/4 --out b");
    site.ok("keygen --params 5/8 --out c");
    site.write("long", vec![7; 300 << 10]);
    site.write("n", "other");
    site.ok("sign --key b.key m long");
    site.ok("sign --key c.key n");
    let keys = "--pub k.pub --pub b.pub --pub c.pub";
    let facts = |file: &str, key: &str, index: u64| {
        json!({
            "file": file,
            "valid": true,
            "index": index,
            "sha256": hex::encode(Sha256::digest(site.read(file))),
            "key_file": key,
            "fingerprint": site.json(&format!("inspect {key}"))["fingerprint"],
        })
    };
    let files = json!([facts("m", "b.pub", 0), facts("long", "b.pub", 1), facts("n", "c.pub", 0)]);
    assert_eq!(
        site.json(&format!("verify {keys} m long n")),
        json!({ "valid": true, "files": files, "cycles": null, "warnings": [] })
    );
    let single = site.json(&format!("verify {keys} long"));
    assert_eq!(single["files"], json!([files[1]]));
    assert!(files[1].as_object().unwrap().iter().all(|(name, value)| single[name] == *value));
    let piped = format!("cat long | hbs verify {keys} - --sig long.sig");
    assert_eq!(expect(&mut site.shell(&piped), 0, "").stdout, b"-: authentic, signed by b.pub\n");
    let many = site.ok(&format!("verify {keys} {}", "m n ".repeat(70))).stdout;
    assert_eq!(many, b"m: authentic, signed by b.pub\nn: authentic, signed by c.pub\n".repeat(70));

    site.write("m", "altered");
    site.write("long.sig", "");
    for (names, status, text, valid) in [
        ("m long n", 1, "2 of 3 files are rejected", [false, false, true]),
        ("n absent m", 2, "absent is not checked", [true, false, false]),
    ] {
        let said = site.says(&format!("verify {keys} {names} --json"), status, text);
        let result: Value = serde_json::from_slice(&said.stdout).unwrap();
        assert_eq!(result["valid"], false);
        assert_eq!([0, 1, 2].map(|at| result["files"][at]["valid"] == true), valid);
        if status == 1 {
            assert_eq!(result["files"][1]["sha256"], files[1]["sha256"]);
        }
    }
    site.says(&format!("verify {keys} m n --sig n.sig"), 2, "a single file");
}
