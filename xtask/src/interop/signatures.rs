//! Other implementations verify our raw signatures, and we theirs.

use std::fs;

use anyhow::{Result, ensure};

use super::java::Programs;
use super::scratch::Scratch;
use crate::shell::{Run, pip};

const PYHSSLMS: &str = "pyhsslms==2.0.0";

/// Bouncy Castle pads XMSS's 192-bit sets wrongly and rejects their public test vectors, so they
/// are absent. XMSS^MT stands in for XMSS with the slower hashes: its trees are smaller.
const BOUNCY_CASTLE_SETS: [&str; 11] = [
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4",
    "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W8,LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W1",
    "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W4",
    "LMS_SHAKE_M32_H5/LMOTS_SHAKE_N32_W2",
    "LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W4",
    "XMSS-SHA2_10_256",
    "XMSSMT-SHA2_20/4_256",
    "XMSSMT-SHA2_20/4_512",
    "XMSSMT-SHAKE_20/4_256",
    "XMSSMT-SHAKE_20/4_512",
    "XMSSMT-SHAKE256_20/4_256",
];

/// An HSS set whose levels are all alike, as pyhsslms takes it.
struct UniformSet {
    hash: &'static str,
    n: u8,
    w: u8,
    levels: usize,
}

const PYHSSLMS_HEIGHT: u8 = 5;
const PYHSSLMS_SETS: [UniformSet; 4] = [
    UniformSet { hash: "sha256", n: 32, w: 8, levels: 1 },
    UniformSet { hash: "sha256", n: 24, w: 4, levels: 2 },
    UniformSet { hash: "shake", n: 32, w: 2, levels: 3 },
    UniformSet { hash: "shake", n: 24, w: 1, levels: 1 },
];

/// The index of our signatures. Index 0 would hide a disagreement on how an index is encoded.
const INDEX: u64 = 5;

/// Makes the key `NAME.pub`, and its signature of "message" in `NAME.sig`.
fn make_key_and_sign(scratch: &Scratch, name: &str, set: &str) -> Result<()> {
    scratch.hbs(&format!("keygen --params {set} --out {name}")).read()?;
    scratch.hbs(&format!("key advance --key {name}.key --count {INDEX}")).read()?;
    scratch.hbs(&format!("sign --key {name}.key message --out {name}.sig")).read().map(drop)
}

pub fn check_pyhsslms() -> Result<()> {
    let scratch = Scratch::new("pyhsslms", "dev")?;
    let program = pip("pyhsslms", &[PYHSSLMS])?.join("hsslms");
    let peer = |words: String| scratch.command(&program, &words).read();
    let file = |name: &str| scratch.folder.join(name);
    for (number, UniformSet { hash, n, w, levels }) in PYHSSLMS_SETS.into_iter().enumerate() {
        let tag = hash.to_uppercase();
        let level = format!("LMS_{tag}_M{n}_H{PYHSSLMS_HEIGHT}/LMOTS_{tag}_N{n}_W{w}");
        let set = vec![level; levels].join(",");

        make_key_and_sign(&scratch, &format!("{number}-ours"), &set)?;
        let raw = scratch.hbs(&format!("pubkey {number}-ours.pub --format raw")).output()?;
        fs::write(file("raw.pub"), raw.stdout)?;
        // The exit status of pyhsslms is 0 whatever its verdict.
        for (name, verdict) in [("message", "is valid"), ("other", "failed")] {
            fs::copy(file(&format!("{number}-ours.sig")), file(&format!("{name}.sig")))?;
            let said = peer(format!("verify raw {name}"))?;
            ensure!(said.contains(verdict), "{set}: for the file {name}, pyhsslms says: {said}");
        }

        fs::remove_file(file("message.sig"))?;
        let options = format!("-l {levels} -s {PYHSSLMS_HEIGHT} -w {w} -a {hash} -t {n}");
        peer(format!("genkey {number}-theirs {options}"))?;
        peer(format!("sign {number}-theirs message"))?;
        scratch.accepts_only_message(&format!("--pub {number}-theirs.pub --sig message.sig"))?;
    }
    eprintln!("pyhsslms: {} parameter sets agree in both directions", PYHSSLMS_SETS.len());
    Ok(())
}

pub fn check_bouncy_castle(java: &Programs) -> Result<()> {
    let scratch = Scratch::new("bouncy-castle", "dev")?;
    for (number, set) in BOUNCY_CASTLE_SETS.into_iter().enumerate() {
        make_key_and_sign(&scratch, &format!("{number}-ours"), set)?;
    }
    java.with_bouncy_castle("Peer")?.arg(&scratch.folder).args(BOUNCY_CASTLE_SETS).read()?;
    let count = BOUNCY_CASTLE_SETS.len();
    for number in 0..count {
        let theirs = format!("--pub {number}-theirs.der --sig {number}-theirs.sig");
        scratch.accepts_only_message(&theirs)?;
    }
    eprintln!("Bouncy Castle: {count} parameter sets agree in both directions");
    Ok(())
}
