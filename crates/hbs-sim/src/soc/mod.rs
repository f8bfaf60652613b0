//! `cargo xtask soc`: secure boot and benchmarks on a VexRiscv with the accelerator.

mod machine;
mod rungs;
mod sample;
mod transports;

use anyhow::{Context, Result, ensure};
use hbs_emu::{HardwareArgs, HashCore};
use hbs_soc_shared::layout::{HEADER_SIZE, SLOT};
use hbs_soc_shared::{Engine, Letter};
use machine::{Machine, Setup};
use sample::Sample;
use serde_json::json;

const IMAGE_BYTES: usize = 256 * 1024;
/// The size of the image that `--check` boots.
const CHECK_IMAGE_BYTES: usize = 8 * 1024;
/// The height of both of the firmware's sets.
const HEIGHT: u8 = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Only test that good images boot and altered ones do not, with the accelerator
    #[arg(long, group = "report")]
    check: bool,
    /// Measure key generation, signing and verification for each level of work that the accelerator can take over
    #[arg(long, group = "report")]
    rungs: bool,
    /// Measure what a call costs on each transport, and from which length the accelerator beats software
    #[arg(long, group = "report")]
    transports: bool,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    hardware: HardwareArgs,
}

/// A result as text and as JSON.
struct Report {
    text: String,
    json: serde_json::Value,
}

pub fn run(args: &Args) -> Result<()> {
    let hardware = args.hardware.resolve()?;
    let serves = hardware.lms && hardware.xmss && hardware.max_height >= HEIGHT.into();
    let serves = serves && hardware.hash == HashCore::Sha256 && hardware.dma;
    ensure!(
        serves,
        "the firmware needs both schemes, SHA-256 cores, DMA and a --max-height of 10 or more"
    );
    ensure!(
        !(args.rungs && hardware.verify_only),
        "--rungs needs hardware that signs; leave out --verify-only"
    );
    let machine = &Machine::new(hardware)?;
    let samples = &mut Sample::both()?;
    let Report { text, json } = match args {
        Args { check: true, .. } => check(machine, samples)?,
        Args { rungs: true, .. } => rungs::report(machine, samples)?,
        Args { transports: true, .. } => transports::report(machine, &samples[0])?,
        _ => summary(machine, samples)?,
    };
    println!("{}", if args.json { format!("{json:#}") } else { text });
    Ok(())
}

/// Boots `image`, and returns the cycles of its check, or `None` if it is refused.
fn boot(machine: &Machine, setup: Setup, sample: &Sample, image: &[u8]) -> Result<Option<u32>> {
    let outcome = machine.boot(setup, sample, image)?;
    if outcome.last_letter == Letter::Refused {
        return Ok(None);
    }
    let body = SLOT + HEADER_SIZE..SLOT + image.len() as u32;
    let started = matches!(outcome.last_letter, Letter::Application(at) if body.contains(&at));
    ensure!(started, "the application did not start");
    if setup.engine == Engine::Interrupt {
        let words = image.len() as u64 / 4;
        let used = outcome.dma_reads > words / 2 && outcome.interrupts > 0;
        ensure!(used, "the boot did not use DMA and the interrupt");
    }
    Ok(Some(outcome.cycles))
}

fn boot_good(machine: &Machine, setup: Setup, sample: &Sample, image: &[u8]) -> Result<u32> {
    boot(machine, setup, sample, image)?
        .with_context(|| format!("a good {} image was refused", sample.name))
}

fn check(machine: &Machine, samples: &mut [Sample; 2]) -> Result<Report> {
    let mut text = String::new();
    for sample in samples {
        let image = sample.image(&machine.program("app")?, CHECK_IMAGE_BYTES)?;
        let cycles = boot_good(machine, Setup::ACCELERATOR, sample, &image)?;
        text += &format!("{}: a good image boots in {cycles} cycles\n", sample.name);
        let in_signature = image.len() - sample.typical.signature.len() / 2;
        for (part, at) in [("body", CHECK_IMAGE_BYTES / 2), ("signature", in_signature)] {
            let mut altered = image.clone();
            altered[at] ^= 0x10;
            let refused = boot(machine, Setup::ACCELERATOR, sample, &altered)?.is_none();
            ensure!(refused, "an {} image with an altered {part} booted", sample.name);
        }
    }
    text += "an altered body or signature is refused";
    Ok(Report { text, json: json!({ "passed": true }) })
}

fn summary(machine: &Machine, samples: &mut [Sample; 2]) -> Result<Report> {
    let [lms, xmss] = samples;
    let software = machine.best_software(lms)?;
    let image = lms.image(&machine.program("app")?, IMAGE_BYTES)?;
    let accelerated = boot_good(machine, Setup::ACCELERATOR, lms, &image)?;
    let soft_boot = boot_good(machine, software, lms, &image)?;

    let mut text = format!("{:28}{:>12}{:>13}", "cycles", "software", "accelerated");
    text += &format!("\n{:28}{soft_boot:>12}{accelerated:>13}", "LMS check of 256 KiB");
    let mut json = json!({ "boot_cycles": { "software": soft_boot, "accelerated": accelerated } });
    for sample in [lms, xmss] {
        let typical = machine.verify(Setup::ACCELERATOR, sample, &sample.typical)?;
        let slowest = machine.verify(Setup::ACCELERATOR, sample, &sample.slowest)?;
        let soft = machine.verify(software, sample, &sample.typical)?;
        text += &format!("\n{:28}{soft:>12}{typical:>13}", format!("{} verification", sample.name));
        text += &format!("\n{:28}{:>12}{slowest:>13}", "  the longest of 50", "");
        let scheme = sample.name.to_lowercase();
        json["verify_cycles"][&scheme] = typical.into();
        json["longest_verify_cycles"][&scheme] = slowest.into();
        json["software_verify_cycles"][&scheme] = soft.into();
    }
    Ok(Report { text, json })
}
