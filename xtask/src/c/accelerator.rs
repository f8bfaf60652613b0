//! The C library on the accelerator: over SPI on the emulator, and memory-mapped under Verilator.

use std::env;
use std::process::Command;

use anyhow::Result;

use crate::hardware;
use crate::shell::{self, MESSAGES, Run, root, rust_target, system_tool, target_dir};

/// Runs the library's own tests on a build for SPI: with the images on the accelerator too, and in
/// software.
pub fn check_over_spi() -> Result<()> {
    for sha256 in ["", "software"] {
        let mut build = shell::select("test", "hbs-ffi", "");
        build.args(["--lib", "--no-run", MESSAGES]).env_remove("HBS_SETS");
        build.env("HBS_ACCELERATOR", "spi").env("HBS_SHA256", sha256);
        Command::new(shell::executable(&mut build, "hbs_ffi")?).arg("--quiet").run()?;
    }
    Ok(())
}

/// `cargo xtask c-soc`.
pub fn boot_in_the_system() -> Result<()> {
    system_tool("riscv64-unknown-elf-gcc", "gcc-riscv64-unknown-elf")?;
    rust_target("riscv32imc-unknown-none-elf")?;
    let firmware = target_dir("c-soc")?;
    let mut configure = system_tool("cmake", "cmake")?;
    configure.arg("-S").arg(root().join("examples/c-accelerator")).arg("-B").arg(&firmware);
    configure.args(env::var("CARGO").map(|cargo| format!("-DHBS_CARGO={cargo}"))).read()?;
    system_tool("cmake", "cmake")?.arg("--build").arg(&firmware).env_remove("RUSTFLAGS").read()?;
    system_tool("riscv64-unknown-elf-size", "binutils-riscv64-unknown-elf")?
        .arg(firmware.join("bootloader"))
        .run()?;

    shell::select("test", "hbs-sim", "rtl")
        .args(["--test=c_boot", "--", "--nocapture"])
        .env("HBS_VERILATOR", hardware::verilator()?)
        .env("HBS_VEXRISCV", hardware::vexriscv()?)
        .env("HBS_C_FIRMWARE", firmware)
        .run()
}
