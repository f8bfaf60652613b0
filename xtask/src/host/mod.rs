//! The host engine's paths that this CPU cannot run.

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Task {}

impl Task {
    pub fn run(self) -> Result<()> {
        match self {}
    }
}

/// This area's part of `cargo xtask test`.
pub fn check() -> Result<()> {
    anyhow::bail!("this area has no checks yet")
}
