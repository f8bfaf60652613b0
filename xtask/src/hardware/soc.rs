//! The firmware and the CPU of the simulated system.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::tools;
use crate::shell::{Run, cargo, pip, program, root, rust_target, system_tool, target_dir};

const FIRMWARE: &str = "benches/soc/firmware";
const TARGET: &str = "riscv32imc-unknown-none-elf";

fn firmware_cargo() -> Result<Command> {
    rust_target(TARGET)?;
    let mut command = cargo();
    command
        .current_dir(root().join(FIRMWARE))
        // It would take the place of the wrapper that the firmware's own configuration names.
        .env_remove("RUSTC_WRAPPER")
        .env("CARGO_TARGET_DIR", target_dir("soc")?);
    Ok(command)
}

/// Builds the firmware and fetches the CPU; returns the variables that tell `hbs-sim` of them.
pub fn prepare() -> Result<[(&'static str, PathBuf); 2]> {
    firmware_cargo()?.args(["build", "--quiet", "--release"]).run()?;
    Ok([
        ("HBS_VEXRISCV", vexriscv()?),
        ("HBS_FIRMWARE", target_dir("soc")?.join(TARGET).join("release")),
    ])
}

/// Fetches the CPU, and returns the path of its Verilog.
pub fn vexriscv() -> Result<PathBuf> {
    let python = pip("vexriscv", &["pythondata-cpu-vexriscv==1.0.1.post407"])?.join("python");
    let script = "import pythondata_cpu_vexriscv as cpu; print(cpu.data_location)";
    let verilog = PathBuf::from(Command::new(python).args(["-c", script]).read()?.trim_end());
    Ok(verilog.join("VexRiscv_IMAC.v"))
}

/// The system's secure boot.
pub fn check() -> Result<()> {
    Command::new(program("hbs-sim", "hbs-sim", "rtl")?)
        .env("HBS_VERILATOR", tools::verilator()?)
        .envs(prepare()?)
        .current_dir(root())
        .args(["soc", "--check"])
        .run()?;
    system_tool("shellcheck", "shellcheck")?
        .arg(root().join(FIRMWARE).join("rustc-wrapper"))
        .run()?;
    firmware_cargo()?.args(["fmt", "--check"]).run()?;
    firmware_cargo()?.args(["clippy", "--quiet", "--release", "--", "-D", "warnings"]).run()
}
