//! The example firmware, built and run in QEMU.

mod boots;
mod embassy;
mod glitch;
mod hybrid;
mod imgtool;
mod imgtool_files;
mod kit;
#[allow(dead_code)]
#[path = "../../../examples/firmware/src/map.rs"]
mod map;
mod power;
mod qemu;
pub mod released;
mod small;

use anyhow::Result;
use clap::ValueEnum;

use self::glitch::Case;
use self::kit::Kit;
use self::qemu::Mps2;
use crate::shell::{Run, cargo};

#[derive(clap::Subcommand)]
pub enum Task {
    /// Build the example bootloader and application, sign, and boot them in QEMU.
    Boot,
    /// Build the embassy-boot example, and update it in QEMU.
    Embassy,
    /// Skip each instruction between the bootloader's last hash and its jump, one at a time.
    Glitch {
        /// The bad images to try; all of them when none is named.
        cases: Vec<Case>,
    },
    /// Sign images that imgtool makes with drawn options, and check that nothing else changes.
    Imgtool(imgtool_files::Args),
    /// Generate the C header of hbs-ffi.
    Header,
}

impl Task {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Boot => demonstrate(&Kit::new()?),
            Self::Embassy => embassy::check(&Kit::new()?),
            Self::Glitch { cases } if cases.is_empty() => {
                glitch::check(&Kit::new()?, Case::value_variants())
            }
            Self::Glitch { cases } => glitch::check(&Kit::new()?, &cases),
            Self::Imgtool(args) => imgtool_files::run(args),
            Self::Header => cargo()
                .args(["test", "-p", "hbs-ffi", "--test", "header"])
                .env("HBS_WRITE_HEADER", "1")
                .run(),
        }
    }
}

/// Boots a device that finds an update in its inbox, until that update is permanent.
fn demonstrate(kit: &Kit) -> Result<()> {
    let programs = kit.examples(kit::Build::Mps2)?;
    let device = Mps2::new("demonstration")?;
    device.install(0, &kit.sign(&programs.join("app-a"), "first", "1.0.0", &[])?)?;
    let update = kit.sign(&programs.join("app-b"), "first", "1.1.0", &["--security-counter=1"])?;
    device.write(map::INBOX, &update)?;
    for number in 1..=2 {
        let run = device.boot(kit, &programs)?;
        println!("boot {number}\n{}", run.log.trim_end());
        run.expect(map::status::DONE, &[])?;
    }
    Ok(())
}

/// This area's part of `cargo xtask test`.
pub fn check() -> Result<()> {
    let kit = Kit::new()?;
    // The lint compiles the hybrid bootloader, which includes these signers' keys.
    let signers = hybrid::Signers::new(&kit)?;
    kit.lint()?;
    let programs = kit.examples(kit::Build::Mps2)?;
    boots::check(&kit, &programs)?;
    hybrid::check(&signers, &programs)?;
    power::check_update(&kit, &programs)?;
    power::check_signer(&kit, &programs)?;
    // Each case takes up to a minute or more; `cargo xtask glitch` runs them all.
    glitch::check(&kit, &[Case::Control, Case::Forged, Case::Overlapped, Case::Revoked])?;
    small::check(&kit)?;
    imgtool_files::run(imgtool_files::Args::QUICK)?;
    embassy::check(&kit)?;
    imgtool::check(&kit, &programs)
}
