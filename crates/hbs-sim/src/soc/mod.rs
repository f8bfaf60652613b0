//! `cargo xtask soc`: secure boot and benchmarks on a VexRiscv with the accelerator.

#[allow(dead_code, reason = "the firmware uses the rest")]
#[path = "../../../../rtl/soc/firmware/src/layout.rs"]
mod layout;
mod machine;
mod rungs;
mod sample;
mod transports;
#[path = "../../../../rtl/soc/firmware/src/work.rs"]
mod work;

use anyhow::{Result, ensure};
use hbs_emu::{HardwareArgs, HashCore};
use layout::{HEADER_SIZE, SLOT, engine, mail};
use machine::{Engine, Machine};
use sample::Sample;
use serde_json::json;

const IMAGE_BYTES: usize = 256 * 1024;

#[derive(clap::Args)]
pub struct Args {
    /// Only boot good images and refuse altered ones, with the accelerator
    #[arg(long, group = "report")]
    check: bool,
    /// Measure key generation, signing and verification with the engine capped at each rung
    #[arg(long, group = "report")]
    rungs: bool,
    /// Measure each transport's cost a call, and where the accelerator overtakes software
    #[arg(long, group = "report")]
    transports: bool,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    hardware: HardwareArgs,
}

/// A result as text and as JSON.
type Report = (String, serde_json::Value);

pub fn run(args: &Args) -> Result<()> {
    let hardware = args.hardware.resolve()?;
    let serves = hardware.lms && hardware.xmss && hardware.max_height >= 10;
    let serves = serves && hardware.hash == HashCore::Sha256;
    ensure!(serves, "the firmware needs both schemes on SHA-256 cores, at height 10");
    ensure!(!(args.rungs && hardware.verify_only), "--rungs needs hardware that signs");
    let (machine, samples) = (&Machine::new(hardware)?, &mut Sample::both()?);
    let (text, value) = match args {
        Args { check: true, .. } => check(machine, samples)?,
        Args { rungs: true, .. } => rungs::report(machine, samples)?,
        Args { transports: true, .. } => transports::report(machine, &samples[0])?,
        _ => summary(machine, samples)?,
    };
    println!("{}", if args.json { format!("{value:#}") } else { text });
    Ok(())
}

/// Boots `image`, and returns the cycles of its check, or `None` if it is refused.
fn boot(machine: &Machine, engine: Engine, sample: &Sample, image: &[u8]) -> Result<Option<u32>> {
    let outcome = machine.run("boot", engine, sample.job(0, 0), &sample.public, &[], image)?;
    if outcome.letter.0 == mail::REFUSED {
        return Ok(None);
    }
    let body = SLOT + HEADER_SIZE..SLOT + image.len() as u32;
    let (kind, address) = outcome.letter;
    ensure!(kind == mail::APPLICATION && body.contains(&address), "the application did not start");
    if engine.mode == engine::INTERRUPT {
        let used = outcome.dma_reads > image.len() as u64 / 8 && outcome.interrupts > 0;
        ensure!(used, "the boot did not use DMA and the interrupt");
    }
    Ok(Some(outcome.cycles))
}

fn boot_good(machine: &Machine, engine: Engine, sample: &Sample, image: &[u8]) -> Result<u32> {
    let cycles = boot(machine, engine, sample, image)?;
    cycles.ok_or_else(|| anyhow::anyhow!("a good {} image was refused", sample.name))
}

fn check(machine: &Machine, samples: &mut [Sample; 2]) -> Result<Report> {
    for sample in samples {
        let image = sample.image(&machine.program("app")?, 8 * 1024)?;
        boot_good(machine, Engine::ACCELERATOR, sample, &image)?;
        for (part, at) in [("body", 5000), ("signature", image.len() - 1000)] {
            let mut altered = image.clone();
            altered[at] ^= 0x10;
            let refused = boot(machine, Engine::ACCELERATOR, sample, &altered)?.is_none();
            ensure!(refused, "an {} image with an altered {part} booted", sample.name);
        }
    }
    let text = "LMS and XMSS: a good image boots; an altered body or signature is refused";
    Ok((text.into(), json!({ "passed": true })))
}

fn summary(machine: &Machine, samples: &mut [Sample; 2]) -> Result<Report> {
    let (software, app) = (machine.best_software(&samples[0])?, machine.program("app")?);
    let image = samples[0].image(&app, IMAGE_BYTES)?;
    let accelerated = boot_good(machine, Engine::ACCELERATOR, &samples[0], &image)?;
    let soft_boot = boot_good(machine, software, &samples[0], &image)?;

    let [lms, xmss] = &*samples;
    let both = |engine, slowest| -> Result<[u32; 2]> {
        Ok([machine.verify(engine, lms, slowest)?, machine.verify(engine, xmss, slowest)?])
    };
    let typical = both(Engine::ACCELERATOR, false)?;
    let (slowest, soft) = (both(Engine::ACCELERATOR, true)?, both(software, false)?);

    let mut text = format!("{:28}{:>12}{:>13}", "cycles", "software", "accelerated");
    text += &format!("\n{:28}{soft_boot:>12}{accelerated:>13}", "LMS check of 256 KiB");
    for (at, name) in [lms.name, xmss.name].into_iter().enumerate() {
        text +=
            &format!("\n{:28}{:>12}{:>13}", format!("{name} verification"), soft[at], typical[at]);
        text += &format!("\n{:28}{:>12}{:>13}", "  the longest of 50", "", slowest[at]);
    }
    let by_scheme = |[lms, xmss]: [u32; 2]| json!({ "lms": lms, "xmss": xmss });
    let value = json!({
        "boot_cycles": { "software": soft_boot, "accelerated": accelerated },
        "verify_cycles": by_scheme(typical),
        "longest_verify_cycles": by_scheme(slowest),
        "software_verify_cycles": by_scheme(soft),
    });
    Ok((text, value))
}
