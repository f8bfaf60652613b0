//! The C library's builds, and the MCUboot hook.

mod accelerator;
mod hash_unit;
mod hook;
mod images;
mod stand_in;
mod targets;

use anyhow::Result;

pub use self::accelerator::boot_in_the_system;

#[derive(clap::Subcommand)]
pub enum Task {
    /// Measure the MCUboot hook's flash, stack and instructions on QEMU's Cortex-M4.
    Mcuboot,
    /// Build the C library through CMake for each kind of Arm CPU, and link a C program with it.
    CTargets {
        /// The Rust targets to try; all of them when none is named.
        targets: Vec<String>,
    },
    /// Boot through the accelerator from a C bootloader, on a simulated VexRiscv.
    CSoc,
}

impl Task {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Mcuboot => hook::measure(),
            Self::CTargets { targets } => targets::link(&targets),
            Self::CSoc => boot_in_the_system(),
        }
    }
}

/// This area's part of `cargo xtask test`. The hardware area, which has Verilator, runs `c-soc`.
pub fn check() -> Result<()> {
    hook::check_refused_builds()?;
    hook::check()?;
    targets::check()?;
    accelerator::check_over_spi()?;
    hash_unit::check()
}
