//! Holds the Cortex-M4 estimates of `hbs size` against the measured counts.

use std::convert::Infallible;

use anyhow::{Context, Result, anyhow, ensure};
use hbs_core::engine::{Tree, Tweak, ladder};
use hbs_core::{HashEngine, HashFn, Policy, SoftEngine, TreeParams, VerifyingKey};
use hbs_sizing::{CORTEX_M4_IMAGE_BLOCK, cortex_m4_verification};

use super::Row;
use super::cases::Case;

const PERCENT: f64 = 3.0;
/// The rate for an image is the measured one, and not an estimate from a like case.
const IMAGE_PERCENT: f64 = 0.5;
const RATES: &str = "crates/hbs-sizing/src/software.rs";

/// Counts the chain steps that a signature leaves to its verifier.
struct Steps(SoftEngine, u64);

impl HashEngine for Steps {
    type Error = Infallible;
    type Stream = <SoftEngine as HashEngine>::Stream;

    fn serves(&self, params: TreeParams) -> bool {
        self.0.serves(params)
    }

    fn begin(&mut self, hash: HashFn) -> Result<Self::Stream, Infallible> {
        self.0.begin(hash)
    }

    fn update(&mut self, stream: &mut Self::Stream, bytes: &[u8]) -> Result<(), Infallible> {
        self.0.update(stream, bytes)
    }

    fn finish(&mut self, stream: &mut Self::Stream, out: &mut [u8]) -> Result<(), Infallible> {
        self.0.finish(stream, out)
    }

    fn tweak<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        tweak: Tweak,
        data: &mut [u8],
    ) -> Result<(), Infallible> {
        self.1 += u64::from(matches!(tweak, Tweak::Step { .. }));
        ladder::tweak(self, tree, tweak, data)
    }
}

fn estimate(case: &Case) -> Result<u64> {
    let params = case.params()?;
    let mut steps = Steps(SoftEngine::new(), 0);
    let [key, message, signature] =
        [&case.public_key, &case.message, &case.signature].map(hex::decode);
    (<VerifyingKey>::new(params.scheme(), &key?)?.verify(&mut steps, &message?, &signature?[..]))
        .map_err(|error| anyhow!("{}: {error}", case.id))?;
    cortex_m4_verification(params.tree(0), steps.1).context("only SHA-256 has a rate")
}

/// Fails if the speed build's count for one of `cases` has drifted from its estimate.
pub(super) fn check(cases: &[Case], rows: &[Row]) -> Result<()> {
    let mut drifted = Vec::new();
    for case in cases.iter().filter(|case| case.uses(HashFn::Sha256)) {
        let row = rows.iter().find(|row| row.id == case.id && row.build == "speed");
        let measured = row.context("a case was not measured")?.cost.instructions;
        let factor = measured as f64 / estimate(case)? as f64;
        if 100.0 * (factor - 1.0).abs() > PERCENT {
            drifted.push(format!("that of {} by {factor:.3}", case.id));
        }
    }
    ensure!(drifted.is_empty(), "the rates in {RATES} are stale; multiply {}", drifted.join(", "));
    Ok(())
}

/// Fails if the speed build's hashing of an image has drifted from its rate.
pub(super) fn check_image(instructions_per_byte: f64) -> Result<()> {
    let block = 64.0 * instructions_per_byte;
    let percent = 100.0 * (block / CORTEX_M4_IMAGE_BLOCK as f64 - 1.0).abs();
    ensure!(percent <= IMAGE_PERCENT, "the image's rate in {RATES} is stale; make it {block:.0}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::{Cost, Cpu, cases, own_cases};
    use super::*;

    #[test]
    fn a_drift_of_the_images_rate_is_noticed() {
        let per_byte = CORTEX_M4_IMAGE_BLOCK as f64 / 64.0;
        assert!(check_image(per_byte).is_ok() && check_image(1.01 * per_byte).is_err());
    }

    #[test]
    fn each_cases_steps_are_counted_and_a_drift_is_noticed() {
        for (case, steps) in
            cases::load(&own_cases()).unwrap().into_iter().zip([510, 4335, 390, 510])
        {
            let instructions = estimate(&case).unwrap();
            let tree = case.params().unwrap().tree(0);
            assert_eq!(Some(instructions), cortex_m4_verification(tree, steps));
            let passes = |instructions| {
                let cost = Cost { instructions, ..Cost::default() };
                let row = Row {
                    id: case.id.clone(),
                    cpu: Cpu::M4,
                    build: "speed",
                    cost,
                    peers: Vec::new(),
                };
                check(std::slice::from_ref(&case), &[row]).is_ok()
            };
            assert!(passes(instructions) && !passes(instructions * 104 / 100));
        }
    }
}
