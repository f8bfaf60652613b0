//! The embassy-boot example in QEMU. The adapter's own tests cut the power.

#[allow(dead_code)]
#[path = "../../../examples/firmware/embassy/src/partitions.rs"]
mod partitions;

use anyhow::{Context, Result, ensure};

use self::partitions::{ACTIVE, DFU, DOWNLOAD, STATE};
use super::kit::{CORTEX_M4, Kit};
use super::map::{self, status};
use super::qemu::{Mps2, Outcome};
use crate::shell::Run;

const PACKAGE: &str = "-phbs-embassy-example";
/// The word with which embassy-boot marks an update.
const SWAP_MAGIC: [u8; 4] = [0xf0; 4];

/// A good update, a forged one that the application refuses, and the same one past the application.
pub fn check(kit: &Kit) -> Result<()> {
    kit.cargo("fmt").args([PACKAGE, "--check"]).run()?;
    kit.cargo("clippy").args(["--release", PACKAGE, "--", "-D", "warnings"]).run()?;
    kit.cargo("build").args(["--release", PACKAGE]).run()?;
    let programs = ["embassy-bootloader", "embassy-app"];
    let [bootloader, app] = programs.map(|name| kit.release_dir(CORTEX_M4).join(name));
    let release = |number: u32| {
        kit.sign(&app, "first", &number.to_string(), &[&format!("--security-counter={number}")])
    };
    let device = Mps2::new("embassy")?;
    let boot = |status: u8, phrases: &[&str]| -> Result<String> {
        let tables = [bootloader.clone(), app.clone()];
        let outcome = Outcome::of(kit, &mut device.qemu(&bootloader)?, &tables)?;
        println!("{}", outcome.log);
        outcome.expect(status, phrases)?;
        Ok(outcome.log)
    };

    let first = release(1)?;
    let second = release(2)?;
    device.write(ACTIVE.offset, &first)?;
    device.write(DOWNLOAD.offset, &second)?;
    let log = boot(status::DONE, &["version 1.0.0", "confirmed", "marked version 2.0.0"])?;
    let turns = log.split_once("ran ").and_then(|(_, rest)| rest.split(' ').next());
    let turns: usize = turns.context("the log has no count")?.parse()?;
    ensure!(turns >= second.len() / 256, "the verification stalled the other task");
    boot(status::DONE, &["version 2.0.0", "confirmed"])?;

    let mut forged = release(3)?;
    forged[map::HEADER_SIZE as usize + 100] ^= 1;
    device.write(DOWNLOAD.offset, &forged)?;
    boot(status::REFUSED, &["version 2.0.0", "update refused"])?;

    for refused in [forged, first] {
        device.write(DFU.offset, &refused)?;
        device.write(STATE.offset, &SWAP_MAGIC)?;
        boot(status::DONE, &["reverted", "version 2.0.0", "confirmed"])?;
    }
    Ok(())
}
