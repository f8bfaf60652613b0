//! `cargo xtask fuzz`: libFuzzer on the targets in `fuzz/`, with the stable compiler.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell::{Run, cargo, root, target_dir};

/// What cargo-fuzz passes, less the sanitizers, which need a nightly compiler.
const COVERAGE: &str = "--cfg fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(clap::Args)]
pub struct Args {
    /// Names of files in fuzz/fuzz_targets; all of them when none is named.
    targets: Vec<String>,
    /// How long each target runs.
    #[arg(long, default_value_t = 600)]
    seconds: u32,
}

fn fuzz_cargo(subcommand: &str) -> Result<Command> {
    let mut command = cargo();
    command.arg(subcommand).current_dir(root().join("fuzz"));
    command.env("CARGO_TARGET_DIR", target_dir("fuzz")?);
    Ok(command)
}

fn all_targets() -> Result<Vec<String>> {
    let mut names = Vec::new();
    for file in fs::read_dir(root().join("fuzz/fuzz_targets"))? {
        names.extend(file?.path().file_stem().map(|name| name.to_string_lossy().into_owned()));
    }
    names.sort();
    Ok(names)
}

pub fn run(args: Args) -> Result<()> {
    let targets = if args.targets.is_empty() { all_targets()? } else { args.targets };
    // With a target named, the flags do not reach build scripts.
    let host = Command::new("rustc").args(["--print", "host-tuple"]).read()?.trim().to_owned();
    fuzz_cargo("build")?
        .args(["--release", "--target", &host])
        .args(targets.iter().map(|target| format!("--bin={target}")))
        .env("RUSTFLAGS", COVERAGE)
        .run()?;
    let programs = target_dir("fuzz")?.join(host).join("release");
    let mut failed = Vec::new();
    for target in &targets {
        if !fuzz(&programs.join(target), target, args.seconds)? {
            failed.push(target);
        }
    }
    ensure!(failed.is_empty(), "{failed:?} failed; see target/fuzz/runs for each log and input");
    Ok(())
}

/// Runs one target, prints libFuzzer's last word on it, and returns whether it held.
fn fuzz(program: &Path, target: &str, seconds: u32) -> Result<bool> {
    let corpus = target_dir(&format!("fuzz/runs/{target}/corpus"))?;
    let folder = corpus.parent().context("the corpus has a folder")?;
    let log = folder.join("log");
    let mut command = Command::new(program);
    command.current_dir(folder).arg(&corpus).env("HBS_FUZZ_CORPUS", &corpus);
    command.arg(format!("-max_total_time={seconds}"));
    command.args(["-max_len=16384", "-timeout=60", "-rss_limit_mb=1024"]);
    // Key files are synced, which is slow on a disk.
    if Path::new("/dev/shm").is_dir() {
        command.env("TMPDIR", "/dev/shm");
    }
    let held = command.stderr(fs::File::create(&log)?).status()?.success();
    let log = String::from_utf8_lossy(&fs::read(log)?).into_owned();
    let verdict = log.lines().rfind(|line| line.contains(if held { "DONE" } else { "SUMMARY" }));
    println!("{target}: {}", verdict.unwrap_or("it ended without a summary"));
    Ok(held)
}

/// This area's part of `cargo xtask test`: the targets still compile.
pub fn check() -> Result<()> {
    fuzz_cargo("fmt")?.arg("--check").run()?;
    fuzz_cargo("clippy")?.args(["--no-default-features", "--", "-D", "warnings"]).run()
}
