//! Takes an export through other people's tools.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use hbs_core::sign::{Cache, Traversal, VolatileStore};
use hbs_core::{Params, SecretKey, SigningKey, SoftEngine};
use hbs_emu::{Hardware, Preset};

use super::export::{self, Options};
use crate::hardware::{regs, tools};
use crate::shell::{self, Run, cargo, empty_dir, pip, root, system_tool, target_dir};

const HARDWARE: Hardware = Hardware::preset(Preset::Verifier);
/// The standard set that verifies in the fewest cycles, since Icarus is slow.
const PARAMS: Params = Params::named("LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W1");
const MESSAGE: &[u8] = b"A message whose length is not a multiple of four.";

const BENCH: &str = "xtask/src/hardware/ip/bench.py";
const LITEX: &str = "ports/litex";
const FIRMWARE: &str = "ports/litex/example/firmware";

/// Writes `key`, `message` and `signature`, which software makes.
fn write_signed(dir: &Path) -> Result<()> {
    let secret = SecretKey::new(PARAMS, &vec![7; PARAMS.seed_len()])?;
    let traversal = Traversal::Bds { k: 3 };
    let cache = Cache::new(traversal, vec![0; traversal.cache_len(&PARAMS)]);
    let mut signer = SigningKey::generate(secret, SoftEngine::new(), VolatileStore::new(), cache)?;
    let mut signature = vec![0; PARAMS.signature_len()];
    // The path of leaf 5 turns both ways.
    for _ in 0..=5 {
        signer.sign(MESSAGE, &mut signature)?;
    }
    fs::write(dir.join("key"), signer.public_key().as_bytes())?;
    fs::write(dir.join("message"), MESSAGE)?;
    Ok(fs::write(dir.join("signature"), signature)?)
}

/// The PATH, with the folders of these programs first.
fn path_with(programs: &[PathBuf]) -> Result<OsString> {
    let folders = programs.iter().filter_map(|program| Some(program.parent()?.to_owned()));
    let path = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths(folders.chain(env::split_paths(&path)))?)
}

fn cocotb_python() -> Result<PathBuf> {
    let packages = ["cocotb==2.1.0", "cocotbext-axi==0.1.28", "cmsis-svd==0.6"];
    Ok(pip("cocotb", &packages)?.join("python"))
}

/// Lints and type-checks the Python that `regs::check` does not.
pub fn python_style() -> Result<()> {
    let files = ["xtask/src/hardware/svd.py", BENCH, LITEX];
    let style = ["--no-cache", "--line-length=100"];
    regs::python_tool("ruff")?.arg("check").args(style).args(files).run()?;
    regs::python_tool("ruff")?.args(["format", "--check"]).args(style).args(files).run()?;
    let mypy = |cache: &str| -> Result<Command> {
        let mut command = regs::python_tool("mypy")?;
        command.args(["--strict", "--cache-dir"]).arg(target_dir(cache)?);
        Ok(command)
    };
    // LiteX, Migen and cocotbext-axi have no type annotations.
    let untyped = ["--ignore-missing-imports", "--allow-subclassing-any"];
    mypy("mypy")?.args(untyped).args(["xtask/src/hardware/svd.py", LITEX]).run()?;
    mypy("mypy-cocotb")?
        .args(untyped)
        .arg("--python-executable")
        .arg(cocotb_python()?)
        .arg(BENCH)
        .run()
}

/// Has a tool read each file of an export, and then simulates it.
pub fn cocotb() -> Result<()> {
    let dir = empty_dir("ip/cocotb")?;
    let options = Options {
        require_privileged: true,
        require_secure: true,
        interrupt: vec![5],
        ..Options::default()
    };
    export::write(&HARDWARE, &options, &dir)?;
    write_signed(&dir)?;

    // Mapping stops after the memories: none may be left for flip-flops, and the node memory
    // needs six of these block RAMs.
    let script = "read_verilog hbs_ip.v; hierarchy -check -top hbs_ip; proc; check -assert; \
                  sdc hbs_ip.sdc; synth_ecp5 -top hbs_ip -run :map_ffram; \
                  select -assert-none t:$mem_v2 r:WR_PORTS>0 %i; \
                  select -assert-min 6 t:DP16KD";
    let warnings_fail = ["-e", ".", "-x", "sdc"];
    Command::new(tools::yosys()?)
        .current_dir(&dir)
        .args(warnings_fail)
        .args(["-q", "-p", script])
        .run()?;
    system_tool("iverilog", "iverilog")?
        .current_dir(&dir)
        .args(["-g2005", "-t", "null", "hbs_ip.v"])
        .run()?;
    fs::write(dir.join("board.dts"), include_str!("board.dts"))?;
    system_tool("dtc", "device-tree-compiler")?
        .current_dir(&dir)
        .args(["-E", "reg_format", "-E", "interrupts_property", "-o", "board.dtb", "board.dts"])
        .run()?;
    Command::new(cocotb_python()?).current_dir(&dir).arg("-B").arg(root().join(BENCH)).run()
}

/// Lints the sources and an export, and synthesises the export for an ECP5.
pub fn fusesoc() -> Result<()> {
    let dir = empty_dir("ip/fusesoc")?;
    export::write(&HARDWARE, &Options::default(), &dir.join("export"))?;
    let fusesoc = pip("fusesoc", &["fusesoc==2.4.7", "edalize==0.6.8"])?.join("fusesoc");
    let path = path_with(&[tools::verilator()?, tools::yosys()?])?;
    for (target, core) in [("lint", "rtl"), ("lint", "ip"), ("synth", "ip")] {
        Command::new(&fusesoc)
            .current_dir(&dir)
            .env("PATH", &path)
            .args(["--cores-root", "export", "--cores-root"])
            .arg(root().join("rtl"))
            .args(["run", "--work-root", &format!("{target}-{core}"), "--target", target])
            .arg(format!("hbs:accelerator:{core}"))
            .read()?;
        println!("hbs:accelerator:{core}: {target} passed");
    }
    let log = fs::read_to_string(dir.join("synth-ip/yosys.log"))?;
    for cell in ["LUT4", "TRELLIS_FF", "TRELLIS_DPR16X4", "DP16KD"] {
        let count = log
            .lines()
            .rev()
            .find_map(|line| line.trim().strip_suffix(cell)?.trim().parse::<u32>().ok());
        println!("{cell}: {}", count.with_context(|| format!("the netlist has no {cell}"))?);
    }
    Ok(())
}

/// Runs the example system of `ports/litex`, whose firmware uses the real driver.
pub fn litex() -> Result<()> {
    let dir = empty_dir("ip/litex")?;
    export::write(&HARDWARE, &Options::default(), &dir.join("export"))?;
    write_signed(&dir)?;

    shell::rust_target("riscv32imc-unknown-none-elf")?;
    let firmware_cargo = || -> Result<Command> {
        let mut command = cargo();
        command.current_dir(root().join(FIRMWARE)).env("HBS_SIGNED", &dir);
        command.env("CARGO_TARGET_DIR", target_dir("ip/firmware")?);
        Ok(command)
    };
    firmware_cargo()?.args(["fmt", "--check"]).run()?;
    firmware_cargo()?.args(["clippy", "--quiet", "--release", "--", "-D", "warnings"]).run()?;
    let mut build = firmware_cargo()?;
    let firmware = shell::executable(
        build.args(["build", "--release", shell::MESSAGES]),
        "hbs-litex-firmware",
    )?;

    let packages = [
        "litex==2024.12",
        "migen==0.10.0",
        "pythondata-cpu-vexriscv==1.0.1.post407",
        "pythondata-misc-tapcfg==0.0.post517",
    ];
    let console = Command::new(pip("litex", &packages)?.join("python"))
        .current_dir(&dir)
        .env("PATH", path_with(&[tools::verilator()?])?)
        .env("PYTHONPATH", root().join(LITEX))
        // conda-forge's Verilator names the compilers that built it.
        .env("MAKEFLAGS", "CXX=g++ LINK=g++ AR=ar")
        .arg("-B")
        .arg(root().join(LITEX).join("example/system.py"))
        .arg("export")
        .arg(firmware)
        .read()
        .context(
            "running LiteX, whose simulator needs libevent-dev, libjson-c-dev and zlib1g-dev",
        )?;
    let report: Vec<_> = console.lines().filter_map(|line| line.strip_prefix("hbs: ")).collect();
    let expected = ["signature: accepted", "other message: rejected", "interrupt: seen"];
    ensure!(report == expected, "the firmware did not report {expected:?}:\n{console}");
    println!("{}", report.join("\n"));
    Ok(())
}
