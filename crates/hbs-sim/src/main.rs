//! What `cargo xtask sim` and `cargo xtask soc` run, once they have found the tools.

mod soc;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use hbs_emu::MeasureArgs;
use hbs_emu::measure::{Progress, measure};
use hbs_sim::{Design, Rtl};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Count the RTL's cycles for key generation, signing and verification, as `hbs emu` does.
    Sim(SimArgs),
    /// Boot a signed application on a VexRiscv with the accelerator, and count the cycles.
    Soc(soc::Args),
}

#[derive(clap::Args)]
struct SimArgs {
    /// Write a VCD waveform; it grows by about a gigabyte for each million cycles
    #[arg(long, value_name = "FILE")]
    waveform: Option<PathBuf>,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    measure: MeasureArgs,
}

fn sim(args: SimArgs) -> Result<()> {
    let mut design = Design::new("hbs_core", &args.measure.hardware.resolve()?)?;
    design.waveform = args.waveform;
    let (rtl, start) = (Rtl::new(&design)?, Instant::now());
    let progress = &mut |Progress { done, total, .. }| {
        if done % 10 == 0 {
            eprintln!("{done} of {total} signatures after {:.0?}", start.elapsed());
        }
    };
    let report = measure(rtl, &args.measure.params, args.measure.options(), progress)?;
    if args.json {
        println!("{:#}", serde_json::to_value(&report)?);
    } else {
        println!("{report}");
    }
    Ok(())
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Sim(args) => sim(args),
        Command::Soc(args) => soc::run(&args),
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}
