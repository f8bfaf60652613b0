//! `hbs image` and `hbs inspect` on images, as a release engineer uses them.

use std::fs;
use std::process::Command;

use hbs_boot::build::Image;
use hbs_boot::format::{Header, flag, tlv};
use serde_json::Value;
use tempfile::TempDir;

/// Eight bytes at 0x08000200, with a gap.
const HEX: &str = ":020000040800F2\n:0402000001020304F0\n:02020600AABB91\n:00000001FF\n";
const BODY: [u8; 8] = [1, 2, 3, 4, 0xff, 0xff, 0xaa, 0xbb];
const TRAILER_MAGIC: &str = "77c295f360d2ef7f3552500f2cb67980";

/// A folder with the key `a`, `app.hex` and `app.bin`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.ok("keygen --params 5/4 --out a");
        desk.write("app.hex", HEX);
        desk.write("app.bin", BODY);
        desk
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    #[track_caller]
    fn run(&self, status: i32, arguments: &str) -> (Vec<u8>, String) {
        let mut hbs = Command::new(env!("CARGO_BIN_EXE_hbs"));
        hbs.current_dir(self.0.path()).env("HBS_STATE_DIR", self.0.path().join("state"));
        let output = hbs.args(arguments.split_whitespace()).arg("--json").output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "hbs {arguments}\n{errors}");
        (output.stdout, errors)
    }

    #[track_caller]
    fn ok(&self, arguments: &str) -> Value {
        serde_json::from_slice(&self.run(0, arguments).0).unwrap()
    }

    #[track_caller]
    fn fails(&self, status: i32, arguments: &str, phrase: &str) {
        let (_, errors) = self.run(status, arguments);
        assert!(errors.contains(phrase), "hbs {arguments}\n{errors}");
    }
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
    let desk = Desk::new();
    desk.write("windows.txt", format!("\u{feff}{}", HEX.to_lowercase().replace('\n', " \r\n\r\n")));
    desk.write("zephyr.bin", [&[0; 0x200][..], &BODY].concat());
    let sign = "image sign --key a.key --version 1.2.3+4 --security-counter 0x10";
    let digest = desk.ok(&format!("{sign} --out first.bin app.bin"))["digest"].clone();
    assert_eq!(desk.read("first.bin")[0x200..0x208], BODY);

    for (input, out) in [
        ("app.hex", "out.hex"),
        ("windows.txt", "out.HEX"),
        ("app.bin --format hex --hex-addr 0x08000000", "out"),
        ("zephyr.bin --header-in-place", "out.bin"),
    ] {
        desk.ok(&format!("{sign} --out {out} {input}"));
        let report = desk.ok(&format!("image verify --pub a.pub {out}"));
        assert_eq!((&report["digest"], &report["version"]), (&digest, &"1.2.3+4".into()));
        let facts = desk.ok(&format!("inspect {out}"));
        assert_eq!(facts["address"].as_u64(), (out != "out.bin").then_some(0x0800_0000));
        assert_eq!(facts["security_counter"], 16);
        assert_eq!(facts["entries"][3]["length"], 2348);
    }
}

#[test]
fn verification_says_no_with_status_1() {
    let desk = Desk::new();
    desk.ok("keygen --params XMSSMT-SHA2_20/4_256 --out b");
    desk.ok("image sign --key a.key --version 1 --security-counter 2 --out good.bin app.bin");
    desk.fails(1, "image verify --pub b.pub good.bin", "trusted key");
    desk.fails(1, "image verify --pub a.pub --min-security-counter 3 good.bin", "counter");
    desk.fails(1, "image verify --pub a.pub --lms-tlv 0xa0 good.bin", "trusted key");
    desk.fails(1, "image verify --pub a.pub app.hex", "no MCUboot image");
    desk.fails(2, "image verify --pub a.pub absent.bin", "absent.bin");
    assert_eq!(desk.ok("image verify --pub b.pub --pub a.pub good.bin")["key"], "a.pub");

    let good = desk.read("good.bin");
    for at in [0, 12, 20, 0x200, 0x210, good.len() - 1] {
        let mut altered = good.clone();
        altered[at] ^= 1;
        desk.write("altered.bin", altered);
        desk.fails(1, "image verify --pub a.pub altered.bin", "altered.bin");
    }

    desk.ok("image sign --key b.key --out both.bin good.bin");
    for key in ["a", "b"] {
        desk.ok(&format!("image verify --pub {key}.pub both.bin"));
    }
}

#[test]
fn an_existing_image_keeps_its_fields_and_its_trailer() {
    let desk = Desk::new();
    let (image, slot) = (unsigned(), padded(unsigned(), 4096));
    let hashed = Image::parse(&image).unwrap().hashed_bytes().len();
    desk.write("slot.bin", &slot);
    desk.ok("image sign --key a.key --version 4.5.6 --out out.bin slot.bin");
    let out = desk.read("out.bin");
    assert_eq!((&out[..hashed], &out[4000..]), (&image[..hashed], &slot[4000..]));
    assert_eq!(desk.ok("image verify --pub a.pub out.bin")["security_counter"], 3);
}

#[test]
fn a_signature_made_elsewhere_is_checked_and_embedded() {
    let desk = Desk::new();
    desk.ok("image sign --digest-only --version 2 --out digest app.hex");
    desk.ok("sign --key a.key digest");
    desk.write("bare.sig", &desk.read("digest.sig")[4..]);
    let embed = "image sign --pub a.pub app.hex --signature";
    desk.ok(&format!("{embed} digest.sig --version 2 --out one.bin"));
    desk.ok(&format!("{embed} bare.sig --version 2 --out two.bin"));
    assert_eq!(desk.read("one.bin"), desk.read("two.bin"));
    let report = desk.ok("image verify --pub a.pub one.bin");
    assert_eq!(report["digest"], hex::encode(desk.read("digest")));

    desk.fails(1, &format!("{embed} digest.sig --version 3 --out wrong.bin"), "digest");
    desk.fails(2, &format!("{embed} digest.sig --version 2 --out a.key"), "key");
    assert!(!desk.0.path().join("wrong.bin").exists());
}

#[test]
fn a_refusal_names_its_cause_and_spends_no_index() {
    let desk = Desk::new();
    let size =
        desk.ok("image sign --key a.key --version 1 --out signed.bin app.hex")["size"].clone();
    let exact = size.as_u64().unwrap() + 32;
    desk.ok(&format!(
        "image sign --key a.key --version 1 --slot-size {exact} --out fits.bin app.hex"
    ));

    let mut damaged = unsigned();
    damaged[33] ^= 1;
    desk.write("damaged.bin", damaged);
    desk.write("image.bin", unsigned());
    desk.write("tight.bin", padded(unsigned(), 2048));
    desk.write("joined.bin", [&unsigned()[..], b"more"].concat());
    desk.write("checksum.hex", HEX.replace("AABB", "AABC"));
    desk.write("far.hex", HEX.replace(":02020600", ":020000041FFFDC\n:02020600"));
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
        ("--out out.bin app.bin", "--version"),
        ("--out out.bin signed.bin", "already has a signature"),
        ("--out out.bin damaged.bin", "digest"),
        ("--out out.bin tight.bin", "too large"),
        ("--out out.bin joined.bin", "follows the image"),
        ("--version 9 --out out.bin image.bin", "--version"),
        ("--security-counter 9 --out out.bin image.bin", "--security-counter"),
    ] {
        desk.fails(2, &format!("image sign --key a.key {arguments}"), phrase);
    }
    assert_eq!(desk.ok("inspect a.key")["remaining"], 30);
    assert!(!desk.0.path().join("out.bin").exists());
}
