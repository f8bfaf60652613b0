//! Builds the firmware, and signs it with the `hbs` command.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::map;
use crate::shell::{
    MESSAGES, Run, build_hbs, cargo, executable, root, rust_target, system_tool, target_dir,
};

pub const CORTEX_M4: &str = "thumbv7em-none-eabihf";
pub const CORTEX_M0: &str = "thumbv6m-none-eabi";
pub const CORTEX_M33: &str = "thumbv8m.main-none-eabi";
pub const CORTEX_A: &str = "armv7a-none-eabi";
pub const RV32: &str = "riscv32imc-unknown-none-elf";

/// The keys of `examples/firmware/src/trust.rs`, and one that nobody trusts.
const KEYS: [(&str, &str); 4] =
    [("first", "10/4"), ("second", "10/4"), ("third", "XMSS-SHA2_10_256"), ("stranger", "10/4")];

/// More signatures than one run takes from a key.
const RESERVE: u64 = 100;

/// A build of `examples/firmware`.
#[derive(Clone, Copy)]
pub enum Build {
    Mps2,
    /// As a product ships it, with no log.
    Mps2Silent,
    /// The hybrid bootloader, whose keys `hybrid::Signers` makes.
    Hybrid,
    HybridSilent,
    /// The silent bootloader that checks the signature while it hashes the image.
    Overlapping,
    Microbit,
    Nrf52840,
}

impl Build {
    /// The folder's name, the Cargo features and the Rust target.
    fn describe(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Mps2 => ("mps2", "mps2", CORTEX_M4),
            Self::Mps2Silent => ("mps2-silent", "mps2", CORTEX_M4),
            Self::Hybrid => ("hybrid", "mps2,hybrid", CORTEX_M4),
            Self::HybridSilent => ("hybrid-silent", "mps2,hybrid", CORTEX_M4),
            Self::Overlapping => ("overlapping", "mps2,overlapping", CORTEX_M4),
            Self::Microbit => ("microbit", "microbit", CORTEX_M0),
            Self::Nrf52840 => ("nrf52840", "nrf52840", CORTEX_M4),
        }
    }
}

/// The `hbs` command, test keys, and the decoder of logs, all under `target/firmware`.
pub struct Kit {
    /// The folder that holds `examples/`.
    tree: PathBuf,
    /// Where the builds go.
    dir: PathBuf,
    /// The folder that holds `keys/` and `witnesses/`.
    custody: PathBuf,
    hbs: PathBuf,
    decoder: PathBuf,
}

impl Kit {
    pub fn new() -> Result<Self> {
        system_tool("qemu-system-arm", "qemu-system-arm")?;
        let hbs = build_hbs("dev")?;
        let dir = target_dir("firmware")?;
        let mut kit =
            Self { tree: root().into(), custody: dir.clone(), dir, hbs, decoder: PathBuf::new() };
        let decoder = ["-phbs-logs", "--target=host-tuple", MESSAGES];
        kit.decoder = executable(kit.cargo("build").args(decoder), "hbs-logs")?;
        kit.make_keys()?;
        Ok(kit)
    }

    /// A kit for the examples of another tree, which signs with another `hbs` command and keeps
    /// its keys in `custody`.
    pub fn for_tree(&self, tree: &Path, hbs: &Path, custody: &Path) -> Result<Self> {
        let kit = Self {
            tree: tree.into(),
            dir: tree.join("target/firmware"),
            custody: custody.into(),
            hbs: hbs.into(),
            decoder: self.decoder.clone(),
        };
        fs::create_dir_all(&kit.dir)?;
        kit.make_keys()?;
        Ok(kit)
    }

    /// The folder of an example's sources.
    pub fn sources(&self, example: &str) -> PathBuf {
        self.tree.join("examples").join(example)
    }

    /// Keeps the keys of an earlier run while they last, because new ones mean a new bootloader.
    fn make_keys(&self) -> Result<()> {
        let lasts = |name: &str| -> Option<bool> {
            let report =
                self.hbs().arg("inspect").arg(self.key(name, "key")).arg("--json").output();
            let report: serde_json::Value = serde_json::from_slice(&report.ok()?.stdout).ok()?;
            Some(report["remaining"].as_u64()? >= RESERVE && self.key(name, "raw").exists())
        };
        if KEYS.iter().all(|(name, _)| lasts(name) == Some(true)) {
            return Ok(());
        }
        let dir = self.custody.join("keys");
        if dir.exists() {
            fs::remove_dir_all(&dir)?;
        }
        fs::create_dir_all(&dir)?;
        for (name, set) in KEYS {
            self.hbs().args(["keygen", "--params", set, "--out"]).arg(dir.join(name)).read()?;
            let mut export = self.hbs();
            let raw =
                export.arg("pubkey").arg(self.key(name, "pub")).arg("--format=raw").output()?;
            ensure!(raw.status.success(), "{}", String::from_utf8_lossy(&raw.stderr));
            fs::write(self.key(name, "raw"), raw.stdout)?;
        }
        Ok(())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    pub fn key(&self, name: &str, extension: &str) -> PathBuf {
        self.custody.join("keys").join(name).with_extension(extension)
    }

    pub fn hbs(&self) -> Command {
        let mut command = Command::new(&self.hbs);
        command.env("HBS_STATE_DIR", self.custody.join("witnesses"));
        command
    }

    pub fn decoder(&self) -> Command {
        Command::new(&self.decoder)
    }

    /// Cargo in the firmware's workspace.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut command = cargo();
        command.current_dir(self.sources("firmware")).arg(subcommand);
        command
            .env("CARGO_TARGET_DIR", self.path("build"))
            .env("HBS_KEYS", self.custody.join("keys"));
        command.env("DEFMT_LOG", "info").env_remove("RUSTFLAGS");
        command
    }

    /// Where Cargo puts the release builds for `target`.
    pub fn release_dir(&self, target: &str) -> PathBuf {
        self.path("build").join(target).join("release")
    }

    /// Builds the examples, and returns a folder of their ELF files.
    pub fn examples(&self, build: Build) -> Result<PathBuf> {
        let (name, feature, target) = build.describe();
        rust_target(target)?;
        let mut command = self.cargo("build");
        command.args(["--release", "--no-default-features", "--features", feature]);
        let programs: &[&str] = match build {
            Build::Mps2 => &["bootloader", "app-a", "app-b", "broken-app-b", "signer"],
            Build::Mps2Silent => &["bootloader", "careless-bootloader"],
            Build::Hybrid | Build::HybridSilent => &["hybrid-bootloader"],
            Build::Overlapping => &["overlapping-bootloader"],
            Build::Microbit | Build::Nrf52840 => &["bootloader", "app-a", "app-b"],
        };
        if matches!(build, Build::Mps2Silent | Build::HybridSilent | Build::Overlapping) {
            command.env("DEFMT_LOG", "off");
        }
        command.args(programs.iter().map(|program| format!("--bin={program}")));
        command.args(["--target", target]).run()?;
        let dir = self.path(name);
        fs::create_dir_all(&dir)?;
        for program in programs {
            fs::copy(self.release_dir(target).join(program), dir.join(program))?;
        }
        Ok(dir)
    }

    /// The workspace is apart from the main one, so the main lint misses it.
    pub fn lint(&self) -> Result<()> {
        rust_target(CORTEX_M4)?;
        self.cargo("fmt")
            .args(["-phbs-examples", "-phbs-verifier", "-phbs-logs", "--check"])
            .run()?;
        for selection in [
            &["--release", "-phbs-examples", "-phbs-verifier", "--features=hybrid,overlapping"][..],
            &["--release", "--no-default-features", "--features=nrf52840"],
            &["-phbs-logs", "--target=host-tuple"],
        ] {
            self.cargo("clippy").args(selection).args(["--", "-D", "warnings"]).run()?;
        }
        Ok(())
    }

    /// Signs an ELF file for the slot that it is linked for, and returns the image.
    pub fn sign(&self, elf: &Path, key: &str, version: &str, more: &[&str]) -> Result<Vec<u8>> {
        self.sign_as_told(elf, key, version, &[more, &["--rom-fixed=linked"]].concat())
    }

    /// Signs any firmware with the examples' sizes of header and slot.
    pub fn sign_as_told(
        &self,
        firmware: &Path,
        key: &str,
        version: &str,
        more: &[&str],
    ) -> Result<Vec<u8>> {
        let out = self.path("signed.bin");
        self.hbs()
            .args(["image", "sign", "--version", version])
            .arg(format!("--header-size={}", map::HEADER_SIZE))
            .arg(format!("--slot-size={}", map::SLOT_SIZE))
            .args(more)
            .arg("--key")
            .arg(self.key(key, "key"))
            .arg("--out")
            .args([&out, firmware])
            .read()?;
        Ok(fs::read(out)?)
    }
}
