//! A fresh folder to run `hbs` in, with witnesses of its own.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::shell::{Run, build_hbs, root, system_tool, target_dir};

/// What one run of `hbs` took.
#[derive(Clone, Copy)]
pub struct Cost {
    /// Wall time.
    pub seconds: f64,
    /// User and system time, in steps of 10 ms.
    pub cpu_seconds: f64,
    /// The most resident memory.
    pub mib: f64,
}

/// The extension of the folder of witnesses, which lies beside that of the keys.
const WITNESSES: &str = "witnesses";
const KIB_PER_MIB: f64 = 1024.0;

/// It starts with two files to sign, "message" and "other".
pub struct Scratch {
    pub folder: PathBuf,
    pub program: PathBuf,
}

impl Scratch {
    /// Builds `hbs` in a Cargo profile, and empties the folder `name` under `target/interop`.
    pub fn new(name: &str, profile: &str) -> Result<Self> {
        let folder = target_dir("interop")?.join(name);
        for old in [&folder, &folder.with_extension(WITNESSES)] {
            if old.exists() {
                fs::remove_dir_all(old)?;
            }
        }
        fs::create_dir(&folder)?;
        fs::copy(root().join("Cargo.toml"), folder.join("message"))?;
        fs::write(folder.join("other"), "another message")?;
        Ok(Self { folder, program: build_hbs(profile)? })
    }

    pub fn command(&self, program: impl AsRef<OsStr>, words: &str) -> Command {
        let mut command = Command::new(program);
        command.args(words.split(' ')).current_dir(&self.folder);
        command
            .env("HBS_STATE_DIR", self.folder.with_extension(WITNESSES))
            .env_remove("HBS_PASSPHRASE");
        command
    }

    pub fn hbs(&self, words: &str) -> Command {
        self.command(&self.program, words)
    }

    /// Fails unless the command answers no, with status 1.
    pub fn rejects(&self, words: &str) -> Result<()> {
        let status = self.hbs(words).output()?.status;
        ensure!(status.code() == Some(1), "`hbs {words}` ended with {status}, not with status 1");
        Ok(())
    }

    /// `hbs verify` with these options accepts "message", and rejects "other".
    pub fn accepts_only_message(&self, options: &str) -> Result<()> {
        self.hbs(&format!("verify {options} message")).read()?;
        self.rejects(&format!("verify {options} other"))
    }

    /// Runs `hbs` under GNU time.
    pub fn measure(&self, words: &str) -> Result<Cost> {
        let mut command =
            self.command(system_tool("time", "time")?.get_program(), "-f %U,%S,%M -o cost");
        command.arg(&self.program).args(words.split(' '));
        let started = Instant::now();
        command.read()?;
        let seconds = started.elapsed().as_secs_f64();
        let report = fs::read_to_string(self.folder.join("cost"))?;
        let numbers = report.trim().split(',').map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        let [user, system, kib] = numbers.try_into().ok().context("time is not GNU time")?;
        Ok(Cost { seconds, cpu_seconds: user + system, mib: kib / KIB_PER_MIB })
    }
}
