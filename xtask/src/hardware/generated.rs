//! Committed files that a task generates.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::shell::root;

/// A generated file, and the text that it should have.
pub struct Generated {
    /// From the repository's top.
    pub path: &'static str,
    pub text: String,
}

impl Generated {
    /// The RTL's copy of the microprogram.
    pub fn microcode() -> Self {
        Self { path: "rtl/core/hbs_microcode.sv", text: hbs_microcode::rom() }
    }

    fn is_current(&self) -> bool {
        fs::read_to_string(root().join(self.path)).is_ok_and(|committed| committed == self.text)
    }

    /// Writes the file if it has changed.
    pub fn write(&self) -> Result<()> {
        if !self.is_current() {
            let path = self.path;
            fs::write(root().join(path), &self.text).with_context(|| format!("writing {path}"))?;
            eprintln!("wrote {path}");
        }
        Ok(())
    }

    /// Fails if the file has changed, and names the task that writes it.
    pub fn check(&self, task: &str) -> Result<()> {
        ensure!(self.is_current(), "{} is out of date; run `cargo xtask {task}`", self.path);
        Ok(())
    }
}
