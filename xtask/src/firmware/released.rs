//! The release's example firmware and C program, unchanged, on today's crates and on flash that the
//! release wrote.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::kit::{Build, CORTEX_M4, Kit};
use super::map::{self, status};
use super::power::check_signatures;
use super::qemu::{self, Mps2, Outcome};
use crate::shell::{Run, system_tool, target_dir};

/// One build of the released examples.
struct Firmware {
    kit: Kit,
    programs: PathBuf,
}

impl Firmware {
    fn build(kit: Kit) -> Result<Self> {
        Ok(Self { programs: kit.examples(Build::Mps2)?, kit })
    }

    fn boot(&self, device: &Mps2) -> Result<Outcome> {
        device.boot(&self.kit, &self.programs)
    }

    fn image(&self, app: &str, version: &str, options: &[&str]) -> Result<Vec<u8>> {
        self.kit.sign(&self.programs.join(app), "second", version, options)
    }

    /// Runs the device that signs, and returns its log.
    fn sign_on(&self, device: &Mps2) -> Result<String> {
        let signer = [self.programs.join("signer")];
        let outcome = Outcome::of(&self.kit, &mut device.qemu(&signer[0])?, &signer)?;
        outcome.expect(status::DONE, &["signature"])?;
        Ok(outcome.log)
    }
}

/// `released` and `upgraded` both have the released examples, among the released crates and among
/// today's. The released command signs all images.
pub fn check(released: &Path, upgraded: &Path, released_hbs: &Path) -> Result<()> {
    let kit = Kit::new()?;
    let custody = target_dir("upgrade/custody")?;
    let before = Firmware::build(kit.for_tree(released, released_hbs, &custody)?)?;
    let after = Firmware::build(kit.for_tree(upgraded, released_hbs, &custody)?)?;
    ledger_holds(&before, &after).context("the released ledger")?;
    flags_hold(&before, &after).context("the released slot flags")?;
    signer_goes_on(&before, &after).context("the released flash store")?;
    smallest_bootloader(&after.kit).context("the released verifier")?;
    c_bootloader(&after).context("the released C program")?;
    println!("the released firmware and C program: run on today's crates and on released flash");
    Ok(())
}

fn ledger_holds(before: &Firmware, after: &Firmware) -> Result<()> {
    let device = Mps2::new("upgrade")?;
    let floor = ["--security-counter=5", "--revoke-key=0"];
    device.install(1, &before.image("app-b", "2.0.0", &floor)?)?;
    // The second boot finds the image confirmed, and stores its floor.
    for _ in 0..2 {
        before.boot(&device)?.expect(status::DONE, &["runs in slot B"])?;
    }
    device.install(1, &[])?;
    device.install(0, &after.image("app-a", "3.0.0", &["--security-counter=4"])?)?;
    after.boot(&device)?.expect(status::REFUSED, &["slot A", "Rollback"])?;
    let app = after.programs.join("app-a");
    device.install(0, &after.kit.sign(&app, "first", "3.0.0", &["--security-counter=5"])?)?;
    after.boot(&device)?.expect(status::REFUSED, &["slot A", "Revoked"])?;
    device.install(0, &after.image("app-a", "3.0.0", &["--security-counter=5"])?)?;
    after.boot(&device)?.expect(status::DONE, &["runs in slot A", "confirmed"])
}

/// An update that the release confirmed stays, and one that failed its trial is not tried again.
fn flags_hold(before: &Firmware, after: &Firmware) -> Result<()> {
    for (update, survivor) in [("app-b", "runs in slot B"), ("broken-app-b", "runs in slot A")] {
        let device = Mps2::new("upgrade")?;
        device.install(0, &before.image("app-a", "1.0.0", &[])?)?;
        device.write(map::INBOX, &before.image(update, "2.0.0", &[])?)?;
        for phrase in ["installed 2.0.0+0 in slot B", "runs in slot B"] {
            device
                .boot_with(&before.kit, &before.programs, update)?
                .expect(status::DONE, &[phrase])?;
        }
        // The new bootloader starts the old applications, so the log needs the tables of both.
        let bootloader = after.programs.join("bootloader");
        let tables = [bootloader, before.programs.join("app-a"), before.programs.join(update)];
        for _ in 0..2 {
            Outcome::of(&after.kit, &mut device.qemu(&tables[0])?, &tables)?
                .expect(status::DONE, &[survivor, "confirmed"])?;
        }
    }
    Ok(())
}

fn signer_goes_on(before: &Firmware, after: &Firmware) -> Result<()> {
    let device = Mps2::new("upgrade")?;
    device.write(map::SIGNER_SEED, &[0x5a; 48])?;
    let log = before.sign_on(&device)? + &after.sign_on(&device)?;
    check_signatures(&log).map(drop)
}

fn smallest_bootloader(kit: &Kit) -> Result<()> {
    let programs = ["--bin=compact", "--bin=payload"];
    kit.cargo("build").args(["--release", "-phbs-verifier"]).args(programs).run()?;
    let dir = kit.release_dir(CORTEX_M4);
    for (key, status) in [("first", status::DONE), ("stranger", status::REFUSED)] {
        let image = kit.sign(&dir.join("payload"), key, "1.0.0", &[])?;
        let mut qemu = qemu::machine("mps2-an386", &dir.join("compact"))?;
        qemu::preload(kit, &mut qemu, map::NRF.storage + map::SLOTS[0], &image)?;
        Outcome::of(kit, &mut qemu, &[])?.expect(status, &[])?;
    }
    Ok(())
}

fn c_bootloader(Firmware { kit, programs }: &Firmware) -> Result<()> {
    system_tool("arm-none-eabi-gcc", "gcc-arm-none-eabi")?;
    let mut make = system_tool("make", "make")?;
    make.current_dir(kit.sources("c-bootloader")).arg("--silent");
    make.env("KEY", kit.key("first", "raw")).env_remove("RUSTFLAGS");
    make.envs(env::var_os("CARGO").map(|cargo| ("CARGO", cargo))).run()?;

    let app = [programs.join("app-a")];
    for (key, status, phrase) in [
        ("first", status::DONE, "runs in slot A"),
        ("stranger", status::REFUSED, "passing over slot A"),
    ] {
        let device = Mps2::new("upgrade")?;
        device.install(0, &kit.sign(&app[0], key, "1.0.0", &[])?)?;
        let mut qemu = device.qemu(&kit.path("c/bootloader.elf"))?;
        Outcome::of(kit, &mut qemu, &app)?.expect(status, &[phrase])?;
    }
    Ok(())
}
