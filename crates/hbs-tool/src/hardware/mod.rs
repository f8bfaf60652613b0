//! The hardware commands.

mod link;
mod selftest;

use anyhow::Result;
use hbs_emu::MeasureArgs;
use hbs_emu::measure::{Progress, measure};
pub use link::{Accelerator, LinkArgs};

use crate::output::{self, Output};

/// Taller trees take the emulator minutes.
const SLOW_HEIGHT: u8 = 15;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Count an accelerator's cycles for key generation, signing and verification
    Emu(MeasureArgs),
    /// Check an accelerator against software
    Selftest(selftest::Args),
}

impl Command {
    pub fn run(self, out: &Output) -> Result<()> {
        match self {
            Self::Emu(args) => emu(&args, out),
            Self::Selftest(args) => args.run(out),
        }
    }
}

fn emu(args: &MeasureArgs, out: &Output) -> Result<()> {
    let (device, params) = (args.hardware.resolve()?.device()?, &args.params);
    let height = (0..params.levels()).map(|level| params.tree(level).height()).max();
    let mut bar = None;
    let report =
        measure(device, params, args.options(), &mut |Progress { done, total, .. }| {
            if let Some(height @ SLOW_HEIGHT..) = height.filter(|_| done == 0) {
                output::note(format_args!(
                    "building a tree of 2^{height} leaves first; the time doubles with each level"
                ));
            }
            bar.get_or_insert_with(|| output::progress(true, total, "signatures"))
                .set_position(done);
        })?;
    drop(bar);
    out.result(&report, serde_json::to_value(&report)?)
}
