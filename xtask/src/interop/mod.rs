//! The signing tools among other implementations, in other builds, and with large keys and files.

mod formats;
mod java;
mod large_file;
mod large_key;
mod scratch;
mod signatures;

use anyhow::{Result, ensure};

use crate::shell::{Run, cargo};

#[derive(clap::Subcommand)]
pub enum Task {
    /// Exchange keys, signatures, certificates and CMS files with other implementations
    Interop,
    /// Measure the time and memory that `hbs` takes to make a large key and sign with it
    LargeKey {
        /// A parameter set of height 15 or more
        #[arg(long, value_name = "SPEC", default_value = "20/4")]
        params: String,
    },
    /// Measure how time and memory grow from a file of 100 MB to one of 1 GB
    LargeFile,
}

impl Task {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Interop => exchange_with_peers(),
            Self::LargeKey { params } => large_key::measure(&params),
            Self::LargeFile => large_file::measure(),
        }
    }
}

/// This area's part of `cargo xtask test`.
pub fn check() -> Result<()> {
    check_stack_without_optimisation()?;
    exchange_with_peers()
}

fn exchange_with_peers() -> Result<()> {
    signatures::check_pyhsslms()?;
    let java = java::Programs::compile()?;
    signatures::check_bouncy_castle(&java)?;
    formats::check(&java)
}

/// This workspace optimises its debug builds. A user's does not, and has far larger stack frames.
fn check_stack_without_optimisation() -> Result<()> {
    let mut test = cargo();
    for package in ["hbs-core", "hbs-simd", "hbs-keys"] {
        test.arg("--config").arg(format!("profile.dev.package.{package}.opt-level=0"));
    }
    let said = test.args(["test", "-p", "hbs-keys", "--test=key_file", "thread_stack"]).read()?;
    ensure!(said.contains(" 1 passed"), "the test did not run:\n{said}");
    Ok(())
}
