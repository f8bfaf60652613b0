//! A fresh folder to run `hbs` in, with witnesses of its own.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{Run, cargo, root, target_dir};

/// It starts with two files to sign, "message" and "other".
pub struct Scratch {
    pub folder: PathBuf,
    pub program: PathBuf,
}

impl Scratch {
    /// Builds `hbs` in a Cargo profile, and empties the folder `name` under `target/interop`.
    pub fn new(name: &str, profile: &str) -> Result<Self> {
        let folder = target_dir("interop")?.join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        fs::copy(root().join("Cargo.toml"), folder.join("message"))?;
        fs::write(folder.join("other"), "another message")?;

        let build = ["build", "-p", "hbs-tool", "--message-format", "json-render-diagnostics"];
        let messages = cargo().args(build).args(["--profile", profile]).read()?;
        let program = messages.lines().find_map(|line| {
            let message: serde_json::Value = serde_json::from_str(line).ok()?;
            message["executable"].as_str().map(PathBuf::from)
        });
        Ok(Self { folder, program: program.context("cargo built no hbs")? })
    }

    pub fn command(&self, program: impl AsRef<OsStr>, words: &str) -> Command {
        let mut command = Command::new(program);
        command.args(words.split(' ')).current_dir(&self.folder);
        command.env("HBS_STATE_DIR", self.folder.join("state")).env_remove("HBS_PASSPHRASE");
        command
    }

    pub fn hbs(&self, words: &str) -> Command {
        self.command(&self.program, words)
    }
}
