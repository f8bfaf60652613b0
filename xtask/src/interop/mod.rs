//! Other implementations verify our signatures, and we theirs.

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
