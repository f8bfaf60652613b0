//! The comparison of Campos et al. on the Cortex-M4: designs by hashes.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde::Serialize;

use super::cases::Case;
use super::cpu::Cpu;
use super::qemu::{Bench, Clock, Cost};
use super::value_name;

/// Signing and verification are means over this many messages of 32 bytes.
const MESSAGES: u8 = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The hashes to measure [default: all].
    #[arg(long, value_delimiter = ',')]
    hash: Vec<Hash>,
    /// The total height, and the levels if there are several. Height 10 alone takes about an hour.
    #[arg(long, value_delimiter = ',', default_value = "5,10/2")]
    shape: Vec<Shape>,
    /// Print one JSON value.
    #[arg(long)]
    json: bool,
}

/// In the order of their numbers in the firmware.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Hash {
    Sha256,
    Shake256,
    #[value(name = "sha3-256")]
    Sha3,
    Gimli,
    #[value(name = "p800-22")]
    Keccak22,
    #[value(name = "p800-12")]
    Keccak12,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shape {
    #[value(name = "5")]
    Low,
    #[value(name = "10")]
    Tall,
    #[value(name = "10/2")]
    TwoLevels,
}

/// Each design's name, its number in the firmware, and its digit width. The first is the yardstick.
const DESIGNS: [(&str, u8, u8); 5] = [
    ("LMS W4", 0, 4),
    ("LMS W8", 0, 8),
    ("XMSS ROBUST", 1, 4),
    ("XMSS SIMPLE", 2, 4),
    ("XMSS SIMPLE+PRE", PRE, 4),
];
const PRE: u8 = 3;

#[derive(Serialize)]
struct Row {
    hash: String,
    shape: String,
    design: &'static str,
    keygen: Cost,
    sign: Cost,
    verify: Cost,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let hashes = if self.hash.is_empty() { Hash::value_variants() } else { &self.hash };
        let bench = Bench::new(Cpu::M4, "speed")?;
        let mut rows = Vec::new();
        for &hash in hashes {
            for &shape in &self.shape {
                for design in DESIGNS {
                    rows.extend(measure(&bench, hash, shape, design)?);
                }
            }
        }
        if self.json {
            println!("{}", serde_json::to_string_pretty(&rows)?);
        } else {
            print(&rows);
        }
        Ok(())
    }
}

/// Signs on the Cortex-M4, and has a pinned verifier accept each signature and reject an altered one.
fn measure(
    bench: &Bench,
    hash: Hash,
    shape: Shape,
    (design, number, w): (&'static str, u8, u8),
) -> Result<Option<Row>> {
    let hash_number = match (hash, number) {
        (Hash::Shake256 | Hash::Sha3, PRE) => return Ok(None),
        (Hash::Keccak22 | Hash::Keccak12, PRE) => hash as u8 + 2,
        _ => hash as u8,
    };
    let variant = match shape {
        Shape::Low => [number, w, 5, 1],
        Shape::Tall => [number, w, 10, 1],
        Shape::TwoLevels => [number, w, 5, 2],
    };
    let hash = value_name(hash);
    let shape = value_name(shape);
    eprintln!("measuring {design} on {hash} at height {shape}");
    let env = [
        ("HBS_HASH", hash_number.to_string()),
        ("HBS_VARIANT", u32::from_be_bytes(variant).to_string()),
    ];

    let seed: Vec<u8> = (0..96).collect();
    let messages = || (0..MESSAGES).map(|number| [number; 32]);
    let mut input = vec![Case::new(&seed, &variant, &[])];
    input.extend(messages().map(|message| Case::new(&[], &message, &[])));
    let output = bench.boot("research-signer", &env, Clock::Coarse, &input)?;
    let lines: Vec<_> = output.lines().collect();
    ensure!(lines.len() == 2 * input.len(), "the signer printed: {output}");
    let mut costs = Vec::new();
    let mut made = Vec::new();
    for ([cost, bytes], case) in lines.as_chunks().0.iter().zip(&input) {
        costs.push(bench.cost(cost, Clock::Coarse, case)?);
        made.push(hex::decode(bytes)?);
    }

    let signed = messages().zip(&made[1..]);
    let mut cases: Vec<_> =
        signed.map(|(text, signed)| Case::new(&made[0], &text, signed)).collect();
    cases.push(cases[0].altered()?);
    let verified = bench.run("research-verifier", &env, &cases)?;
    let sign = mean(&costs[1..]);
    let verify = mean(&verified[..MESSAGES.into()]);
    Ok(Some(Row { hash, shape, design, keygen: costs[0], sign, verify }))
}

/// The mean of the instructions, with the deepest stack.
fn mean(costs: &[Cost]) -> Cost {
    Cost {
        instructions: costs.iter().map(|cost| cost.instructions).sum::<u64>() / costs.len() as u64,
        stack: costs.iter().map(|cost| cost.stack).max().unwrap_or(0),
        flash: costs[0].flash,
    }
}

fn print(rows: &[Row]) {
    println!("Millions of instructions, each with its ratio to LMS W4; stack and flash in bytes.");
    println!(
        "{:9}{:6}{:16}{:>16}{:>16}{:>16}{:>20}{:>16}",
        "hash", "shape", "design", "keygen", "sign", "verify", "stack k/s/v", "flash s/v"
    );
    for group in rows.chunk_by(|a, b| (&a.hash, &a.shape) == (&b.hash, &b.shape)) {
        let lms = [group[0].keygen, group[0].sign, group[0].verify];
        for Row { hash, shape, design, keygen, sign, verify } in group {
            print!("{hash:9}{shape:6}{design:16}");
            for (cost, lms) in [keygen, sign, verify].into_iter().zip(lms) {
                let count = cost.instructions as f64;
                print!("{:10.2}{:6.2}", count / 1e6, count / lms.instructions as f64);
            }
            let stack = format!("{}/{}/{}", keygen.stack, sign.stack, verify.stack);
            println!("{stack:>20}{:>16}", format!("{}/{}", sign.flash, verify.flash));
        }
    }
}

/// One variant signs and verifies on the Cortex-M4.
pub fn check() -> Result<()> {
    let bench = Bench::new(Cpu::M4, "speed")?;
    print(measure(&bench, Hash::Sha256, Shape::Low, DESIGNS[4])?.as_slice());
    Ok(())
}
