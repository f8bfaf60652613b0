//! The image commands.

mod describe;
mod doubts;
mod draft;
mod encrypted;
mod options;
mod prepare;
mod sign;
mod slot;
mod vector_table;
mod verify;

use anyhow::Result;

pub use self::describe::inspect;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a signed MCUboot image from firmware, or add a signature to an image
    Sign(Box<sign::Args>),
    /// Check an image as a bootloader does
    Verify(Box<verify::Args>),
}

impl Command {
    pub fn run(self, out: &Output) -> Result<()> {
        match self {
            Self::Sign(args) => args.run(out),
            Self::Verify(args) => args.run(out),
        }
    }
}
