//! A bitstream for the ULX3S.

use std::fs;
use std::process::Command;

use anyhow::Result;
use hbs_emu::HardwareArgs;

use super::synth::Design;
use super::tools;
use crate::shell::{Run, root};

pub const TOP: &str = "hbs_ulx3s";

#[derive(clap::Args)]
pub struct Args {
    /// The board's FPGA, in thousands of LUTs
    #[arg(long, default_value = "85", value_parser = ["12", "25", "45", "85"])]
    fpga: String,
    #[command(flatten)]
    hardware: HardwareArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let design = Design::new(TOP, &args.hardware.resolve()?)?;
    fs::copy(root().join("rtl/board/hbs_ulx3s.lpf"), design.dir.join("pins.lpf"))?;
    // nextpnr fails if the clock of the constraints is not met.
    let part = [&format!("--{}k", args.fpga), "--package", "CABGA381", "--speed", "6"];
    let fmax =
        design.place(&[&part[..], &["--lpf", "pins.lpf", "--textcfg", "routed.txt"]].concat())?;
    let pack = ["--compress", "routed.txt", "hbs_ulx3s.bit"];
    Command::new(tools::ecp5("ecppack")?).current_dir(&design.dir).args(pack).run()?;
    eprintln!("the design runs at 25 MHz, and would close at {fmax} MHz");
    println!("{}", design.dir.join("hbs_ulx3s.bit").display());
    Ok(())
}
