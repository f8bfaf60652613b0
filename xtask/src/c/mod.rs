//! The C library's builds, and the MCUboot hook.

mod hash_unit;
mod hook;
mod images;
mod stand_in;
mod targets;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Task {
    /// Measure the MCUboot hook's flash, stack and instructions on QEMU's Cortex-M4.
    Mcuboot,
    /// Build the C library through CMake for each kind of Arm CPU, and link a C program with it.
    CTargets {
        /// The Rust targets to try; all of them when none is named.
        targets: Vec<String>,
    },
}

impl Task {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Mcuboot => hook::measure(),
            Self::CTargets { targets } => targets::link(&targets),
        }
    }
}

/// This area's part of `cargo xtask test`.
pub fn check() -> Result<()> {
    hook::check_refused_builds()?;
    hook::check()?;
    targets::check()?;
    hash_unit::check()
}
