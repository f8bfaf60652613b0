//! What each level of work saves when the accelerator takes it over.

use anyhow::Result;
use hbs_core::engine::Rung;
use hbs_soc_shared::{Engine, Task};
use serde_json::json;

use super::machine::{Machine, Setup};
use super::sample::Sample;
use super::{HEIGHT, Report};

const MESSAGE_BYTES: usize = 32;
/// BDS with k = 2 computes (h - k) / 2 leaves for each signature, over a key's life.
const LEAVES_PER_SIGNATURE: u64 = 4;

pub fn report(machine: &Machine, samples: &[Sample; 2]) -> Result<Report> {
    // Commands of one hash are over before a sleep would pay.
    let polled = |rung| Setup { engine: Engine::Polled, rung };
    let sleeping = |rung| Setup { engine: Engine::Interrupt, rung };
    // With each setup, the height of the subtree that is simulated.
    let setups = [
        ("software", machine.best_software(&samples[0])?, 0),
        ("plain hash", polled(Rung::Hash), 0),
        ("tweaked hash", polled(Rung::Tweak), 0),
        ("chain", sleeping(Rung::Chains), 1),
        ("leaf", sleeping(Rung::Leaves), 2),
        ("whole", sleeping(Rung::Whole), 2),
    ];
    let mut text =
        format!("{:19}{:>16}{:>14}{:>12}", "cycles", "keygen, scaled", "sign, scaled", "verify");
    let mut rows = Vec::new();
    for sample in samples {
        for (rung, setup, height) in setups {
            eprintln!("{} with {rung}", sample.name);
            let subtree = u64::from(machine.work(setup, sample, Task::Subtree, height)?);
            let one_time =
                u64::from(machine.work(setup, sample, Task::OneTimeSignature, MESSAGE_BYTES)?);
            let keygen = subtree << (usize::from(HEIGHT) - height);
            let sign = one_time + ((LEAVES_PER_SIGNATURE * subtree) >> height);
            let verify = machine.verify(setup, sample, &sample.typical)?;
            text += &format!("\n{:5}{rung:14}{keygen:>16}{sign:>14}{verify:>12}", sample.name);
            rows.push(json!({
                "scheme": sample.name.to_lowercase(),
                "rung": rung,
                "simulated_leaves": 1 << height,
                "scaled_cycles": { "keygen": keygen, "sign": sign },
                "verify_cycles": verify,
            }));
        }
    }
    Ok(Report { text, json: rows.into() })
}
