//! The files that are generated from the register description.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell::{Run, pip, root, system_tool, target_dir};

const DESCRIPTION: &str = "rtl/hbs.rdl";
const GENERATOR: &str = "xtask/src/hardware/regs.py";
const C_HEADER: &str = "rtl/generated/hbs_regs.h";

fn python_tool(name: &str) -> Result<Command> {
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

/// Each generated file's place in the repository, and its text.
fn generate() -> Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for (language, name) in [
        ("rust", "crates/hbs-hal/src/regs/map.rs"),
        ("c", C_HEADER),
        ("markdown", "docs/registers.md"),
    ] {
        let text = python_tool("python")?.args([GENERATOR, DESCRIPTION, language]).read()?;
        files.push((name.into(), text));
    }
    let scratch = target_dir("regblock")?;
    python_tool("peakrdl")?
        .args(["regblock", DESCRIPTION, "--cpuif", "passthrough", "--default-reset", "rst_n", "-o"])
        .arg(&scratch)
        .read()?;
    for name in ["hbs_regs_pkg.sv", "hbs_regs.sv"] {
        files.push((format!("rtl/generated/{name}"), fs::read_to_string(scratch.join(name))?));
    }
    Ok(files)
}

/// Writes every generated file that has changed.
pub fn write() -> Result<()> {
    for (name, text) in generate()? {
        let path = root().join(&name);
        if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
            fs::write(&path, text).with_context(|| format!("writing {name}"))?;
            eprintln!("wrote {name}");
        }
    }
    Ok(())
}

/// Checks that the generated files are current, that the header compiles, and the generator's style.
pub fn check() -> Result<()> {
    for (name, text) in generate()? {
        let committed = fs::read_to_string(root().join(&name)).unwrap_or_default();
        ensure!(committed == text, "{name} is out of date; run `cargo xtask regs`");
    }
    system_tool("cc", "gcc")?
        .args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-x", "c"])
        .arg(root().join(C_HEADER))
        .run()?;
    let style = ["--no-cache", "--line-length=100", GENERATOR];
    python_tool("ruff")?.arg("check").args(style).run()?;
    python_tool("ruff")?.args(["format", "--check"]).args(style).run()?;
    python_tool("mypy")?.args(["--strict", GENERATOR, "--cache-dir"]).arg(target_dir("mypy")?).run()
}
