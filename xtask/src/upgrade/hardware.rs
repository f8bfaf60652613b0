//! A driver and a bitstream need not be of one release: each driver's own suite, on the other's RTL.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::{RELEASE, trees};
use crate::hardware;
use crate::shell::{self, MESSAGES, Run};

/// The test program of `hbs-sim` that holds the driver's suite.
const SUITE: &str = "driver";
/// Its tests that run on the RTL have this in their names.
const ON_RTL: &str = "rtl_";
/// This compares the RTL with the emulator of its own release, and is no test of the driver.
const OF_THE_EMULATOR: &str = "spi::rtl_and_emulator_answer_alike_in_the_same_cycles";
/// Of the tests that the release did not have, those that need no new hardware.
const ALSO_ON_RELEASED_RTL: [&str; 2] = [
    "asynch::memory_mapped::rtl_suite_over_axi",
    "asynch::spi::rtl_takes_the_next_call_after_a_frame_is_cut",
];

/// `cargo xtask upgrade-hardware`.
pub fn check() -> Result<()> {
    let released = trees::unpack_whole(RELEASE, "upgrade/released")?;
    let released_suite = released_suite_on_todays_rtl()?;
    let mut tests = tests_on_rtl(&released_suite)?;
    run(&mut Command::new(released_suite), &tests)?;
    println!("the released driver: passes {} tests of its own on today's RTL", tests.len());

    let mut build = shell::select("test", "hbs-sim", "rtl");
    let todays_suite = suite(&mut build)?;
    tests.extend(ALSO_ON_RELEASED_RTL.map(String::from));
    let todays_tests = tests_on_rtl(&todays_suite)?;
    let gone: Vec<_> = tests.iter().filter(|name| !todays_tests.contains(name)).collect();
    ensure!(gone.is_empty(), "today's suite lacks the tests {gone:?}");
    run(Command::new(todays_suite).env("HBS_RTL", released.join("rtl")), &tests)?;
    println!("today's driver: passes {} tests of its own on the released RTL", tests.len());
    Ok(())
}

/// Builds the released suite in a copy of the release whose lists of RTL name today's files.
fn released_suite_on_todays_rtl() -> Result<PathBuf> {
    let tree = trees::unpack_whole(RELEASE, "upgrade/crossed")?;
    let rtl = tree.join("rtl");
    let sources: Vec<_> = hardware::sources()?.iter().map(|s| s.display().to_string()).collect();
    for (folder, list) in [("core", sources.join("\n")), ("bus", String::new())] {
        fs::write(rtl.join(folder).join("files.f"), list)?;
    }
    let mut cargo = trees::cargo(&tree);
    suite(cargo.args(["test", "--package=hbs-sim", "--features=rtl"]))
}

fn suite(cargo_test: &mut Command) -> Result<PathBuf> {
    shell::executable(cargo_test.args(["--test", SUITE, "--no-run", MESSAGES]), SUITE)
}

fn tests_on_rtl(suite: &Path) -> Result<Vec<String>> {
    let list = Command::new(suite).args(["--list", ON_RTL]).read()?;
    let names = list.lines().filter_map(|line| line.strip_suffix(": test"));
    let names: Vec<_> = names.filter(|&name| name != OF_THE_EMULATOR).map(String::from).collect();
    ensure!(!names.is_empty(), "{} has no test on the RTL", suite.display());
    Ok(names)
}

fn run(suite: &mut Command, tests: &[String]) -> Result<()> {
    suite.arg("--exact").args(tests).env("HBS_VERILATOR", hardware::verilator()?).run()
}
