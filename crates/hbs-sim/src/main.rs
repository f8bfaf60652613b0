//! What `cargo xtask sim` and `cargo xtask soc` run, once they have found the tools.

mod soc;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use hbs_emu::MeasureArgs;
use hbs_emu::bench::Model;
use hbs_emu::measure::{Progress, Report, measure};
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
    /// Run the emulator too: fail unless it counts the same, and report how much faster it is
    #[arg(long)]
    compare: bool,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    measure: MeasureArgs,
}

/// Also returns the time to the first signature, nearly all of which goes to making the key.
fn timed(model: impl Model, name: &str, args: &MeasureArgs) -> Result<(Report, Duration)> {
    let start = Instant::now();
    let mut first = Duration::ZERO;
    let report =
        measure(model, &args.params, args.options(), &mut |Progress { done, total, .. }| {
            if done == 1 {
                first = start.elapsed();
            }
            if done % 10 == 0 {
                eprintln!("{name}: {done} of {total} signatures after {:.0?}", start.elapsed());
            }
        })?;
    Ok((report, first))
}

fn sim(args: SimArgs) -> Result<()> {
    let hardware = args.measure.hardware.resolve()?;
    let mut design = Design::new("hbs_core", &hardware)?;
    design.waveform = args.waveform;
    let (report, slow) = timed(Rtl::new(&design)?, "RTL", &args.measure)?;
    if args.compare {
        let (emulated, fast) = timed(hardware.device()?, "emulator", &args.measure)?;
        ensure!(emulated == report, "the models differ\nRTL: {report}\nemulator: {emulated}");
        let ratio = slow.div_duration_f64(fast);
        eprintln!("the same cycles; a key and its first signature took Verilator {slow:.2?}");
        eprintln!("and the emulator {fast:.2?}, which is {ratio:.0} times as fast");
    }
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
