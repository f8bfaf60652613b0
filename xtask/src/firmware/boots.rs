//! What boots and what does not.

use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use hbs_boot::build::Image;
use hbs_boot::format::{DIGEST_LEN, Prefix};

use super::kit::{Build, Kit};
use super::map::{self, status};
use super::qemu::{self, Mps2, Outcome};
use crate::shell::{Run, root, system_tool};

pub fn check(kit: &Kit, programs: &Path) -> Result<()> {
    alterations(kit, programs)?;
    other_slot(kit, programs)?;
    rollback_and_revocation(kit, programs)?;
    failed_update(kit, programs)?;
    c_bootloader(kit, programs)?;
    nordic(kit)
}

/// Flips a bit, and corrects the image's digest as an attacker would.
pub fn forge(image: &[u8], offset: usize) -> Result<Vec<u8>> {
    let mut forged = image.to_vec();
    forged[offset] ^= 1;
    let parsed = Image::parse(&forged)?;
    let digest_at = parsed.hashed_bytes().len() + 2 * Prefix::LEN;
    forged[digest_at..][..DIGEST_LEN].copy_from_slice(&parsed.digest());
    Ok(forged)
}

fn alterations(kit: &Kit, programs: &Path) -> Result<()> {
    const MINOR_VERSION: usize = 21;
    let app = programs.join("app-b");
    let fallback = kit.sign(&programs.join("app-a"), "first", "1.0.0", &[])?;
    let stranger = kit.sign(&app, "stranger", "2.0.0", &[])?;
    let mut cases = vec![("an unknown key".to_owned(), stranger, "UnknownKey")];

    for (scheme, key) in [("LMS", "first"), ("XMSS", "third")] {
        let good = kit.sign(&app, key, "2.0.0", &["--security-counter=2"])?;
        let device = Mps2::new("boots")?;
        device.install(1, &good)?;
        device
            .boot(kit, programs)?
            .expect(status::DONE, &["2.0.0+0 runs in slot B", "confirmed"])?;
        println!("{scheme}: a good image boots");

        let protected = Image::parse(&good)?.header().protected();
        let mut damaged = good.clone();
        damaged[protected.start - 1] ^= 1;
        cases.push((format!("{scheme}, a damaged body"), damaged, "Digest"));
        for (part, offset) in [
            ("body", protected.start - 1),
            ("header", MINOR_VERSION),
            ("protected field", protected.end - 1),
            ("signature", good.len() - 1000),
        ] {
            cases.push((format!("{scheme}, an altered {part}"), forge(&good, offset)?, "Mismatch"));
        }
    }

    for (name, image, reason) in cases {
        let device = Mps2::new("boots")?;
        device.install(1, &image)?;
        let alone = device.boot(kit, programs)?;
        alone.expect(status::REFUSED, &["slot B", reason, "not booting"]).context(name.clone())?;
        device.install(0, &fallback)?;
        let beside = device.boot(kit, programs)?;
        beside.expect(status::DONE, &["slot B", reason, "runs in slot A"]).context(name.clone())?;
        println!("{name}: refused, alone and beside an older good image");
    }
    Ok(())
}

/// From slot B, a genuine build for slot A would jump to whatever lies in A.
fn other_slot(kit: &Kit, programs: &Path) -> Result<()> {
    let app = programs.join("app-a");
    let named = kit.sign(&app, "first", "1.0.0", &[])?;
    let unnamed = kit.sign_as_told(&app, "first", "1.0.0", &[])?;
    for (image, reason) in [(&named, "WrongSlot"), (&unnamed, "NoSlot")] {
        let device = Mps2::new("boots")?;
        device.install(0, &forge(&named, named.len() - 1000)?)?;
        device.install(1, image)?;
        device.boot(kit, programs)?.expect(status::REFUSED, &["slot B", reason, "not booting"])?;
    }
    println!("a genuine image in the other slot: refused, whether it names its slot or not");
    Ok(())
}

fn rollback_and_revocation(kit: &Kit, programs: &Path) -> Result<()> {
    let app_a = programs.join("app-a");
    let app_b = programs.join("app-b");
    let current =
        kit.sign(&app_b, "second", "2.0.0", &["--security-counter=5", "--revoke-key=0"])?;
    let older = kit.sign(&app_a, "second", "3.0.0", &["--security-counter=4"])?;
    let revoked = kit.sign(&app_a, "first", "3.0.0", &["--security-counter=5"])?;

    for (name, image, reason) in
        [("an older counter", older, "Rollback"), ("a revoked key", revoked, "Revoked")]
    {
        // After the trial alone the image still boots. After the confirmed boot it does not.
        for boots in [1, 2] {
            let device = Mps2::new("boots")?;
            device.install(1, &current)?;
            for _ in 0..boots {
                device.boot(kit, programs)?.expect(status::DONE, &["runs in slot B"])?;
            }
            device.install(1, &[])?;
            device.install(0, &image)?;
            let outcome = device.boot(kit, programs)?;
            match boots {
                1 => outcome.expect(status::DONE, &["runs in slot A"])?,
                _ => outcome.expect(status::REFUSED, &["slot A", reason])?,
            }
        }
        println!("{name}: refused, from the first boot of a confirmed image on");
    }
    Ok(())
}

fn failed_update(kit: &Kit, programs: &Path) -> Result<()> {
    let device = Mps2::new("boots")?;
    device.install(0, &kit.sign(&programs.join("app-a"), "first", "1.0.0", &[])?)?;
    let broken = programs.join("broken-app-b");
    device.write(map::INBOX, &kit.sign(&broken, "first", "2.0.0", &["--security-counter=9"])?)?;
    for phrases in [
        ["runs in slot A", "installed 2.0.0+0 in slot B"],
        ["runs in slot B", "self-test failed"],
        ["runs in slot A", "confirmed"],
        ["runs in slot A", "confirmed"],
    ] {
        device.boot_with(kit, programs, "broken-app-b")?.expect(status::DONE, &phrases)?;
    }
    println!("an update that does not confirm: runs once, then the old image does");
    Ok(())
}

/// Its link also shows that nothing in `hbs_boot()` can panic: it does not define `hbs_panic`.
fn c_bootloader(kit: &Kit, programs: &Path) -> Result<()> {
    system_tool("arm-none-eabi-gcc", "gcc-arm-none-eabi")?;
    let mut make = system_tool("make", "make")?;
    make.current_dir(root().join("examples/c-bootloader")).arg("--silent");
    make.envs(env::var_os("CARGO").map(|cargo| ("CARGO", cargo))).env_remove("RUSTFLAGS").run()?;

    let device = Mps2::new("boots")?;
    let boot = |app: &str| {
        Outcome::of(kit, &mut device.qemu(&kit.path("c/bootloader.elf"))?, &[programs.join(app)])
    };
    let old = kit.sign(&programs.join("app-a"), "first", "1.0.0", &[])?;
    let new = kit.sign(&programs.join("app-b"), "first", "2.0.0", &["--security-counter=1"])?;
    let forged = forge(&new, map::HEADER_SIZE as usize + 100)?;
    device.install(0, &old)?;
    device.install(1, &forged)?;
    boot("app-a")?.expect(status::DONE, &["passing over slot B", "runs in slot A"])?;
    device.install(1, &new)?;
    for _ in 0..2 {
        boot("app-b")?.expect(status::DONE, &["starting slot B", "2.0.0+0 runs in slot B"])?;
    }
    device.install(1, &forged)?;
    // The forgery ranks first, and the old image is below the stored counter.
    boot("app-a")?.expect(status::REFUSED, &["passing over slot B", "passing over slot A"])?;
    println!("the C bootloader: boots, falls back, and refuses a forgery and a rollback");
    Ok(())
}

/// QEMU's micro:bit has the nRF52840's flash controller, so this runs the real board's driver.
fn nordic(kit: &Kit) -> Result<()> {
    let programs = kit.examples(Build::Microbit)?;
    let tables = ["bootloader", "app-a", "app-b"].map(|name| programs.join(name));
    let storage = Mps2::new("boots")?;
    storage.install(0, &kit.sign(&tables[1], "first", "1.0.0", &[])?)?;
    storage.write(map::SLOTS[1], &[0; map::SLOT_SIZE as usize])?;
    storage.write(map::INBOX, &kit.sign(&tables[2], "first", "2.0.0", &[])?)?;

    let mut qemu = qemu::machine("microbit", &tables[0])?;
    qemu::preload(kit, &mut qemu, map::NRF.storage, &storage.read(0, map::STORAGE_SIZE)?)?;
    let phrases = ["runs in slot A", "confirmed", "installed 2.0.0+0 in slot B"];
    Outcome::of(kit, &mut qemu, &tables)?.expect(status::DONE, &phrases)?;
    println!("Cortex-M0 with Nordic's flash controller: boots, confirms and installs an update");

    kit.examples(Build::Nrf52840)?;
    println!("nRF52840: links (not run)");
    Ok(())
}
