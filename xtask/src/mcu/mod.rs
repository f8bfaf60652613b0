//! The verifier's cost on a Cortex-M4, beside its peers.

mod cases;
mod qemu;
mod rates;
mod variants;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cases::Case;
use hbs_core::HashFn;
use qemu::{Bench, Cost};
use serde::Serialize;

use crate::shell::{self, Missing, Run};

const BUILDS: [&str; 2] = ["speed", "size"];

#[derive(clap::Subcommand)]
pub enum Task {
    /// Measure verification on QEMU's Cortex-M4: instructions, flash and stack, beside the peers.
    Mcu {
        /// Cases, one JSON object a line, in place of benches/mcu/cases.jsonl.
        #[arg(long, value_name = "FILE")]
        vectors: Option<PathBuf>,
        /// Leave out hbs-lms, purecrypto and p256, which take minutes to build.
        #[arg(long)]
        no_peers: bool,
        /// Print one JSON value.
        #[arg(long)]
        json: bool,
    },
    /// Measure the research variants on QEMU's Cortex-M4: designs by hashes, as Campos et al. do.
    Variants(variants::Args),
}

#[derive(Serialize)]
struct Row {
    id: String,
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
        let (vectors, no_peers, json) = match self {
            Self::Mcu { vectors, no_peers, json } => (vectors, no_peers, json),
            Self::Variants(args) => return args.run(),
        };
        let rows = measure(&vectors.unwrap_or_else(own_cases), !no_peers)?;
        if json {
            println!("{}", serde_json::to_string_pretty(&rows)?);
        } else {
            print(&rows);
        }
        Ok(())
    }
}

fn own_cases() -> PathBuf {
    shell::root().join("benches/mcu/cases.jsonl")
}

fn measure(file: &Path, with_peers: bool) -> Result<Vec<Row>> {
    let (cases, mut rows) = (cases::load(file)?, Vec::new());
    for build in BUILDS {
        let bench = Bench::new(build, with_peers.then_some("peers"))?;
        let peer = |name, case: &Case| Ok(Peer { name, cost: bench.measure(name, case)? });
        let ecdsa: Option<Result<Peer>> = with_peers.then(|| peer("p256", &Case::ecdsa()));
        let ecdsa = ecdsa.transpose()?;
        for case in &cases {
            eprintln!("measuring {} for {build}", case.id);
            let top = case.params()?.tree(0);
            ensure!(top.hash() == HashFn::Sha256, "{}: only SHA-256 sets are measured", case.id);
            // Neither peer verifies the standard LMS sets with n = 24.
            let names: &[&str] = match (case.scheme.as_str(), top.n()) {
                ("hss", 32) if with_peers => &["hbs-lms", "purecrypto"],
                ("xmss", _) if with_peers => &["purecrypto"],
                _ => &[],
            };
            let peers = names.iter().map(|name| peer(name, case)).chain(ecdsa.clone().map(Ok));
            let (peers, cost) = (peers.collect::<Result<_>>()?, bench.measure(build, case)?);
            rows.push(Row { id: case.id.clone(), build, cost, peers });
        }
    }
    Ok(rows)
}

fn print(rows: &[Row]) {
    println!(
        "{:20}{:7}{:12}{:>13}{:>8}{:>8}",
        "case", "build", "verifier", "instructions", "flash", "stack"
    );
    for Row { id, build, cost, peers } in rows {
        for Peer { name, cost } in [Peer { name: "hbs", cost: *cost }].iter().chain(peers) {
            let Cost { instructions, flash, stack } = cost;
            println!("{id:20}{build:7}{name:12}{instructions:13}{flash:8}{stack:8}");
        }
    }
}

/// This area's part of `cargo xtask test`: the pinned builds link without a panic handler and give
/// the right verdicts, and so do both compressions on every public SHA-256 case.
pub fn check() -> Result<()> {
    qemu::cargo()?.args(["fmt", "--check"]).run()?;
    qemu::cargo()?.args(["clippy", "--all-features", "--", "-D", "warnings"]).run()?;
    let rows = measure(&own_cases(), false)?;
    print(&rows);
    rates::check(&cases::load(&own_cases())?, &rows)?;
    variants::check()?;

    let folder = std::env::var_os("HBS_VECTORS").ok_or_else(|| {
        Missing("set HBS_VECTORS to run the public vectors on the Cortex-M4".into())
    })?;
    if folder == "none" {
        eprintln!("SKIPPED: HBS_VECTORS says that there are no public test vectors");
        return Ok(());
    }
    let bench = Bench::new("speed", None)?;
    for file in ["rfc", "malformed", "lms-kat-sha256", "xmss-kat", "xmss-liboqs"] {
        let mut cases = cases::load(&Path::new(&folder).join(format!("verify-{file}.jsonl")))?;
        cases.retain(|case| case.params().is_ok_and(|set| set.tree(0).hash() == HashFn::Sha256));
        bench.run("every-set", &[], &cases)?;
        eprintln!("{} cases of verify-{file} passed on the Cortex-M4", cases.len());
    }
    Ok(())
}
