//! What a large file costs at the command line.

use std::fs::{self, File};
use std::io::Write;

use anyhow::{Result, ensure};

use super::scratch::{Cost, Scratch};
use crate::shell::Run;

const MEGABYTES: [usize; 3] = [100, 300, 1000];
const RUNS: usize = 3;
/// How much more time a byte of the largest file may take than one of the smallest.
const MAX_SLOWDOWN: f64 = 1.5;
const MAX_GROWTH_MIB: f64 = 1.0;

/// Signs and verifies growing files, and fails unless time is linear and memory flat.
pub fn measure() -> Result<()> {
    let scratch = Scratch::new("large-file", "release")?;
    let path = scratch.folder.join("large");
    let megabyte: Vec<u8> = (0..=250).cycle().take(1_000_000).collect();
    for (key, params) in [("lms", "10/4"), ("xmss", "XMSS-SHA2_10_256")] {
        scratch.hbs(&format!("keygen --params {params} --out {key}")).read()?;
    }
    let commands = [
        "sign --key lms.key large",
        "verify --pub lms.pub large",
        "sign --key xmss.key large",
        "verify --pub xmss.pub large",
    ];

    let (mut file, mut written) = (File::create(&path)?, 0);
    let mut costs = commands.map(|_| Vec::new());
    for size in MEGABYTES {
        (written..size).try_for_each(|_| file.write_all(&megabyte))?;
        written = size;
        for (command, costs) in commands.iter().zip(&mut costs) {
            let mut runs =
                (0..RUNS).map(|_| scratch.measure(command)).collect::<Result<Vec<_>>>()?;
            runs.sort_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds));
            let median @ Cost { cpu_seconds, mib, .. } = runs[RUNS / 2];
            println!("{size:4} MB, {command:27}: {cpu_seconds:.2} s of CPU, {mib:.1} MiB resident");
            costs.push((size as f64, median));
        }
    }
    fs::remove_file(path)?;

    for (command, costs) in commands.iter().zip(&costs) {
        let ((small, first), (large, last)) = (costs[0], costs[costs.len() - 1]);
        let slowdown = (last.cpu_seconds / large) / (first.cpu_seconds / small);
        ensure!(slowdown <= MAX_SLOWDOWN, "{command}: a byte takes {slowdown:.2} times as long");
        ensure!(last.mib - first.mib <= MAX_GROWTH_MIB, "{command}: memory grows with the file");
    }
    Ok(())
}
