//! Builds the programs in `benches/mcu`, and runs them on QEMU's Cortex-M4.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::cases::{self, Case};
use crate::shell::{self, Run};

const TARGET: &str = "thumbv7em-none-eabihf";

/// What one verification took, over an empty program.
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

/// One Cargo profile of the firmware, with the cost of its empty program.
pub struct Bench {
    pub build: &'static str,
    peers: bool,
    empty: Cost,
}

impl Bench {
    pub fn new(build: &'static str, peers: bool) -> Result<Self> {
        let mut bench = Self { build, peers, empty: Cost::default() };
        let refused = [Case::ecdsa().altered()?];
        bench.empty = bench.run("empty", None, &refused)?;
        let counted = bench.run("known-loop", None, &refused)?.instructions;
        ensure!(
            counted.abs_diff(200_000) < 10,
            "a loop of 200,000 instructions counts as {counted}"
        );
        Ok(bench)
    }

    /// The cost of `case` in `program`, which must accept it and reject an altered copy.
    pub fn measure(&self, program: &str, case: &Case) -> Result<Cost> {
        ensure!(case.valid, "{} is not a valid signature, so it cannot be measured", case.id);
        self.run(
            program,
            Some(case).filter(|_| program != "p256"),
            &[case.clone(), case.altered()?],
        )
    }

    /// Checks the verdict on each case, and returns the cost of the first.
    pub fn run(&self, program: &str, pinned_to: Option<&Case>, cases: &[Case]) -> Result<Cost> {
        let mut cargo = cargo()?;
        cargo.args(["build", "--quiet", "--profile", self.build, "--bin", program]);
        if self.peers {
            cargo.arg("--features=peers");
        }
        if let Some(case) = pinned_to {
            cargo.env("HBS_SET", case.params()?.to_string()).env("HBS_SCHEME", &case.scheme);
        }
        cargo.read()?;

        let dir = shell::target_dir("mcu")?;
        fs::write(dir.join("cases.bin"), cases::encode(cases)?)?;
        let output = shell::system_tool("qemu-system-arm", "qemu-system-arm")?
            .current_dir(&dir)
            .args([
                "-M",
                "mps2-an386",
                "-display",
                "none",
                "-icount",
                "shift=7,align=off,sleep=off",
            ])
            .args(["-chardev", "stdio,id=out", "-semihosting-config", "enable=on,chardev=out"])
            .args(["-device", "loader,file=cases.bin,addr=0x20100000,force-raw=on", "-kernel"])
            .arg(format!("{TARGET}/{}/{program}", self.build))
            .read()?;
        ensure!(output.lines().count() == cases.len(), "{program} printed: {output}");

        let mut first = None;
        for (line, case) in output.lines().zip(cases) {
            let numbers = line.split_whitespace().map(|word| u64::from_str_radix(word, 16));
            let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
            let [verdict, ticks, stack, flash] = numbers[..].try_into()?;
            ensure!(
                (verdict == 1) == case.valid,
                "{program} gave the wrong verdict on {}",
                case.id
            );
            // The timer ticks each 40 ns, and QEMU charges 128 ns an instruction.
            let instructions = ((ticks * 40 + 64) / 128).saturating_sub(self.empty.instructions);
            first.get_or_insert(Cost {
                instructions,
                flash: flash.saturating_sub(self.empty.flash),
                stack,
            });
        }
        first.context("there are no cases")
    }
}
