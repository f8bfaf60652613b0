//! What a large key costs at the command line.

use std::fs;

use anyhow::{Result, ensure};

use super::scratch::{Cost, Scratch};
use crate::shell::Run;

const MAX_MIB: f64 = 64.0;
const MAX_SIGN_MS: f64 = 50.0;
const SIGNATURES: usize = 21;
/// A skip of this many indices leaves the cached subtree at any height, with the default cache.
const SKIP_TO_ANOTHER_SUBTREE: u64 = 512;
const KIB: u64 = 1024;
const MS_PER_SECOND: f64 = 1000.0;

/// Makes a key, signs with it from cold processes, and fails if a target is missed.
pub fn measure(params: &str) -> Result<()> {
    let scratch = Scratch::new("large-key", "release")?;
    let Cost { seconds, cpu_seconds, mib: mut most_mib } =
        scratch.measure(&format!("keygen --params {params} --out k"))?;
    let cache_kib = fs::metadata(scratch.folder.join("k.key.cache"))?.len() / KIB;
    println!(
        "keygen: {seconds:.1} s ({cpu_seconds:.1} s of CPU), {most_mib:.1} MiB resident, a cache of {cache_kib} KiB"
    );

    let mut slowest_median = 0f64;
    let cases =
        [("within the cached subtree", 0), ("into another subtree", SKIP_TO_ANOTHER_SUBTREE)];
    for (case, skip) in cases {
        let mut times = Vec::new();
        let mut mib = 0f64;
        for _ in 0..SIGNATURES {
            scratch.hbs(&format!("key advance --key k.key --count {skip}")).read()?;
            let Cost { seconds, mib: resident, .. } =
                scratch.measure("sign --key k.key message")?;
            scratch.hbs("verify --pub k.pub message").read()?;
            times.push(seconds * MS_PER_SECOND);
            mib = mib.max(resident);
        }
        times.sort_by(f64::total_cmp);
        let median = times[SIGNATURES / 2];
        let worst = times[SIGNATURES - 1];
        println!("sign, {case}: median {median:.1} ms, worst {worst:.1} ms, {mib:.1} MiB resident");
        slowest_median = slowest_median.max(median);
        most_mib = most_mib.max(mib);
    }
    ensure!(most_mib < MAX_MIB, "{most_mib:.1} MiB is not under the target of {MAX_MIB} MiB");
    ensure!(
        slowest_median < MAX_SIGN_MS,
        "a median of {slowest_median:.1} ms is not under the target of {MAX_SIGN_MS} ms"
    );
    Ok(())
}
