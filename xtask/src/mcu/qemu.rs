//! Builds the programs in `benches/mcu`, and runs them in QEMU.

use std::process::Command;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::cases::{self, Case};
use super::cpu::Cpu;
use crate::shell::{self, Run};

/// The programs that need a Cargo feature, and that feature.
const FEATURES: [(&str, &str); 5] = [
    ("hbs-lms", "hbs-lms"),
    ("p256", "p256"),
    ("purecrypto", "purecrypto"),
    ("research-signer", "research"),
    ("research-verifier", "research"),
];

/// What one operation took, over an empty program.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Cost {
    pub instructions: u64,
    pub flash: u64,
    pub stack: u64,
}

/// Three columns of a table.
impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:13}{:8}{:8}", self.instructions, self.flash, self.stack)
    }
}

/// Cargo, in the firmware's own workspace.
pub fn cargo(cpu: Cpu) -> Result<Command> {
    shell::rust_target(cpu.target())?;
    let mut cargo = shell::cargo();
    cargo
        .current_dir(shell::root().join("benches/mcu"))
        .env("CARGO_BUILD_TARGET", cpu.target())
        .env("CARGO_TARGET_DIR", shell::target_dir("mcu")?);
    Ok(cargo)
}

/// How long a run the firmware's 32-bit timer must cover.
#[derive(Clone, Copy)]
pub enum Clock {
    /// Counts up to 1.3 billion instructions.
    Exact,
    /// On a Cortex-M, counts up to 170 billion, to the nearest 40.
    Coarse,
}

/// Variables for a program's build.
type Env<'a> = &'a [(&'a str, String)];

/// One Cargo profile of the firmware on one CPU, with the cost of its empty program.
pub struct Bench {
    cpu: Cpu,
    build: &'static str,
    empty: Cost,
}

impl Bench {
    pub fn new(cpu: Cpu, build: &'static str) -> Result<Self> {
        let mut bench = Self { cpu, build, empty: Cost::default() };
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
        let env = if program == "p256" { Vec::new() } else { case.build_variables()? };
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
        self.compile(program, env)?;
        let dir = shell::target_dir("mcu")?;
        fs::write(dir.join("cases.bin"), cases::encode(cases)?)?;
        self.cpu
            .qemu()?
            .current_dir(&dir)
            .args(["-display", "none", "-icount"])
            .arg(format!("shift={},align=off,sleep=off", self.shift(clock)))
            .args(["-chardev", "stdio,id=out", "-semihosting-config", "enable=on,chardev=out"])
            .arg("-kernel")
            .arg(format!("{}/{}/{program}", self.cpu.target(), self.build))
            .read()
    }

    fn compile(&self, program: &str, env: Env) -> Result<()> {
        let mut cargo = cargo(self.cpu)?;
        cargo.args(["build", "--quiet", "--profile", self.build, "--bin", program]);
        if let Some((_, feature)) = FEATURES.iter().find(|(name, _)| *name == program) {
            cargo.args(["--features", feature]);
        }
        let mut flags = Vec::from_iter(self.cpu.extensions_flag());
        // A peer that is built for size gets the `sha2` crate's looped compression.
        if self.build == "size" && program == "hbs-lms" {
            cargo.args(["--features", "compact-sha2"]);
        }
        if self.build == "size" && program == "p256" {
            flags.push(r#"--cfg=sha2_backend_soft="compact""#);
        }
        cargo.env("RUSTFLAGS", flags.join(" ")).envs(env.iter().cloned()).read().map(drop)
    }

    /// QEMU charges 2 to this power nanoseconds for each instruction.
    fn shift(&self, clock: Clock) -> u32 {
        match clock {
            Clock::Exact if self.cpu.is_arm() => 7,
            Clock::Exact | Clock::Coarse => 0,
        }
    }

    /// Reads the line that a program printed for `case`, and checks its verdict.
    pub fn cost(&self, line: &str, clock: Clock, case: &Case) -> Result<Cost> {
        let numbers = line.split_whitespace().map(|word| u64::from_str_radix(word, 16));
        let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
        let [verdict, ticks, stack, flash] = numbers[..].try_into()?;
        ensure!((verdict == 1) == case.valid, "the verdict on {} is wrong", case.id);
        let each = 1 << self.shift(clock);
        let instructions = (ticks * self.cpu.tick() + each / 2) / each;
        Ok(Cost {
            instructions: instructions.saturating_sub(self.empty.instructions),
            flash: flash.saturating_sub(self.empty.flash),
            stack,
        })
    }
}
