//! What a large file costs at the command line.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::thread;

use anyhow::{Context, Result, ensure};

use super::scratch::{Cost, Scratch};
use crate::shell::Run;

const MEGABYTES: [usize; 3] = [100, 300, 1000];
const BYTES_PER_MEGABYTE: usize = 1_000_000;
const RUNS: usize = 5;
/// How much more time a byte of the largest file may take than one of the smallest.
const MAX_SLOWDOWN: f64 = 1.5;
const MAX_GROWTH_MIB: f64 = 1.0;
/// How much longer signing the largest file may take than verifying it, with two cores or more.
const MAX_SIGN_TO_VERIFY: f64 = 1.25;

/// Signs and verifies growing files. Fails unless time is linear, memory is flat, and signing keeps
/// up with verifying.
pub fn measure() -> Result<()> {
    let scratch = Scratch::new("large-file", "release")?;
    let measured = [("lms", "10/4"), ("xmss", "XMSS-SHA2_10_256")]
        .map(|(key, params)| measure_key(&scratch, key, params).context(params));
    let envelopes = measure_envelopes(&scratch);
    fs::remove_file(scratch.folder.join("large"))?;
    measured.into_iter().chain([envelopes]).collect()
}

fn measure_key(scratch: &Scratch, key: &str, params: &str) -> Result<()> {
    scratch.hbs(&format!("keygen --params {params} --out {key}")).read()?;
    let commands = [format!("sign --key {key}.key large"), format!("verify --pub {key}.pub large")];
    let [sign, verify] = measure_growth(scratch, &commands)?;
    let ratio = sign.seconds / verify.seconds;
    let cores = thread::available_parallelism()?.get();
    println!("{params} on {cores} cores: signing takes {ratio:.2} times as long as verifying");
    ensure!(cores == 1 || ratio <= MAX_SIGN_TO_VERIFY, "the target is {MAX_SIGN_TO_VERIFY}");
    Ok(())
}

/// Signs with the key that `measure_key` has made for LMS.
fn measure_envelopes(scratch: &Scratch) -> Result<()> {
    for command in [
        "keygen --params 5/4 --out root",
        "cert root --key root.key --subject CN=root --days 2 --out root.crt",
        "cert issue --key root.key --issuer root.crt --pub lms.pub --subject CN=lms --days 1 --out lms.crt",
    ] {
        scratch.hbs(command).read()?;
    }
    for commands in [
        ["sign --key lms.key --format cms --cert lms.crt large", "verify --root root.crt large"],
        ["sign --key lms.key --format cose large", "verify --pub lms.pub large.cose"],
    ] {
        measure_growth(scratch, &commands.map(String::from))?;
    }
    Ok(())
}

/// Runs a command that signs and one that verifies on each size, and returns their last costs.
fn measure_growth(scratch: &Scratch, commands: &[String; 2]) -> Result<[Cost; 2]> {
    let mut costs = Vec::new();
    for size in MEGABYTES {
        write_file(&scratch.folder.join("large"), size)?;
        let medians = median_costs(scratch, commands)?;
        for (command, Cost { seconds, cpu_seconds, mib }) in commands.iter().zip(medians) {
            println!(
                "{size:4} MB, {command:27}: {seconds:.2} s, {cpu_seconds:.2} s of CPU, \
                 {mib:.1} MiB resident"
            );
        }
        costs.push(medians);
    }

    let largest = costs[costs.len() - 1];
    let growth = MEGABYTES[MEGABYTES.len() - 1] as f64 / MEGABYTES[0] as f64;
    for ((command, first), last) in commands.iter().zip(costs[0]).zip(largest) {
        let slowdown = last.cpu_seconds / first.cpu_seconds / growth;
        ensure!(slowdown <= MAX_SLOWDOWN, "{command}: a byte takes {slowdown:.2} times as long");
        ensure!(last.mib - first.mib <= MAX_GROWTH_MIB, "{command}: memory grows with the file");
    }
    Ok(largest)
}

/// Waits until the file is on the disk, so that writing it back does not slow a measured run.
fn write_file(path: &Path, megabytes: usize) -> Result<()> {
    let megabyte: Vec<u8> = (0..=u8::MAX).cycle().take(BYTES_PER_MEGABYTE).collect();
    let mut file = File::create(path)?;
    (0..megabytes).try_for_each(|_| file.write_all(&megabyte))?;
    Ok(file.sync_all()?)
}

/// Each command's run of median time. The commands take turns, since a machine's speed drifts.
fn median_costs(scratch: &Scratch, commands: &[String; 2]) -> Result<[Cost; 2]> {
    let mut runs = [Vec::new(), Vec::new()];
    for _ in 0..RUNS {
        for (command, runs) in commands.iter().zip(&mut runs) {
            runs.push(scratch.measure(command)?);
        }
    }
    Ok(runs.map(|mut runs| {
        runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        runs[RUNS / 2]
    }))
}
