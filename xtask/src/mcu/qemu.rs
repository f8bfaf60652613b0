//! Builds the programs in `benches/mcu`, and runs them on QEMU's Cortex-M4.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::cases::{self, Case};
use crate::shell::{self, Run};

const TARGET: &str = "thumbv7em-none-eabihf";

/// What one operation took, over an empty program.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Cost {
    pub instructions: u64,
    pub flash: u64,
    pub stack: u64,
}

/// Cargo, in the firmware's own workspace.
pub fn cargo() -> Result<Command> {
    shell::rust_target(TARGET)?;
    let mut cargo = shell::cargo();
    cargo
        .current_dir(shell::root().join("benches/mcu"))
        .env("CARGO_TARGET_DIR", shell::target_dir("mcu")?);
    Ok(cargo)
}

/// The nanoseconds that QEMU charges for an instruction, as a power of two. The timer has 32 bits,
/// and ticks each 40 ns.
#[derive(Clone, Copy)]
pub enum Clock {
    /// Counts up to 1.3 billion instructions.
    Exact = 7,
    /// Counts up to 170 billion, to the nearest 40.
    Coarse = 0,
}

/// Variables for a program's build.
type Env<'a> = &'a [(&'a str, String)];

/// One Cargo profile of the firmware, with the cost of its empty program.
pub struct Bench {
    pub build: &'static str,
    feature: Option<&'static str>,
    empty: Cost,
}

impl Bench {
    pub fn new(build: &'static str, feature: Option<&'static str>) -> Result<Self> {
        let mut bench = Self { build, feature, empty: Cost::default() };
        let refused = [Case::ecdsa().altered()?];
        bench.empty = bench.run("empty", &[], &refused)?[0];
        let counted = bench.run("known-loop", &[], &refused)?[0].instructions;
        ensure!(
            counted.abs_diff(200_000) < 10,
            "a loop of 200,000 instructions counts as {counted}"
        );
        Ok(bench)
    }

    /// The cost of `case` in `program`, which must accept it and reject an altered copy.
    pub fn measure(&self, program: &str, case: &Case) -> Result<Cost> {
        ensure!(case.valid, "{} is not a valid signature, so it cannot be measured", case.id);
        let mut env = vec![("HBS_SCHEME", case.scheme.clone())];
        if program != "p256" {
            env.push(("HBS_SET", case.params()?.to_string()));
        }
        Ok(self.run(program, &env, &[case.clone(), case.altered()?])?[0])
    }

    /// Checks a verifier's verdict on each case, and returns their costs.
    pub fn run(&self, program: &str, env: Env, cases: &[Case]) -> Result<Vec<Cost>> {
        ensure!(!cases.is_empty(), "there are no cases");
        let output = self.boot(program, env, Clock::Exact, cases)?;
        ensure!(output.lines().count() == cases.len(), "{program} printed: {output}");
        let costs =
            output.lines().zip(cases).map(|(line, case)| self.cost(line, Clock::Exact, case));
        costs.collect::<Result<_>>().with_context(|| format!("running {program}"))
    }

    /// Builds and runs a program, and returns what it printed.
    pub fn boot(&self, program: &str, env: Env, clock: Clock, cases: &[Case]) -> Result<String> {
        cargo()?
            .args(["build", "--quiet", "--profile", self.build, "--bin", program])
            .args(self.feature.map(|feature| format!("--features={feature}")))
            .envs(env.iter().cloned())
            .read()?;

        let dir = shell::target_dir("mcu")?;
        fs::write(dir.join("cases.bin"), cases::encode(cases)?)?;
        shell::system_tool("qemu-system-arm", "qemu-system-arm")?
            .current_dir(&dir)
            .args(["-M", "mps2-an386", "-display", "none", "-icount"])
            .arg(format!("shift={},align=off,sleep=off", clock as u8))
            .args(["-chardev", "stdio,id=out", "-semihosting-config", "enable=on,chardev=out"])
            .args(["-device", "loader,file=cases.bin,addr=0x20100000,force-raw=on", "-kernel"])
            .arg(format!("{TARGET}/{}/{program}", self.build))
            .read()
    }

    /// Reads the line that a program printed for `case`, and checks its verdict.
    pub fn cost(&self, line: &str, clock: Clock, case: &Case) -> Result<Cost> {
        let numbers = line.split_whitespace().map(|word| u64::from_str_radix(word, 16));
        let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
        let [verdict, ticks, stack, flash] = numbers[..].try_into()?;
        ensure!((verdict == 1) == case.valid, "the verdict on {} is wrong", case.id);
        let each = 1 << clock as u8;
        Ok(Cost {
            instructions: ((ticks * 40 + each / 2) / each).saturating_sub(self.empty.instructions),
            flash: flash.saturating_sub(self.empty.flash),
            stack,
        })
    }
}
