//! The files that are generated from the register description.

use std::fs;
use std::process::Command;

use anyhow::Result;

use super::generated::Generated;
use crate::shell::{Run, pip, root, system_tool, target_dir};

pub const DESCRIPTION: &str = "rtl/hbs.rdl";
const GENERATOR: &str = "xtask/src/hardware/regs.py";
const C_HEADER: &str = "rtl/generated/hbs_regs.h";

pub fn python_tool(name: &str) -> Result<Command> {
    let packages = [
        "peakrdl-cli==1.5.0",
        "peakrdl-regblock==1.3.1",
        "systemrdl-compiler==1.33.0",
        "ruff==0.17.8",
        "mypy==2.5.0",
    ];
    let mut command = Command::new(pip("rdl", &packages)?.join(name));
    command.current_dir(root());
    Ok(command)
}

fn generate() -> Result<Vec<Generated>> {
    let ours = |language| python_tool("python")?.args([GENERATOR, DESCRIPTION, language]).read();
    let scratch = target_dir("regblock")?;
    python_tool("peakrdl")?
        .args(["regblock", DESCRIPTION, "--cpuif", "passthrough", "--default-reset", "rst_n", "-o"])
        .arg(&scratch)
        .read()?;
    let block = fs::read_to_string(scratch.join("hbs_regs.sv"))?;
    // PeakRDL leaves out the encodings of external registers, and COMMAND is one.
    let package = fs::read_to_string(scratch.join("hbs_regs_pkg.sv"))?
        .replace("endpackage", &(ours("opcodes")? + "endpackage"));
    Ok(vec![
        Generated { path: "crates/hbs-hal/src/regs/map.rs", text: ours("rust")? },
        Generated { path: C_HEADER, text: ours("c")? },
        Generated { path: "docs/registers.md", text: ours("markdown")? },
        Generated { path: "rtl/generated/hbs_regs.sv", text: block },
        Generated { path: "rtl/generated/hbs_regs_pkg.sv", text: package },
    ])
}

/// Writes every generated file that has changed.
pub fn write() -> Result<()> {
    generate()?.iter().try_for_each(Generated::write)
}

/// Checks that the generated files are current, that the header compiles, and the generator's style.
pub fn check() -> Result<()> {
    generate()?.iter().try_for_each(|file| file.check("regs"))?;
    system_tool("cc", "gcc")?
        .args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-x", "c"])
        .arg(root().join(C_HEADER))
        .run()?;
    let style = ["--no-cache", "--line-length=100", GENERATOR];
    python_tool("ruff")?.arg("check").args(style).run()?;
    python_tool("ruff")?.args(["format", "--check"]).args(style).run()?;
    python_tool("mypy")?.args(["--strict", GENERATOR, "--cache-dir"]).arg(target_dir("mypy")?).run()
}
