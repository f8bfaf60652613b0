//! `hbs image` and `hbs inspect` on images, as a release engineer uses them.

use hbs_boot::build::Image;
use hbs_boot::format::{Header, flag, tlv};
use serde_json::Value;

use crate::site::{Site, expect};

/// Eight bytes at 0x08000200, with a gap.
const HEX: &str = ":020000040800F2\n:0402000001020304F0\n:02020600AABB91\n:00000001FF\n";
const BODY: [u8; 8] = [1, 2, 3, 4, 0xff, 0xff, 0xaa, 0xbb];
const TRAILER_MAGIC: &str = "77c295f360d2ef7f3552500f2cb67980";

/// A site with the key `k`, `app.hex` and `app.bin`.
fn site_with_firmware() -> Site {
    let site = Site::with_key("5/4");
    site.write("app.hex", HEX);
    site.write("app.bin", BODY);
    site
}

fn unsigned() -> Vec<u8> {
    let header = Header {
        header_size: 32,
        version: "4.5.6".parse().unwrap(),
        load_address: 0x2000_0000,
        flags: flag::RAM_LOAD,
        ..Header::default()
    };
    let protected = [(tlv::SECURITY_COUNTER, &[3, 0, 0, 0][..]), (0xa7, b"vendor")];
    Image::new(header, &BODY, &protected).unwrap().as_bytes().to_vec()
}

fn padded(mut image: Vec<u8>, slot_size: usize) -> Vec<u8> {
    image.resize(slot_size - 16, 0xff);
    image[slot_size - 24] = 1;
    [image, hex::decode(TRAILER_MAGIC).unwrap()].concat()
}

#[test]
fn every_input_and_output_gives_the_same_image() {
    let site = site_with_firmware();
    site.write("windows.txt", format!("\u{feff}{}", HEX.to_lowercase().replace('\n', " \r\n\r\n")));
    site.write("zephyr.bin", [&[0; 0x200][..], &BODY].concat());
    let sign = "image sign --key k.key --version 1.2.3+4 --security-counter 0x10";
    let digest = site.json(&format!("{sign} --out first.bin app.bin"))["digest"].clone();
    assert_eq!(site.read("first.bin")[0x200..0x208], BODY);

    for (input, out) in [
        ("app.hex", "out.hex"),
        ("windows.txt", "out.HEX"),
        ("app.bin --format hex --hex-addr 0x08000000", "out"),
        ("zephyr.bin --header-in-place", "out.bin"),
    ] {
        let signed = site.json(&format!("{sign} --out {out} {input}"));
        assert_eq!(signed["remaining"], site.remaining("k.key"));
        let report = site.json(&format!("image verify --pub k.pub {out}"));
        assert_eq!((&report["digest"], &report["version"]), (&digest, &"1.2.3+4".into()));
        let facts = site.json(&format!("inspect {out}"));
        assert_eq!(facts["address"].as_u64(), (out != "out.bin").then_some(0x0800_0000));
        assert_eq!(facts["security_counter"], 16);
        assert_eq!(facts["entries"][3]["length"], 2348);
        assert_eq!(facts["entries"][3]["index"], signed["index"]);
    }
}

#[test]
fn verification_says_no_with_status_1() {
    let site = site_with_firmware();
    site.json("keygen --params XMSSMT-SHA2_20/4_256 --out b");
    site.json("image sign --key k.key --version 1 --security-counter 2 --out good.bin app.bin");
    site.says("image verify --pub b.pub good.bin", 1, "trusted key");
    site.says("image verify --pub k.pub --min-security-counter 3 good.bin", 1, "counter");
    site.says("image verify --pub k.pub --lms-tlv 0xa0 good.bin", 1, "trusted key");
    site.says("image verify --pub k.pub app.hex", 1, "no MCUboot image");
    site.says("image verify --pub k.pub absent.bin", 2, "absent.bin");
    assert_eq!(site.json("image verify --pub b.pub --pub k.pub good.bin")["key_file"], "k.pub");

    let good = site.read("good.bin");
    for at in [0, 12, 20, 0x200, 0x210, good.len() - 1] {
        let mut altered = good.clone();
        altered[at] ^= 1;
        site.write("altered.bin", altered);
        let said = site.says("image verify --pub k.pub altered.bin --json", 1, "altered.bin");
        assert_eq!(serde_json::from_slice::<Value>(&said.stdout).unwrap()["valid"], false);
    }

    site.json("image sign --key b.key --out both.bin good.bin");
    for key in ["k", "b"] {
        site.json(&format!("image verify --pub {key}.pub both.bin"));
    }
    site.write("raw", site.ok("pubkey b.pub --format raw").stdout);
    assert_eq!(site.json("image verify --pub raw both.bin")["key_file"], "raw");
}

#[test]
fn an_existing_image_keeps_its_fields_and_its_trailer() {
    let site = site_with_firmware();
    let image = unsigned();
    let slot = padded(unsigned(), 4096);
    let hashed = Image::parse(&image).unwrap().hashed_bytes().len();
    site.write("slot.bin", &slot);
    site.says("image sign --key k.key --version 4.5.6 --out slot.bin slot.bin", 0, "swaps");
    let out = site.read("slot.bin");
    assert_eq!((&out[..hashed], &out[4000..]), (&image[..hashed], &slot[4000..]));
    assert_eq!(site.json("image verify --pub k.pub slot.bin")["security_counter"], 3);
}

#[test]
fn an_image_names_the_slot_that_it_is_linked_for() {
    let site = site_with_firmware();
    site.ok("image sign --key k.key --version 1 --rom-fixed linked --out out.bin app.hex");
    let header = *Image::parse(&site.read("out.bin")).unwrap().header();
    assert_eq!((header.flags, header.load_address), (flag::ROM_FIXED, 0x0800_0000));
}

#[test]
fn a_signature_made_elsewhere_is_checked_and_embedded() {
    let site = site_with_firmware();
    site.json("image sign --digest-only --version 2 --out digest app.hex");
    site.says("image sign --digest-only --version 2 --out ./app.bin app.bin", 2, "overwrite");
    site.json("sign --key k.key digest");
    site.write("bare.sig", &site.read("digest.sig")[4..]);
    let embed = "image sign --pub k.pub app.hex --signature";
    site.json(&format!("{embed} digest.sig --version 2 --out one.bin"));
    site.json(&format!("{embed} bare.sig --version 2 --out two.bin"));
    assert_eq!(site.read("one.bin"), site.read("two.bin"));
    let report = site.json("image verify --pub k.pub one.bin");
    assert_eq!(report["digest"], hex::encode(site.read("digest")));

    site.says(&format!("{embed} digest.sig --version 3 --out wrong.bin"), 1, "digest");
    site.says(&format!("{embed} digest.sig --version 2 --out k.key"), 2, "key");
    assert!(!site.path("wrong.bin").exists());
}

#[test]
fn a_refusal_names_its_cause_and_spends_no_index() {
    let site = site_with_firmware();
    let size =
        site.json("image sign --key k.key --version 1 --out signed.bin app.hex")["size"].clone();
    let exact = size.as_u64().unwrap() + 32;
    site.json(&format!(
        "image sign --key k.key --version 1 --slot-size {exact} --out fits.bin app.hex"
    ));

    let mut damaged = unsigned();
    damaged[33] ^= 1;
    site.write("damaged.bin", damaged);
    site.write("image.bin", unsigned());
    site.write("tight.bin", padded(unsigned(), 2048));
    site.write("joined.bin", [&unsigned()[..], b"more"].concat());
    site.write("checksum.hex", HEX.replace("AABB", "AABC"));
    site.write("low.hex", ":0100000042BD\n:00000001FF\n");
    site.write("far.hex", HEX.replace(":02020600", ":020000041FFFDC\n:02020600"));
    for (arguments, phrase) in [
        ("--version 1 --out out.bin checksum.hex", "line 3"),
        ("--version 1 --out out.bin far.hex", "0x1fff0206"),
        (&format!("--version 1 --slot-size {} --out out.bin app.hex", exact - 1), "0x08000"),
        ("--version 1 --out out.hex app.bin", "--hex-addr"),
        ("--version 1 --hex-addr 0xffffff00 --out out.hex app.bin", "32-bit"),
        ("--version 1 --rom-fixed 0x08010000 --out out.bin app.hex", "0x08000000"),
        ("--version 1 --header-in-place --out out.bin app.bin", "blank"),
        ("--version 1 --header-size 16 --out out.bin app.bin", "32 bytes"),
        ("--version 1 --lms-tlv 0x10 --out out.bin app.bin", "digest"),
        ("--version 1 --out out.elf app.bin", ".bin or .hex"),
        ("--version 1 --out absent/out.bin app.bin", "absent"),
        ("--version 1.2.3.4 --out out.bin app.bin", "MAJOR"),
        ("--version 1 --out - app.bin", "name a file"),
        ("--version 1 --out /dev/stdout app.bin", "name a file"),
        ("--version 1 --out ./app.bin app.bin", "would overwrite"),
        ("--version 1 --out k.key.cache app.bin", "it is a key's cache"),
        ("--version 1 --rom-fixed linked --out out.bin app.bin", "the slot's address"),
        ("--version 1 --rom-fixed 0x18000 --out out.bin low.hex", "no room"),
        ("--rom-fixed 0x8000 --out out.bin image.bin", "--rom-fixed"),
        ("--out out.bin app.bin", "--version"),
        ("--out out.bin signed.bin", "already has a signature"),
        ("--out out.bin damaged.bin", "digest"),
        ("--out out.bin tight.bin", "too large"),
        ("--out out.bin joined.bin", "follows the image"),
        ("--version 9 --out out.bin image.bin", "--version"),
        ("--security-counter 9 --out out.bin image.bin", "--security-counter"),
    ] {
        site.says(&format!("image sign --key k.key {arguments}"), 2, phrase);
    }
    assert_eq!(site.json("inspect k.key")["remaining"], 30);
    assert!(!site.path("out.bin").exists());
}

#[test]
fn a_toolchains_four_formats_give_one_digest() {
    let site = Site::new();
    let digests = ["elf", "hex", "srec", "bin"].map(|format| {
        let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/firmware");
        site.write("app", std::fs::read(format!("{fixtures}/app.{format}")).unwrap());
        site.json("image sign --digest-only --version 1 --out digest app")["digest"].clone()
    });
    assert!(digests.iter().all(|digest| *digest == digests[0]), "{digests:?}");
}

#[test]
fn the_last_image_stands_in_for_the_witness() {
    for (params, last) in [("5/4", "last.bin"), ("5/4,5/4", "last.hex")] {
        let site = Site::with_key(params);
        site.write("app.hex", HEX);
        site.copy("k.key", "stale");
        site.ok(&format!("image sign --key k.key --version 1 --out {last} app.hex"));
        site.forget_witnesses();
        let next = format!("image sign --version 2 --out next.bin app.hex --after {last}");
        site.says(&format!("{next} --key stale"), 3, "a released signature has index 0");
        assert_eq!(site.json(&format!("{next} --key k.key"))["index"], 1);

        site.ok("keygen --params 5/4 --out other");
        site.says(&format!("{next} --key other.key"), 2, "no signature by this key");
        let mut forged = site.read("next.bin");
        forged[0x200] ^= 1;
        site.write("forged.bin", forged);
        site.says("sign --key k.key m --after forged.bin", 1, "--after forged.bin");
    }
}

#[test]
fn an_image_can_come_through_a_pipe() {
    let site = site_with_firmware();
    site.ok("image sign --key k.key --version 1 --out signed.bin app.bin");
    for words in ["inspect -", "inspect /dev/stdin", "image verify --pub k.pub -"] {
        expect(&mut site.shell(&format!("cat signed.bin | hbs {words}")), 0, "");
    }
}
