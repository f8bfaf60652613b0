//! The accelerator: simulation, synthesis and generated files.

mod area;
mod board;
mod ecp5;
mod formal;
mod generated;
mod ip;
mod regs;
mod soc;
mod synth;
mod tools;

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{self, Command};

use anyhow::{Context, Result};
use hbs_emu::{Hardware, HashCore, Preset};

use self::generated::Generated;
pub use self::soc::vexriscv;
pub use self::tools::verilator;
use crate::shell::{Run, root};

#[derive(clap::Subcommand)]
pub enum Task {
    /// Count the RTL's cycles under Verilator, as `hbs emu` does.
    #[command(disable_help_flag = true)]
    Sim(Passed),
    /// Boot a signed application on a simulated VexRiscv with the accelerator.
    #[command(disable_help_flag = true)]
    Soc(Passed),
    /// Report the accelerator's area, and its clock.
    Synth(synth::Args),
    /// Check or refit the area model of `hbs size`.
    Area(area::Args),
    /// Prove that the signer releases no index twice, or before it is durable.
    Formal(formal::Args),
    /// Place, route and pack the accelerator for a ULX3S board.
    Bitstream(board::Args),
    /// Lint the RTL with Verilator, in several configurations.
    Lint,
    /// Regenerate the register definitions from rtl/hbs.rdl.
    Regs,
    /// Assemble the microprogram into rtl/core/hbs_microcode.sv.
    Microcode,
    #[command(flatten)]
    Ip(ip::Task),
}

/// Arguments for `hbs-sim`, which also answers `--help`.
#[derive(clap::Args)]
pub struct Passed {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

impl Passed {
    fn to(&self, task: &str) -> Result<Command> {
        let needs_probe = self.args.iter().any(|arg| arg == "--transports");
        let features = if needs_probe { "probe" } else { "" };
        let mut command = Command::new(crate::shell::program("hbs-sim", "hbs-sim", features)?);
        if !self.args.iter().any(|arg| arg == "--help" || arg == "-h") {
            command.env("HBS_VERILATOR", tools::verilator()?);
            if task == "soc" {
                command.envs(soc::prepare()?);
            }
        }
        command.arg(task).args(&self.args);
        Ok(command)
    }
}

/// Runs a command that reports its own errors, and ends with its status.
fn hand_over(mut command: Command) -> Result<()> {
    process::exit(command.status().context("starting hbs-sim")?.code().unwrap_or(2))
}

impl Task {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Sim(args) => hand_over(args.to("sim")?),
            Self::Soc(args) => hand_over(args.to("soc")?),
            Self::Synth(args) => synth::run(&args),
            Self::Area(args) => area::run(&args),
            Self::Formal(args) => formal::run(&args),
            Self::Bitstream(args) => board::run(&args),
            Self::Lint => lint(),
            Self::Regs => regs::write(),
            Self::Microcode => Generated::microcode().write(),
            Self::Ip(task) => task.run(),
        }
    }
}

/// This area's part of `cargo xtask test`.
pub fn check() -> Result<()> {
    regs::check()?;
    Generated::microcode().check("microcode")?;
    lint()?;
    ip::check()?;
    formal::check()?;
    area::check()?;
    crate::shell::select("test", "hbs-sim", "rtl")
        .args(["--test=lockstep", "--test=driver", "--no-fail-fast", "--", "rtl_"])
        .env("HBS_VERILATOR", tools::verilator()?)
        .run()?;
    soc::check()?;
    crate::c::boot_in_the_system()
}

/// The accelerator's sources, in the order of compilation.
pub fn sources() -> Result<Vec<PathBuf>> {
    let rtl = root().join("rtl");
    let mut files = Vec::new();
    for name in ["core/files.f", "bus/files.f"] {
        let list = fs::read_to_string(rtl.join(name)).with_context(|| format!("rtl/{name}"))?;
        files.extend(list.lines().filter(|line| line.ends_with(".sv")).map(|line| rtl.join(line)));
    }
    Ok(files)
}

fn sources_of(top: &str) -> Result<Vec<PathBuf>> {
    let board = (top == board::TOP).then(|| root().join("rtl/board/hbs_ulx3s.sv"));
    Ok(sources()?.into_iter().chain(board).collect())
}

fn lint() -> Result<()> {
    let verilator = tools::verilator()?;
    let mut lms = Hardware::new(3, 1);
    let mut xmss = Hardware::new(5, 4);
    lms.xmss = false;
    xmss.lms = false;
    xmss.max_height = 10;
    xmss.dma = false;
    let mut keccak = Hardware::new(3, 2);
    keccak.hash = HashCore::Keccak;
    for (top, hardware) in [
        ("hbs_axi", Hardware::preset(Preset::Verifier)),
        ("hbs_axi", Hardware::preset(Preset::Boot)),
        ("hbs_axi", Hardware::preset(Preset::Fast)),
        ("hbs_axi", Hardware::preset(Preset::Throughput)),
        ("hbs_axi", Hardware::preset(Preset::Keccak)),
        ("hbs_axi", xmss),
        ("hbs_apb", Hardware::preset(Preset::Small)),
        ("hbs_apb", Hardware::new(64, 64)),
        ("hbs_apb", keccak),
        ("hbs_spi", lms),
        (board::TOP, Hardware::new(1, 1)),
    ] {
        eprintln!("lint: {top} {hardware}");
        Command::new(&verilator)
            .args(["--lint-only", "-Wall", "--quiet", "--top-module", top])
            .arg(root().join("rtl/waivers.vlt"))
            .args(hardware.parameters().into_iter().map(sized_parameter))
            .args(sources_of(top)?)
            .read()?;
    }
    Ok(())
}

/// Writes a flag as one bit, since lint objects to a plain `1` for a parameter of type `bit`.
fn sized_parameter((name, value): (&str, u32)) -> String {
    let size = if matches!(name, "CORES" | "CHAINS" | "BDS_K" | "MAX_HEIGHT") { "" } else { "1'b" };
    format!("-G{name}={size}{value}")
}
