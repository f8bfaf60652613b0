//! Exchanges images with MCUboot's imgtool.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::kit::Kit;
use super::map::{self, status};
use super::qemu::Mps2;
use crate::shell::{Run, pip, system_tool, target_dir};

/// Runs both tools in one folder.
pub struct Desk<'a> {
    hbs: &'a dyn Fn() -> Command,
    imgtool: PathBuf,
    pub dir: PathBuf,
}

impl<'a> Desk<'a> {
    /// `folder` is under `target`, and `hbs` makes the command with its folder of witnesses.
    pub fn new(folder: &str, hbs: &'a dyn Fn() -> Command) -> Result<Self> {
        let imgtool = pip("imgtool", &["imgtool==2.5.0"])?.join("imgtool");
        Ok(Self { hbs, imgtool, dir: target_dir(folder)? })
    }

    pub fn imgtool(&self, arguments: &str) -> Result<String> {
        Command::new(&self.imgtool).current_dir(&self.dir).args(arguments.split_whitespace()).read()
    }

    /// The JSON result. It has the warnings too, so standard error is shown only for a failure.
    pub fn hbs(&self, arguments: &str) -> Result<Value> {
        let mut hbs = (self.hbs)();
        hbs.current_dir(&self.dir).args(arguments.split_whitespace()).arg("--json");
        let output = hbs.output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`hbs {arguments}` ended with {}\n{said}", output.status);
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        Ok(fs::read(self.dir.join(name))?)
    }

    /// Verifies an image with both tools, and checks that they see the same digest and version.
    fn agree(&self, image: &str, key: &str, imgtool_options: &str) -> Result<Value> {
        let ours = self.hbs(&format!("image verify --pub ../keys/{key}.pub {image}"))?;
        let theirs = self.imgtool(&format!("verify {imgtool_options} {image}"))?;
        for field in ["digest", "version"] {
            let line = format!("Image {field}: {}", ours[field].as_str().unwrap_or("?"));
            ensure!(theirs.contains(&line), "{image}: imgtool does not say `{line}`:\n{theirs}");
        }
        Ok(ours)
    }
}

pub fn check(kit: &Kit, programs: &Path) -> Result<()> {
    let hbs = || kit.hbs();
    let desk = Desk::new("firmware/imgtool", &hbs)?;
    fs::copy(programs.join("app-a"), desk.dir.join("app.elf"))?;
    // Filling an ELF file's gaps would reach to its empty sections in RAM, so the binary is made from HEX.
    for conversion in [
        "-O ihex app.elf app.hex",
        "-O srec app.elf app.srec",
        "-I ihex -O binary --gap-fill=0xff app.hex app.bin",
    ] {
        let mut objcopy = system_tool("arm-none-eabi-objcopy", "gcc-arm-none-eabi")?;
        objcopy.current_dir(&desk.dir).args(conversion.split(' ')).read()?;
    }
    our_images(&desk)?;
    their_images(&desk, kit, programs)
}

const OURS: &str = "image sign --version 1.2.3+4 --security-counter 7 --header-size 0x400";
const THEIRS: &str = "sign --version 1.2.3+4 --security-counter 7 --header-size 0x400 --pad-header --slot-size 0x8000";

fn our_images(desk: &Desk) -> Result<()> {
    desk.imgtool(&format!("{THEIRS} --vector-to-sign digest app.bin theirs.digest"))?;
    let digest = hex::encode(desk.read("theirs.digest")?);
    for (input, key, output) in [
        ("app.elf", "first", "ours.hex"),
        ("app.bin", "first", "ours.bin"),
        ("app.hex", "third", "ours.hex"),
        ("app.srec", "third", "ours.bin"),
    ] {
        desk.hbs(&format!("{OURS} --key ../keys/{key}.key --out {output} {input}"))?;
        let report = desk.agree(output, key, "")?;
        ensure!(report["digest"] == digest, "{input}: imgtool makes an image of another digest");
    }
    let dump = desk.imgtool("dumpinfo ours.bin")?;
    ensure!(dump.contains("SEC_CNT") && dump.contains("0x48a1"), "{dump}");
    println!(
        "imgtool reads our images, and makes the same digest from binary, ELF, HEX and S-records"
    );
    Ok(())
}

fn their_images(desk: &Desk, kit: &Kit, programs: &Path) -> Result<()> {
    const FIELDS: &str =
        "--boot-record app --custom-tlv 0xa7 0x0102030405 --dependencies (1,2.0.0)";
    let address = map::MPS2.storage + map::SLOTS[0];
    for kind in ["ecdsa-p256", "ecdsa-p384", "ed25519"] {
        desk.imgtool(&format!("keygen --type {kind} --key {kind}.pem"))?;
    }
    for (options, classical, extension) in [
        ("--load-addr 0x20010000".to_owned(), "", "bin"),
        ("--load-addr 0x20010000".to_owned(), "--key ecdsa-p384.pem", "hex"),
        (
            "--public-key-format full --pad --max-align 16 --align 16".into(),
            "--key ed25519.pem",
            "bin",
        ),
        (format!("--rom-fixed {address} --pad --confirm"), "--key ecdsa-p256.pem", "bin"),
    ] {
        let files = format!("app.{extension} theirs.{extension}");
        desk.imgtool(&format!("{THEIRS} {FIELDS} {options} {classical} {files}"))?;
        let output = format!("both.{extension}");
        desk.hbs(&format!("image sign --key ../keys/first.key --out {output} theirs.{extension}"))?;
        // For this key imgtool reports a SHA-384 digest.
        let report = if classical.contains("p384") {
            desk.imgtool(&format!("verify {classical} {output}"))?;
            desk.hbs(&format!("image verify --pub ../keys/first.pub {output}"))?
        } else {
            desk.agree(&output, "first", classical)?
        };
        ensure!(report["security_counter"] == 7, "{report}");
    }

    // The last image fills its slot and is confirmed by imgtool, so its first boot raises the counter.
    let device = Mps2::new("boots")?;
    device.install(0, &desk.read("both.bin")?)?;
    device.boot(kit, programs)?.expect(status::DONE, &["1.2.3+4 runs in slot A"])?;
    ensure!(
        device.read(map::LEDGER, 8)? == b"HBL1\x07\0\0\0",
        "imgtool's confirmation was not seen"
    );
    println!("we sign, verify and boot imgtool's images, and its own signatures stay valid");
    Ok(())
}
