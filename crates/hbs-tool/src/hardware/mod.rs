//! The hardware commands.

use anyhow::Result;

use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _out: &Output) -> Result<()> {
        match self {}
    }
}
