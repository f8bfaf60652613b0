//! Images that imgtool and `hbs` both sign, under the bootloader that demands both signatures.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hbs_boot::build::Image;
use hbs_boot::format::{Prefix, tlv};

use super::kit::{Build, Kit};
use super::map::{self, status};
use super::qemu::{Mps2, Outcome};
use crate::shell::{Run, pip};

/// The option with which an image carries its key, for a device that holds only the key's hash.
const CARRY_KEY: &str = "--public-key-format=full";

/// An image's fields, as both tools take them.
#[derive(Clone, Copy)]
pub struct Release<'a> {
    pub firmware: &'a [u8],
    pub slot: usize,
    pub version: &'a str,
    pub counter: u32,
    /// A bit for each key that it revokes.
    pub revokes: u32,
}

/// Signs with imgtool, and then with `hbs`.
pub struct Signers<'a> {
    kit: &'a Kit,
    imgtool: PathBuf,
}

impl<'a> Signers<'a> {
    /// Also writes the files of keys that the hybrid bootloader includes.
    pub fn new(kit: &'a Kit) -> Result<Self> {
        let signers = Self { kit, imgtool: pip("imgtool", &["imgtool==2.5.0"])?.join("imgtool") };
        // `Kit` deletes the folder of keys when it makes new ones.
        if kit.key("ecdsa", "der").exists() {
            return Ok(signers);
        }
        for name in ["first", "second"] {
            let mut export = kit.hbs();
            let hash = export.arg("pubkey").arg(kit.key(name, "pub")).arg("--format=key-hash");
            fs::write(kit.key(name, "hash"), hex::decode(hash.read()?.trim())?)?;
        }
        let pem = kit.key("ecdsa", "pem");
        signers.imgtool().args(["keygen", "--type=ecdsa-p256", "--key"]).arg(&pem).read()?;
        let mut export = signers.imgtool();
        export.args(["getpub", "--encoding=raw", "--key"]).arg(&pem);
        export.arg("--output").arg(kit.key("ecdsa", "der")).read()?;
        Ok(signers)
    }

    fn imgtool(&self) -> Command {
        Command::new(&self.imgtool)
    }

    /// The image that imgtool makes, with an ECDSA signature or with only a digest.
    pub fn classical(&self, release: Release, has_ecdsa: bool) -> Result<Vec<u8>> {
        let files = ["unsigned.bin", "classical.bin"].map(|name| self.kit.path(name));
        fs::write(&files[0], release.firmware)?;
        let mut imgtool = self.imgtool();
        imgtool
            .args(["sign", "--pad-header", "--version", release.version])
            .arg(format!("--security-counter={}", release.counter))
            .arg(format!("--header-size={}", map::HEADER_SIZE))
            .arg(format!("--slot-size={}", map::SLOT_SIZE))
            .arg(format!("--rom-fixed={}", map::MPS2.storage + map::SLOTS[release.slot]));
        if release.revokes != 0 {
            let value = format!("0x{}", hex::encode(release.revokes.to_le_bytes()));
            imgtool.args(["--custom-tlv", &tlv::REVOKE.to_string(), &value]);
        }
        if has_ecdsa {
            imgtool.arg("--key").arg(self.kit.key("ecdsa", "pem"));
        }
        imgtool.args(&files).read()?;
        Ok(fs::read(&files[1])?)
    }

    /// Adds a hash-based key and its signature to an image that imgtool made.
    pub fn add(&self, classical: &[u8], key: &str) -> Result<Vec<u8>> {
        let input = self.kit.path("classical.bin");
        let output = self.kit.path("hybrid.bin");
        fs::write(&input, classical)?;
        let mut hbs = self.kit.hbs();
        hbs.args(["image", "sign", CARRY_KEY, "--key"]).arg(self.kit.key(key, "key"));
        hbs.arg("--out").args([&output, &input]).read()?;
        Ok(fs::read(output)?)
    }
}

/// Flips the last bit of the plain entry of type `tag`.
pub fn alter_entry(image: &[u8], tag: u16) -> Result<Vec<u8>> {
    let parsed = Image::parse(image)?;
    let mut end = parsed.hashed_bytes().len() + Prefix::LEN;
    let found = parsed.plain().find(|&(found, value)| {
        end += Prefix::LEN + value.len();
        found == tag
    });
    found.with_context(|| format!("the image has no entry of type {tag:#x}"))?;
    let mut altered = image.to_vec();
    altered[end - 1] ^= 1;
    Ok(altered)
}

/// Appends to the plain area of `image` the entry of type `tag` that `donor` has.
pub fn graft_entry(image: &[u8], donor: &[u8], tag: u16) -> Result<Vec<u8>> {
    let donor = Image::parse(donor)?;
    let found = donor.plain().find(|&(found, _)| found == tag);
    let (_, value) = found.with_context(|| format!("the donor has no entry of type {tag:#x}"))?;
    let image = Image::parse(image)?;
    let hashed = image.hashed_bytes();
    let entries = &image.as_bytes()[hashed.len() + Prefix::LEN..];
    let entry = Prefix { tag, len: value.len().try_into()? };
    let area_len = Prefix::LEN + entries.len() + Prefix::LEN + value.len();
    let area = Prefix { tag: Prefix::PLAIN_AREA, len: area_len.try_into()? };
    Ok([hashed, &area.to_bytes(), entries, &entry.to_bytes(), value].concat())
}

/// The bytes that an ELF file puts in flash.
fn firmware_of(kit: &Kit, elf: &Path) -> Result<Vec<u8>> {
    let image = Image::parse(&kit.sign(elf, "stranger", "0", &[])?)?;
    Ok(image.as_bytes()[map::HEADER_SIZE as usize..image.header().protected().start].to_vec())
}

pub fn check(signers: &Signers, programs: &Path) -> Result<()> {
    let kit = signers.kit;
    let bootloader = kit.examples(Build::Hybrid)?.join("hybrid-bootloader");
    let tables = [bootloader, programs.join("app-a"), programs.join("app-b")];
    let boot = |device: &Mps2| Outcome::of(kit, &mut device.qemu(&tables[0])?, &tables);

    let app_a = firmware_of(kit, &tables[1])?;
    let app_b = firmware_of(kit, &tables[2])?;
    let old = Release { firmware: &app_a, slot: 0, version: "1.0.0", counter: 1, revokes: 0 };
    let new = Release { firmware: &app_b, slot: 1, version: "2.0.0", counter: 2, revokes: 0 };
    let fallback = signers.add(&signers.classical(old, true)?, "first")?;
    let ecdsa_only = signers.classical(new, true)?;
    let good = signers.add(&ecdsa_only, "second")?;

    let device = Mps2::new("boots")?;
    device.install(1, &good)?;
    for counter in [None, Some(new.counter)] {
        boot(&device)?.expect(status::DONE, &["2.0.0+0 runs in slot B", "confirmed"])?;
        ensure!(device.stored_counter()? == counter, "the counter should be {counter:?}");
    }
    println!("a hybrid under a key hash: boots, and raises the counter once it is confirmed");

    for (name, image, reason) in [
        ("an altered ECDSA signature", alter_entry(&good, tlv::ECDSA)?, "Vetoed"),
        ("no ECDSA signature", signers.add(&signers.classical(new, false)?, "second")?, "Vetoed"),
        ("an altered LMS signature", alter_entry(&good, tlv::LMS)?, "Mismatch"),
        ("no LMS signature", ecdsa_only.clone(), "UnknownKey"),
        ("a key of another hash", signers.add(&ecdsa_only, "stranger")?, "UnknownKey"),
    ] {
        let device = Mps2::new("boots")?;
        device.install(1, &image)?;
        // A new image would have its trial recorded, and a confirmed one its counter.
        for is_confirmed in [false, true] {
            if is_confirmed {
                device.confirm(1)?;
            }
            let before = device.read(0, map::STORAGE_SIZE)?;
            let phrases = ["slot B", reason, "not booting"];
            boot(&device)?.expect(status::REFUSED, &phrases).context(name)?;
            ensure!(device.read(0, map::STORAGE_SIZE)? == before, "{name}: the flash has changed");
        }
        device.install(0, &fallback)?;
        boot(&device)?.expect(status::DONE, &["slot B", reason, "runs in slot A"]).context(name)?;
        ensure!(device.stored_counter()?.is_none(), "{name}: the counter has moved");
        println!("a hybrid with {name}: refused, and nothing is written; the older image boots");
    }
    Ok(())
}
