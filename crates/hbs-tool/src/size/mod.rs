//! `hbs size`: from deadlines and a budget to an accelerator's configuration.

mod json;
mod report;
mod study;
mod text;

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, anyhow, ensure};
use hbs_core::{Family, Params};
use hbs_sizing::{FASTEST_CLOSED_HZ, Fpga, Link, MemoryTiming, Operation, Question};
use study::Study;

use crate::destination::{Destinations, Kind};
use crate::output::{self, Output};
use crate::status::Rejected;
use crate::units::{self, Bytes, BytesPerSecond, Deadline, Hertz};

const MAX_IMAGE: u64 = 4 << 30;
/// More signers than this take several seconds, so where no progress bar shows, a line says so.
const MANY_DESIGNS: u64 = 200;

const PARAMETER_FILE: Kind = Kind {
    name: "a parameter file",
    extensions: &["sv", "svh"],
    recognizes: |start| start.starts_with(b"// --cores"),
};
const REPORT: Kind = Kind {
    name: "a report",
    extensions: &["html", "htm"],
    recognizes: |start| start.starts_with(b"<!DOCTYPE html>"),
};

const EXAMPLES: &str = "\
Examples:
  hbs size --params 10/4 --verify-within 4ms --image-size 256KiB --max-luts 8k
  hbs size --params XMSS-SHA2_10_256 --sign-within 5ms --fpga xc7a35t --out hbs_config_pkg.sv
  hbs size --params 10/4 --verify-within 200ms --image-size 2MiB --memory-rate 12.5MB/s
  hbs size --params 10/4 --report sizing.html";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Schemes {
    Lms,
    Xmss,
    Both,
}

// A quantity takes one word or two, so that `2 ms` needs no quotes.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The parameter set: a standard name, or HEIGHT/W for each HSS level, such as 10/4,5/8
    #[arg(long, value_name = "SPEC")]
    params: Params,
    /// An image that is hashed before it is verified or signed, such as 256KiB; 4 GiB at most
    #[arg(long, value_name = "SIZE", num_args = 1..=2, action = clap::ArgAction::Set)]
    image_size: Option<Vec<String>>,
    /// The accelerator's clock
    #[arg(long, value_name = "FREQUENCY", num_args = 1..=2, action = clap::ArgAction::Set)]
    #[arg(default_value = "100MHz")]
    clock: Vec<String>,
    /// How input reaches the accelerator
    #[arg(long, ignore_case = true, default_value = "dma")]
    transport: Link,
    /// The rate of the memory that DMA reads, such as 12.5MB/s [default: a word in each cycle]
    #[arg(long, value_name = "RATE", num_args = 1..=2, action = clap::ArgAction::Set)]
    memory_rate: Option<Vec<String>>,
    /// How long each read of that memory waits, such as 200ns or 20 cycles [default: no wait]
    #[arg(long, value_name = "TIME", num_args = 1..=2, action = clap::ArgAction::Set)]
    memory_latency: Option<Vec<String>>,
    /// Write the RTL's parameter file for the choice, which --config takes
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write a self-contained HTML page with heat maps, fronts and stalls
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    sweep: Sweep,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct Limits {
    /// The longest that a verification may take, such as 2ms, 100us or 20k cycles
    #[arg(long, value_name = "TIME", num_args = 1..=2, action = clap::ArgAction::Set)]
    verify_within: Option<Vec<String>>,
    /// The longest that a signature may take, with its BDS update
    #[arg(long, value_name = "TIME", num_args = 1..=2, action = clap::ArgAction::Set)]
    sign_within: Option<Vec<String>>,
    /// The longest that key generation may take
    #[arg(long, value_name = "TIME", num_args = 1..=2, action = clap::ArgAction::Set)]
    keygen_within: Option<Vec<String>>,
    /// The most LUTs, such as 8000 or 8k; they have six inputs, unless --fpga is an ECP5
    #[arg(long, value_name = "N", value_parser = units::count)]
    max_luts: Option<u64>,
    /// A Xilinx 7-series or Lattice ECP5 part, such as xc7a35t or LFE5U-25F, whose LUTs, flip-flops and block RAMs are the budget
    #[arg(long, value_name = "PART")]
    fpga: Option<Fpga>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sweep")]
struct Sweep {
    /// The most cores to try; 64 at most
    #[arg(long, value_name = "N", default_value_t = 16)]
    max_cores: u32,
    /// Try neither lanes nor the image core
    #[arg(long)]
    plain_cores: bool,
    /// Keep to this BDS k [default: the least of 2 to 8 that serves]
    #[arg(long, value_name = "K")]
    bds_k: Option<u32>,
    /// The schemes to build in [default: the parameter set's]
    #[arg(long, ignore_case = true)]
    schemes: Option<Schemes>,
    /// Build in key generation and signing [default: if either has a deadline, or no limit is given]
    #[arg(long)]
    signer: bool,
    /// Leave out key generation and signing
    #[arg(long, conflicts_with_all = ["signer", "sign_within", "keygen_within", "bds_k"])]
    verify_only: bool,
}

fn quantity<T: FromStr<Err = String>>(flag: &str, words: &[String]) -> Result<T> {
    let text = words.join(" ");
    text.parse().map_err(|why| anyhow!("invalid value {text:?} for --{flag}: {why}"))
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let clock = quantity("clock", &self.clock)?;
        let question = self.question(clock)?;
        let mut destinations = Destinations::default();
        let mut claim = |path: &Option<PathBuf>, kind| {
            path.as_ref().map(|path| destinations.claim_for(path, kind)).transpose()
        };
        let config = claim(&self.out, &PARAMETER_FILE)?;
        let report = claim(&self.report, &REPORT)?;

        let designs = question.designs()?.len() as u64;
        if clock.0 > FASTEST_CLOSED_HZ {
            output::warn(format_args!("--clock is {}", study::above_closed_clocks()));
        }
        let bar = output::progress(true, designs, "designs");
        if bar.is_hidden() && designs > MANY_DESIGNS && question.operations().len() > 1 {
            output::note(format_args!("timing {} designs", units::grouped(designs)));
        }
        let answer = question.answer(&|| bar.inc(1))?;
        drop(bar);
        let config_name = self.out.filter(|_| answer.best().is_some());
        let study = Study { question, answer, clock, fpga: self.limits.fpga, config_name };

        match (config, study.answer.best()) {
            (Some(file), Some(best)) => {
                file.commit(best.hardware.to_parameter_file().as_bytes())?;
                if best.hardware.lanes || best.hardware.image_core {
                    output::note(
                        "this design needs the parameters LANES and IMAGE_CORE, so your top must pass \
                         them on; --plain-cores sizes without them",
                    );
                }
            }
            (Some(_), None) => output::warn("nothing fits, so the parameter file is not written"),
            (None, _) => {}
        }
        if let Some(file) = report {
            file.commit(report::page(&study).as_bytes())?;
        }
        out.result(text::of(&study), json::of(&study))?;
        match study.answer.best() {
            Some(_) => Ok(()),
            None => Err(Rejected(format!("nothing fits: {}", study.binding())).into()),
        }
    }

    fn memory(&self, clock: Hertz) -> Result<MemoryTiming> {
        ensure!(
            self.transport == Link::Dma
                || (self.memory_rate.is_none() && self.memory_latency.is_none()),
            "--memory-rate and --memory-latency describe the memory that DMA reads; leave them out, \
             or choose --transport dma"
        );
        let mut memory = MemoryTiming::default();
        if let Some(words) = &self.memory_rate {
            let BytesPerSecond(rate) = quantity("memory-rate", words)?;
            let cycles = clock.0.saturating_mul(1024).div_ceil(rate).try_into().unwrap_or(u32::MAX);
            memory.cycles_per_kib = memory.cycles_per_kib.max(cycles);
        }
        if let Some(words) = &self.memory_latency {
            let cycles = quantity::<Deadline>("memory-latency", words)?.cycles_rounded_up(clock);
            memory.latency = cycles.try_into().unwrap_or(u32::MAX);
        }
        Ok(memory)
    }

    fn question(&self, clock: Hertz) -> Result<Question> {
        let Self { limits, sweep, .. } = self;
        let mut question = Question::new(self.params);
        for (operation, words) in [
            (Operation::Verify, &limits.verify_within),
            (Operation::Sign, &limits.sign_within),
            (Operation::Keygen, &limits.keygen_within),
        ] {
            let Some(words) = words else { continue };
            let flag = format!("{operation}-within");
            let cycles = quantity::<Deadline>(&flag, words)?.cycles(clock);
            ensure!(cycles > 0, "--{flag} is shorter than a cycle; check it and --clock");
            question.deadlines.insert(operation, cycles);
        }
        if let Some(words) = &self.image_size {
            let Bytes(bytes) = quantity("image-size", words)?;
            ensure!(bytes <= MAX_IMAGE, "--image-size is above 4 GiB, the most that is sized");
            question.image_bytes = Some(bytes);
        }
        question.memory = self.memory(clock)?;
        question.fabric = limits.fpga.map(|fpga| fpga.fabric).unwrap_or_default();
        let part = limits.fpga.map(|fpga| fpga.area);
        question.budget.lut = limits.max_luts.into_iter().chain(part.map(|area| area.lut)).min();
        question.budget.ff = part.map(|area| area.ff);
        question.budget.bram = part.map(|area| area.bram);
        let own = match self.params.scheme().family() {
            Family::Lms => Schemes::Lms,
            Family::Xmss => Schemes::Xmss,
        };
        let schemes = sweep.schemes.unwrap_or(own);
        question.both_schemes = schemes == Schemes::Both;
        ensure!(
            schemes == own || question.both_schemes,
            "--schemes leaves out the scheme of {}; choose both, or leave the flag out",
            self.params
        );
        let unlimited = question.deadlines.is_empty() && question.budget.lut.is_none();
        question.signer = sweep.signer || sweep.bds_k.is_some() || unlimited && !sweep.verify_only;
        question.link = self.transport;
        question.plain_cores = sweep.plain_cores;
        question.bds_k = sweep.bds_k;
        question.max_cores = sweep.max_cores;
        ensure!((1..=64).contains(&sweep.max_cores), "--max-cores takes 1 to 64");
        Ok(question)
    }
}
