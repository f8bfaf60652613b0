//! What a large key costs at the command line.

use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::scratch::Scratch;
use crate::shell::{Run, system_tool};

const MAX_MIB: f64 = 64.0;
const MAX_SIGN_MS: f64 = 50.0;
const SIGNATURES: usize = 21;

/// Makes a key, signs with it from cold processes, and fails if a target is missed.
pub fn measure(params: &str) -> Result<()> {
    let time = system_tool("time", "time")?;
    let scratch = Scratch::new("large-key", "release")?;
    // Seconds, and the most resident memory in MiB.
    let measured = |words: &str| -> Result<(f64, f64)> {
        let mut command = scratch.command(time.get_program(), "-f %M -o memory");
        command.arg(&scratch.program).args(words.split(' '));
        let started = Instant::now();
        command.read()?;
        let seconds = started.elapsed().as_secs_f64();
        let kib: f64 = fs::read_to_string(scratch.folder.join("memory"))?.trim().parse()?;
        Ok((seconds, kib / 1024.0))
    };

    let (seconds, mut most_mib) = measured(&format!("keygen --params {params} --out k"))?;
    let cache_kib = fs::metadata(scratch.folder.join("k.key.cache"))?.len() >> 10;
    println!("keygen: {seconds:.1} s, {most_mib:.1} MiB resident, a cache of {cache_kib} KiB");

    let mut slowest_median = 0f64;
    // A skip of 512 leaves the cached subtree at any height, with the default cache.
    for (case, skip) in [("within the cached subtree", 0), ("into another subtree", 512)] {
        let (mut times, mut mib) = (Vec::new(), 0f64);
        for _ in 0..SIGNATURES {
            scratch.hbs(&format!("key advance --key k.key --count {skip}")).read()?;
            let (seconds, resident) = measured("sign --key k.key message")?;
            scratch.hbs("verify --pub k.pub message").read()?;
            times.push(seconds * 1e3);
            mib = mib.max(resident);
        }
        times.sort_by(f64::total_cmp);
        let (median, worst) = (times[SIGNATURES / 2], times[SIGNATURES - 1]);
        println!("sign, {case}: median {median:.1} ms, worst {worst:.1} ms, {mib:.1} MiB resident");
        (slowest_median, most_mib) = (slowest_median.max(median), most_mib.max(mib));
    }
    ensure!(most_mib < MAX_MIB, "the target is under {MAX_MIB} MiB");
    ensure!(slowest_median < MAX_SIGN_MS, "the target is a median under {MAX_SIGN_MS} ms");
    Ok(())
}
