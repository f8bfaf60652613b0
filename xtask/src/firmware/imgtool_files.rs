//! Signs what the real imgtool writes, with options drawn from a seed.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use hbs_boot::build::Image;

use super::imgtool::Desk;
use crate::shell::{build_hbs, target_dir};

/// The bytes that a file writes, by address.
type Flash = BTreeMap<u32, u8>;

#[derive(clap::Args)]
pub struct Args {
    /// How many sets of options to draw.
    #[arg(long, default_value_t = Self::QUICK.cases)]
    cases: u64,
    /// The first case's seed; each further case takes the next number.
    #[arg(long, default_value_t = Self::QUICK.seed)]
    seed: u64,
}

impl Args {
    /// What `cargo xtask test` runs.
    pub const QUICK: Self = Self { cases: 16, seed: 0 };
}

/// What a binary writes at `address`, or a HEX file at its own.
fn flash(desk: &Desk, name: &str, address: u32) -> Result<Flash> {
    let file = desk.read(name)?;
    if !name.ends_with(".hex") {
        return Ok((address..).zip(file).collect());
    }
    let mut flash = Flash::new();
    let mut page = [0; 2];
    for line in str::from_utf8(&file)?.lines() {
        match hex::decode(line.trim_start_matches(':'))?[..] {
            [_, high, low, 0, ref data @ .., _] => {
                let start = u32::from_be_bytes([page[0], page[1], high, low]);
                flash.extend((start..).zip(data.iter().copied()));
            }
            [2, 0, 0, 4, high, low, _] => page = [high, low],
            _ => ensure!(line == ":00000001FF", "{name} has the record {line}"),
        }
    }
    Ok(flash)
}

pub fn run(args: Args) -> Result<()> {
    // Each run makes new keys.
    let folder = target_dir("firmware/imgtool-files")?;
    fs::remove_dir_all(&folder)?;
    let program = build_hbs("dev")?;
    let hbs = || {
        let mut hbs = Command::new(&program);
        hbs.env("HBS_STATE_DIR", folder.join("witnesses")).env_remove("HBS_PASSPHRASE");
        hbs
    };
    let desk = Desk::new("firmware/imgtool-files/work", &hbs)?;
    desk.hbs("keygen --params 10/2,5/4 --out hss")?;
    desk.hbs("keygen --params 10/4 --out lms")?;
    desk.imgtool("keygen --type ecdsa-p256 --key ecdsa.pem")?;
    for seed in (args.seed..).take(args.cases as usize) {
        one_case(&desk, &mut Rng::with_seed(seed)).with_context(|| format!("--seed {seed}"))?;
    }
    println!("{} of imgtool's images gain a signature, and nothing else changes", args.cases);
    zephyr_build(&desk)
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn one_case(desk: &Desk, rng: &mut Rng) -> Result<()> {
    let firmware: Vec<_> = (0..rng.usize(8..6000)).map(|_| rng.u8(..)).collect();
    fs::write(desk.dir.join("app.bin"), firmware)?;
    let offset = rng.u32(1..256) << 12;
    let address = pick(rng, &[0, 0x0800_0000]) + offset;
    let format = pick(rng, &["hex", "hex", "bin"]);
    let options = [
        pick(rng, &["", "--pad", "--confirm", "--pad --overwrite-only"]).into(),
        format!("--align {}", pick(rng, &[1, 4, 8, 16, 32])),
        format!("--erased-val {}", pick(rng, &["0", "0xff"])),
        format!("--pad-header --header-size {}", pick(rng, &[32, 0x200, 0x400, 0x1000])),
        format!("--slot-size {}", pick(rng, &[48 << 10, 412 << 10, 1 << 20])),
        if rng.bool() { format!("--rom-fixed {offset}") } else { String::new() },
        pick(rng, &["", "--security-counter 7"]).into(),
        format!("--hex-addr {address} app.bin theirs.{format}"),
    ];
    desk.imgtool(&format!("sign --key ecdsa.pem --version 1.2.3 {}", options.join(" ")))?;

    let key = pick(rng, &["lms", "hss"]);
    let ours = pick(rng, &["", "--mcuboot", "--mcuboot --public-key-format full"]);
    let output = format!("ours.{format}");
    let signed =
        desk.hbs(&format!("image sign --key {key}.key {ours} --out {output} theirs.{format}"))?;
    desk.imgtool(&format!("verify --key ecdsa.pem {output}"))?;
    desk.hbs(&format!("image verify --pub {key}.pub {output}"))?;

    let before = flash(desk, &format!("theirs.{format}"), address)?;
    let after = flash(desk, &output, address)?;
    let image = Image::parse(&before.values().copied().collect::<Vec<_>>())?;
    let length_field = address + image.hashed_bytes().len() as u32 + 2;
    let size = signed["size"].as_u64().context("the result has no size")?;
    let new_entries = address + image.as_bytes().len() as u32..address + size as u32;
    let may_differ =
        |at: &u32| new_entries.contains(at) || (length_field..length_field + 2).contains(at);
    let mut addresses = before.keys().chain(after.keys()).filter(|at| !may_differ(at));
    let changed = addresses.find(|at| before.get(at) != after.get(at));
    ensure!(changed.is_none(), "{options:?}: the address {changed:x?} is added, lost or changed");
    Ok(())
}

/// Firmware with zeros for its header: the digest of a plain image, and an encrypted image.
fn zephyr_build(desk: &Desk) -> Result<()> {
    const OPTIONS: &str = "--version 1.2.3 --header-size 0x200";
    fs::write(desk.dir.join("zephyr.bin"), [vec![0; 0x200], vec![0x81; 1001]].concat())?;
    let sign = format!("sign {OPTIONS} --slot-size 0x8000 --key ecdsa.pem");
    desk.imgtool(&format!("{sign} --vector-to-sign digest zephyr.bin theirs.digest"))?;
    let ours = desk.hbs(&format!(
        "image sign --digest-only {OPTIONS} --header-in-place --header-fill 0 --out ours.digest zephyr.bin"
    ))?;
    let theirs = hex::encode(desk.read("theirs.digest")?);
    ensure!(ours["digest"] == theirs, "imgtool makes another digest of a Zephyr build");

    desk.imgtool(&format!("{sign} --encrypt ecdsa.pem zephyr.bin encrypted.bin"))?;
    let plain = "--mcuboot --plain-firmware zephyr.bin";
    desk.hbs(&format!("image sign --key lms.key {plain} --out ours.bin encrypted.bin"))?;
    desk.hbs(&format!("image verify --pub lms.pub {plain} ours.bin"))?;
    let read = |name| anyhow::Ok(Image::parse(&desk.read(name)?)?);
    ensure!(
        read("ours.bin")?.hashed_bytes() == read("encrypted.bin")?.hashed_bytes(),
        "signing changed an encrypted image's body"
    );
    println!("a Zephyr build has imgtool's digest, and its encrypted image can be signed");
    Ok(())
}
