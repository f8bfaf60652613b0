//! The hardware commands.

mod link;
mod selftest;

use anyhow::Result;
pub use link::{Accelerator, LinkArgs};

use crate::output::Output;
use crate::{emu, size};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Choose an accelerator from deadlines and a budget
    Size(Box<size::Args>),
    /// Count an accelerator's cycles for key generation, signing and verification
    Emu(emu::Args),
    /// Check an accelerator against software
    Selftest(selftest::Args),
}

impl Command {
    pub fn run(self, out: &Output) -> Result<()> {
        match self {
            Self::Size(args) => args.run(out),
            Self::Emu(args) => args.run(out),
            Self::Selftest(args) => args.run(out),
        }
    }
}
