//! The accelerator as a block for other people's tools.

mod export;
mod flows;
mod lists;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Task {
    /// Write one configuration as a Verilog-2005 file, with what its users need beside it.
    Export(export::Args),
    /// Regenerate rtl/hbs.f and the FuseSoC core from the lists of sources.
    Lists,
    /// Check an export with plain Yosys and Icarus, and verify a signature on it under cocotb.
    Cocotb,
    /// Lint and synthesise the accelerator through FuseSoC.
    Fusesoc,
    /// Verify a signature on a simulated LiteX system.
    Litex,
}

impl Task {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Export(args) => export::run(&args),
            Self::Lists => lists::write(),
            Self::Cocotb => check(),
            Self::Fusesoc => flows::fusesoc(),
            Self::Litex => flows::litex(),
        }
    }
}

/// This part of the hardware area.
pub fn check() -> Result<()> {
    lists::check()?;
    flows::python_style()?;
    flows::cocotb()
}
