//! The cost of a verification and of a whole boot on microcontrollers, beside our peers.

mod boot;
pub mod cases;
mod cpu;
mod qemu;
mod rates;
mod variants;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cases::Case;
use cpu::Cpu;
use hbs_core::HashFn;
use qemu::{Bench, Cost};
use serde::Serialize;

use crate::shell::{self, Missing, Run};

const BUILDS: [&str; 2] = ["speed", "size"];

#[derive(clap::Subcommand)]
pub enum Task {
    /// Measure verification in QEMU: instructions, flash and stack, beside the peers.
    Mcu(Args),
    /// Measure the research variants on QEMU's Cortex-M4: designs by hashes, as Campos et al. do.
    Variants(variants::Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// The CPUs to build for.
    #[arg(long, value_delimiter = ',', default_value = "m4")]
    cpu: Vec<Cpu>,
    /// Cases, one JSON object a line, in place of benches/mcu/cases.jsonl.
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
    /// Leave out hbs-lms, purecrypto, p256 and our unpinned build, which take minutes.
    #[arg(long)]
    no_peers: bool,
    /// Measure the boot of a 256 KiB image, in place of the cases.
    #[arg(long, conflicts_with = "vectors")]
    boot: bool,
    /// Print one JSON value.
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    id: String,
    cpu: Cpu,
    build: &'static str,
    #[serde(flatten)]
    cost: Cost,
    peers: Vec<Peer>,
}

#[derive(Clone, Serialize)]
struct Peer {
    name: &'static str,
    #[serde(flatten)]
    cost: Cost,
}

impl Task {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Mcu(args) => args.run(),
            Self::Variants(args) => args.run(),
        }
    }
}

impl Args {
    fn run(self) -> Result<()> {
        if self.boot {
            return output(&boot::measure(&self.cpu)?, self.json, boot::print);
        }
        let cases = cases::load(&self.vectors.unwrap_or_else(own_cases))?;
        let mut rows = Vec::new();
        for cpu in self.cpu {
            // The peers' programs are written for the Cortex-M4.
            rows.extend(measure(cpu, &cases, cpu == Cpu::M4 && !self.no_peers)?);
        }
        output(&rows, self.json, print)
    }
}

fn output<T: Serialize>(rows: &[T], json: bool, print: fn(&[T])) -> Result<()> {
    if json {
        println!("{}", serde_json::to_string_pretty(rows)?);
    } else {
        print(rows);
    }
    Ok(())
}

/// How a value is written on the command line.
fn value_name(value: impl clap::ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn own_cases() -> PathBuf {
    shell::root().join("benches/mcu/cases.jsonl")
}

/// The other programs that can verify `case`.
fn peers_of(case: &Case) -> Result<&'static [&'static str]> {
    let top = case.params()?.tree(0);
    Ok(match (top.hash(), case.scheme.as_str(), top.n()) {
        (HashFn::Sha256, "hss", 32) => &["unpinned", "hbs-lms", "purecrypto"],
        (HashFn::Sha256, "xmss", _) => &["unpinned", "purecrypto"],
        // Neither peer verifies the standard LMS sets with n = 24.
        (HashFn::Sha256, ..) => &["unpinned"],
        (HashFn::Shake256, ..) => &[],
        _ => bail!("{}: only SHA-256 and SHAKE256 sets are measured", case.id),
    })
}

fn measure(cpu: Cpu, cases: &[Case], with_peers: bool) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for build in BUILDS {
        let bench = Bench::new(cpu, build)?;
        let peer = |name, case: &Case| Ok(Peer { name, cost: bench.measure(name, case)? });
        let ecdsa: Option<Result<Peer>> = with_peers.then(|| peer("p256", &Case::ecdsa()));
        let ecdsa = ecdsa.transpose()?;
        for case in cases {
            eprintln!("measuring {} on {} for {build}", case.id, value_name(cpu));
            let names = peers_of(case)?.iter().filter(|_| with_peers);
            let peers = names.map(|name| peer(name, case)).chain(ecdsa.clone().map(Ok));
            let peers = peers.collect::<Result<_>>()?;
            let cost = bench.measure("pinned", case)?;
            rows.push(Row { id: case.id.clone(), cpu, build, cost, peers });
        }
    }
    Ok(rows)
}

fn print(rows: &[Row]) {
    println!(
        "{:22}{:10}{:7}{:12}{:>13}{:>8}{:>8}",
        "case", "cpu", "build", "verifier", "instructions", "flash", "stack"
    );
    for Row { id, cpu, build, cost, peers } in rows {
        for Peer { name, cost } in [Peer { name: "hbs", cost: *cost }].iter().chain(peers) {
            println!("{id:22}{:10}{build:7}{name:12}{cost}", value_name(*cpu));
        }
    }
}

/// This area's part of `cargo xtask test`: the pinned builds link without a panic handler and give
/// the right verdicts, and so does each assembly kernel on every public case of its hash.
pub fn check() -> Result<()> {
    qemu::cargo(Cpu::M4)?.args(["fmt", "--check"]).run()?;
    qemu::cargo(Cpu::M4)?.args(["clippy", "--all-features", "--", "-D", "warnings"]).run()?;
    qemu::cargo(Cpu::Rv32)?.args(["clippy", "--", "-D", "warnings"]).run()?;
    let cases = cases::load(&own_cases())?;
    let rows = measure(Cpu::M4, &cases, false)?;
    print(&rows);
    rates::check(&cases, &rows)?;
    let boots = boot::measure(&[Cpu::M4])?;
    boot::print(&boots);
    let speed = boots.iter().find(|row| row.build == "speed").context("no speed build booted")?;
    rates::check_image(speed.instructions_per_byte)?;
    variants::check()?;

    let folder = std::env::var_os("HBS_VECTORS").ok_or_else(|| {
        Missing("set HBS_VECTORS to run the public vectors on the assembly kernels".into())
    })?;
    if folder == "none" {
        eprintln!("SKIPPED: HBS_VECTORS says that there are no public test vectors");
        return Ok(());
    }
    for cpu in [Cpu::M4, Cpu::Rv32, Cpu::Rv32Zbb, Cpu::Rv32Zknh] {
        check_vectors(Path::new(&folder), cpu, "every-set", HashFn::Sha256)?;
    }
    check_vectors(Path::new(&folder), Cpu::M4, "every-shake-set", HashFn::Shake256)
}

/// Runs `program` on each public verification case of `hash`.
fn check_vectors(folder: &Path, cpu: Cpu, program: &str, hash: HashFn) -> Result<()> {
    const FILES: [&str; 6] =
        ["rfc", "malformed", "lms-kat-sha256", "lms-kat-shake", "xmss-kat", "xmss-liboqs"];
    let bench = Bench::new(cpu, "speed")?;
    let mut passed = 0;
    for file in FILES {
        let mut cases = cases::load(&folder.join(format!("verify-{file}.jsonl")))?;
        cases.retain(|case| case.uses(hash));
        if !cases.is_empty() {
            passed += bench.run(program, &[], &cases)?.len();
        }
    }
    if passed == 0 {
        bail!("{} has no {hash:?} cases", folder.display());
    }
    eprintln!("{passed} public {hash:?} cases passed on {}", value_name(cpu));
    Ok(())
}
