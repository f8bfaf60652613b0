//! `hbs emu`: an accelerator's cycles, from the emulator.

mod trace;

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hbs_emu::MeasureArgs;
use hbs_emu::bench::Model;
use hbs_emu::measure::{Progress, Report, measure};
use trace::{Traced, Waveform};

use crate::destination::{Destinations, Kind};
use crate::output::{self, Output};

/// Taller trees take the emulator minutes.
const SLOW_HEIGHT: u8 = 15;

const TRACE: Kind = Kind {
    name: "a trace",
    extensions: &["vcd"],
    // A Value Change Dump starts with a keyword.
    recognizes: |start| start.starts_with(b"$"),
};

#[derive(clap::Args)]
pub struct Args {
    /// Write the hash bus's activity as a VCD waveform, at 10 ns a cycle; it stops at 1 GiB
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    measure: MeasureArgs,
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let hardware = self.measure.hardware.resolve()?;
        let device = hardware.device()?;
        let report = match &self.trace {
            None => self.count(device)?,
            Some(name) => {
                let target = Destinations::sparing(self.measure.hardware.config())
                    .claim_for(name, &TRACE)?;
                let unwritten = || format!("cannot write {}", name.display());
                // It is created at the first command, so a refused set leaves an older trace alone.
                let create = || File::create(target.path()).map(BufWriter::new);
                let mut waveform = Waveform::new(hardware.cores, create, trace::MAX_BYTES);
                let report = self.count(Traced::new(device, &mut waveform))?;
                if let Some(cycle) = waveform.finish().with_context(unwritten)? {
                    output::warn(format_args!(
                        "the trace stops at 1 GiB, in cycle {cycle}; --no-signing makes a shorter one"
                    ));
                }
                report
            }
        };
        out.result(&report, serde_json::to_value(&report)?)
    }

    fn count(&self, model: impl Model) -> Result<Report> {
        let params = &self.measure.params;
        let height = (0..params.levels()).map(|level| params.tree(level).height()).max();
        let mut bar = None;
        let progress = &mut |Progress { done, total, .. }| {
            if let Some(height @ SLOW_HEIGHT..) = height.filter(|_| done == 0) {
                output::note(format_args!(
                    "building a tree of 2^{height} leaves first, which `hbs size` does without; \
                     the time doubles with each level"
                ));
            }
            bar.get_or_insert_with(|| output::progress(true, total, "signatures"))
                .set_position(done);
        };
        Ok(measure(model, params, self.measure.options(), progress)?)
    }
}
