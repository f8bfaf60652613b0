//! The whole product in one program: makes an LMS and an XMSS key, signs a file with each, verifies
//! it through the driver on the emulated accelerator, and shows that an altered copy is rejected.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use hbs_core::Params;
use hbs_emu::{Emulator, Hardware};
use hbs_hal::Accelerator;
use hbs_keys::{Custody, NewKey};
use hbs_simd::SimdEngine;

const SETS: [&str; 2] = ["LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4", "XMSS-SHA2_10_256"];
const HARDWARE: &str = "8x7";

fn main() -> Result<()> {
    let path = std::env::args_os().nth(1).context("name a file to sign, such as README.md")?;
    for set in SETS {
        demonstrate(set.parse()?, &PathBuf::from(&path))?;
    }
    Ok(())
}

fn demonstrate(params: Params, path: &Path) -> Result<()> {
    let open = || File::open(path).with_context(|| format!("reading {}", path.display()));
    let length = open()?.metadata()?.len();
    println!("{params}");

    // A real key and its witness live in folders that last; these go when the demonstration ends.
    let keys = tempfile::tempdir()?;
    let witnesses = tempfile::tempdir()?;
    let custody = Custody::new(witnesses.path());
    let key = keys.path().join("demo.key");
    let engine = SimdEngine::new();
    let kernel = engine.kernel();
    let threads = engine.threads();
    let start = Instant::now();
    let public = custody.generate(params, &NewKey::at(&key), engine)?.public;
    println!("  made a key in {:.0?} ({kernel}, {threads} threads)", start.elapsed());

    let mut signer = custody.open(&key)?.signer(SimdEngine::new(), None)?;
    let signature = signer.sign(open()?)?;
    signer.close();
    println!(
        "  signed {} ({length} bytes) in {} bytes; {} signatures remain",
        path.display(),
        signature.len(),
        custody.inspect(&key)?.remaining()
    );

    let emulator = Emulator::new(HARDWARE.parse::<Hardware>()?.device()?);
    let mut accelerator = Accelerator::new(emulator)?;
    let start = accelerator.transport().cycle();
    hbs_keys::verify(&mut accelerator, &public, open()?, &signature)?;
    let cycles = accelerator.transport().cycle() - start;
    println!("  verified it on the emulated {HARDWARE} accelerator in {cycles} cycles");

    let mut rest = open()?;
    let mut first = [0];
    let _ = rest.read(&mut first)?;
    let altered = [first[0] ^ 1];
    match hbs_keys::verify(&mut accelerator, &public, altered.chain(rest), &signature) {
        Err(hbs_keys::Error::Rejected(_)) => println!("  rejected a copy with one bit altered"),
        Err(error) => return Err(error.into()),
        Ok(()) => bail!("the altered copy was accepted"),
    }
    Ok(())
}
