//! Images for stock MCUboot, encrypted images, and images that carry their key.

use hbs_boot::build::Image;
use hbs_boot::format::{Header, tlv};
use hbs_boot::{Floor, TrustedHashes};
use hbs_core::{AnySet, SoftEngine};
use sha2::{Digest, Sha256};

use crate::flash::*;
use crate::site::Site;

const AES_128: u32 = 0x04;
const ENCRYPTED_KEY: u16 = 0x32;

/// The ECDSA entries are stand-ins: only their types matter here.
fn with_ecdsa(image: Vec<u8>) -> Vec<u8> {
    with_entry(with_entry(image, tlv::KEY_HASH, &[1; 32]), tlv::ECDSA, &[2; 71])
}

fn plain_types(image: &[u8]) -> Vec<u16> {
    Image::parse(image).unwrap().plain().map(|(tag, _)| tag).collect()
}

#[test]
fn one_option_puts_every_schemes_signature_on_mcuboots_allow_list() {
    for params in ["5/4", "5/4,5/8", "XMSSMT-SHA2_20/4_256"] {
        let site = Site::with_key(params);
        site.write("ecdsa.bin", with_ecdsa(image(Header { flags: 0, ..header() }, &[])));
        assert_quiet(&site.sign_image("--mcuboot --out hybrid.bin ecdsa.bin"));
        assert_eq!(plain_types(&site.read("hybrid.bin")), [0x10, 0x01, 0x22, 0x01, 0x21]);
        site.write("raw", site.ok("pubkey k.pub --format raw").stdout);
        for options in ["--pub k.pub", "--pub raw", "--pub k.pub --mcuboot"] {
            assert_eq!(site.json(&format!("image verify {options} hybrid.bin"))["index"], 0);
        }
        site.says("image verify --pub k.pub --lms-tlv 0x26 hybrid.bin", 1, "trusted key");
        assert_eq!(site.json("inspect hybrid.bin")["entries"][4]["index"], 0);

        site.sign_image("--out usual.bin ecdsa.bin");
        site.says("image verify --pub k.pub --mcuboot usual.bin", 1, "allow list");
        site.refuses_image("--mcuboot --out out.bin usual.bin", "allow list");
    }
}

#[test]
fn an_image_with_no_classical_signature_gets_a_warning() {
    let site = Site::new();
    site.write("app.bin", cortex_m(8));
    assert_warns(&site.digest_of("--mcuboot --version 1 app.bin"), "no ECDSA");
}

#[test]
fn an_encrypted_image_is_signed_over_its_plain_firmware() {
    let site = Site::with_key("5/4");
    let firmware = cortex_m(8);
    let mut body = firmware.clone();
    body.resize(firmware.len().next_multiple_of(16), 0);
    assert_ne!(body, firmware);
    let clear = Image::new(Header { flags: AES_128, ..header() }, &body, &[]).unwrap();
    let mut encrypted = with_entry(with_ecdsa(clear.as_bytes().into()), ENCRYPTED_KEY, &[3; 113]);
    site.write("clear.bin", &encrypted);
    encrypted[0x200..][..body.len()].iter_mut().for_each(|byte| *byte ^= 0x5a);
    site.write("encrypted.bin", &encrypted);
    site.write("app.bin", &firmware);
    site.write("zephyr.bin", [&[0; 0x200][..], &firmware].concat());
    site.write("app.hex", to_hex(&at(SLOT + 0x200, &firmware)));
    site.write("signed.bin", image(header(), &[]));
    site.write("other.bin", vec![1; firmware.len()]);

    let digest = hex::encode(clear.digest());
    let hashed_len = clear.hashed_bytes().len();
    let sign = "--mcuboot --out out.bin encrypted.bin";
    for plain in ["app.bin", "zephyr.bin", "app.hex", "signed.bin"] {
        assert_eq!(site.sign_image(&format!("{sign} --plain-firmware {plain}"))["digest"], digest);
        assert_eq!(site.read("out.bin")[..hashed_len], encrypted[..hashed_len]);
        site.ok(&format!("image verify --mcuboot --pub k.pub --plain-firmware {plain} out.bin"));
    }
    assert_eq!(site.json("inspect out.bin")["digest"], digest);
    site.ok("sign --key k.key m --after out.bin");
    site.says("image verify --pub k.pub out.bin", 1, "--plain-firmware");
    site.says("image verify --pub k.pub --plain-firmware other.bin out.bin", 1, "digest");
    assert_eq!(site.sign_image("--mcuboot --out out.bin clear.bin")["digest"], digest);

    site.refuses_image(sign, "--plain-firmware");
    site.refuses_image(&format!("{sign} --plain-firmware other.bin"), "digest is not that of");
    site.refuses_image(&format!("{sign} --plain-firmware m"), "another size");
    site.refuses_image("--out out.bin signed.bin --plain-firmware app.bin", "not encrypted");
    site.refuses_image("--out app.bin encrypted.bin --plain-firmware app.bin", "would overwrite");
}

#[test]
fn the_printed_key_hash_is_the_one_that_a_device_trusts() {
    for params in ["5/4", "5/4,5/8", "XMSSMT-SHA2_20/4_256"] {
        let site = Site::with_key(params);
        site.write("in.bin", image(header(), &[]));
        let printed = site.ok("pubkey k.pub --format key-hash").stdout;
        let hash = String::from_utf8(printed).unwrap().trim_end().to_owned();
        site.sign_image("--public-key-format full --out full.bin in.bin");
        let hashes = [hex::decode(&hash).unwrap().try_into().unwrap()];
        let trust = TrustedHashes::<AnySet>::new(&hashes);
        let full = site.read("full.bin");
        hbs_boot::verify_with(&mut SoftEngine::new(), &trust, &mut (), Floor::LOWEST, &full[..])
            .unwrap();

        let other = "ab".repeat(32);
        let report =
            site.json(&format!("image verify --key-hash {other} --key-hash {hash} full.bin"));
        assert_eq!(report["fingerprint"], site.json("inspect k.pub")["fingerprint"]);
        assert_eq!(site.json("image verify --pub k.pub full.bin")["key_hash"], hash);
        site.says(&format!("image verify --key-hash {other} full.bin"), 1, "trusted key");
        site.sign_image("--mcuboot --public-key-format full --out full.bin in.bin");
        site.ok(&format!("image verify --key-hash {hash} full.bin"));

        site.sign_image("--out hash.bin in.bin");
        assert_eq!(site.json("inspect hash.bin")["entries"][1]["value"], hash);
        site.says(
            &format!("image verify --key-hash {hash} hash.bin"),
            1,
            "--public-key-format full",
        );
    }
}

#[test]
fn every_way_of_signing_an_image_gives_scripts_the_same_facts() {
    let site = Site::with_key("5/4");
    site.write("in.bin", image(header(), &[]));
    site.sign("k.key");
    let digest = site.digest_of("in.bin");
    let sha256 = hex::encode(Sha256::digest(site.read("digest")));
    assert_eq!(digest["sha256"], sha256);
    site.ok("sign --key k.key digest");
    let embedded = site.json("image sign --signature digest.sig --pub k.pub --out a.bin in.bin");
    let signed = site.sign_image("--out b.bin in.bin");
    let verified = site.json("image verify --pub k.pub b.bin");
    for (result, index) in [(embedded, 1), (signed, 2), (verified, 2)] {
        assert_eq!(result["index"], index);
        assert_eq!(result["sha256"], sha256);
        assert_eq!(result["fingerprint"], site.json("inspect k.pub")["fingerprint"]);
        assert_quiet(&result);
    }
}
