//! Runs the host engine's tests on emulated CPUs, for the kernels that this one may lack.

mod bochs;

use std::path::PathBuf;
use std::process::Command;
use std::thread;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::shell::{self, Missing, Run, cargo};

#[derive(clap::Subcommand)]
pub enum Task {
    /// Tests one of the host engine's kernels on an emulated CPU.
    Kernel { kernel: Kernel },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Kernel {
    /// Under Bochs.
    Avx512,
    /// Under Bochs.
    ShaNi,
    /// Under qemu-user.
    ArmSha2,
}

impl Kernel {
    /// Whether this CPU has the kernel, so that `cargo test` covers it.
    fn is_native(self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => {
                is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vl")
            }
            #[cfg(target_arch = "x86_64")]
            Self::ShaNi => is_x86_feature_detected!("sha"),
            #[cfg(target_arch = "aarch64")]
            Self::ArmSha2 => std::arch::is_aarch64_feature_detected!("sha2"),
            _ => false,
        }
    }
}

impl Task {
    pub fn run(self) -> Result<()> {
        let Self::Kernel { kernel } = self;
        match kernel {
            Kernel::Avx512 => on_bochs("avx512"),
            Kernel::ShaNi => on_bochs("sha-ni"),
            Kernel::ArmSha2 => on_qemu_arm(),
        }
    }
}

/// This area's part of `cargo xtask test`.
pub fn check() -> Result<()> {
    let kernels = Kernel::value_variants().iter().filter(|kernel| !kernel.is_native());
    // An absent tool for one kernel must not keep the others from running, or hide their failure.
    let errors: Vec<_> = thread::scope(|scope| {
        let runs: Vec<_> =
            kernels.map(|&kernel| scope.spawn(move || Task::Kernel { kernel }.run())).collect();
        runs.into_iter().filter_map(|run| run.join().expect("a run panicked").err()).collect()
    });
    errors.into_iter().min_by_key(anyhow::Error::is::<Missing>).map_or(Ok(()), Err)
}

/// Tells the tests to take this kernel alone, and to fail if the CPU lacks it.
const ONLY_KERNEL: &str = "HBS_TEST_KERNEL";
const TEST: &str = "every_kernel";
/// A filter that matches no test exits with 0 too.
const PASSED: &str = "test result: ok. 1 passed";

fn on_bochs(kernel: &str) -> Result<()> {
    if !cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")) {
        return Err(Missing("the Bochs run needs an x86-64 GNU/Linux host".into()).into());
    }
    let bochs = shell::system_tool("bochs", "bochs and bochs-term")?;
    let program = build_static_test(cargo(), &[])?;
    let dir = shell::target_dir(&format!("bochs/{kernel}"))?;
    bochs::run(bochs, &dir, &program, TEST, &[&format!("{ONLY_KERNEL}={kernel}")])
}

fn on_qemu_arm() -> Result<()> {
    const TARGET: &str = "aarch64-unknown-linux-gnu";
    const SETTING: &str = "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU";
    let mut qemu = shell::system_tool("qemu-aarch64", "qemu-user")?;
    let linker = shell::system_tool("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu")?;
    let mut cargo = shell::cargo_for(TARGET)?;
    cargo.env(format!("{SETTING}_LINKER"), linker.get_program());
    let program = build_static_test(cargo, &["--target", TARGET])?;
    eprintln!("$ {ONLY_KERNEL}=arm-sha2 qemu-aarch64 {}", program.display());
    let output =
        qemu.args(["-cpu", "max"]).arg(program).arg(TEST).env(ONLY_KERNEL, "arm-sha2").read()?;
    eprintln!("{}", output.trim());
    ensure!(output.contains(PASSED), "the test {TEST} did not run");
    Ok(())
}

/// Links hbs-simd's kernel tests into a program that needs no loader and no libraries.
fn build_static_test(mut cargo: Command, args: &[&str]) -> Result<PathBuf> {
    cargo.args(["rustc", "--package", "hbs-simd", "--test", "kernels"]).args(args);
    cargo.args([
        shell::MESSAGES,
        "--",
        "-Ctarget-feature=+crt-static",
        "-Crelocation-model=static",
    ]);
    shell::executable(&mut cargo, "kernels")
}
