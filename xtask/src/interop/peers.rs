//! Other implementations verify our signatures, and we theirs.

use std::fs;

use anyhow::{Result, ensure};

use super::scratch::Scratch;
use crate::shell::{Run, pip, root, system_tool, target_dir};

const BOUNCY_CASTLE: &str = "1.87";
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

/// Hash, n, w and levels, each with trees of height 5.
const PYHSSLMS_SETS: [(&str, u8, u8, usize); 4] =
    [("sha256", 32, 8, 1), ("sha256", 24, 4, 2), ("shake", 32, 2, 3), ("shake", 24, 1, 1)];

pub fn check() -> Result<()> {
    pyhsslms(&Scratch::new("pyhsslms", "dev")?)?;
    bouncy_castle(&Scratch::new("bouncy-castle", "dev")?)
}

impl Scratch {
    /// Makes `NAME.pub`, and `NAME.sig` over "message". The index is not 0, which would hide a
    /// disagreement on its encoding.
    fn sign(&self, name: &str, set: &str) -> Result<()> {
        self.hbs(&format!("keygen --params {set} --out {name}")).read()?;
        self.hbs(&format!("key advance --key {name}.key --count 5")).read()?;
        self.hbs(&format!("sign --key {name}.key message --out {name}.sig")).read().map(drop)
    }

    /// We accept the signature for "message", and reject it for another file.
    fn verify(&self, key: &str, signature: &str) -> Result<()> {
        let verify = |file| self.hbs(&format!("verify --pub {key} --sig {signature} {file}"));
        verify("message").read()?;
        let status = verify("other").output()?.status;
        ensure!(status.code() == Some(1), "{signature} for another file ended with {status}");
        Ok(())
    }
}

fn pyhsslms(exchange: &Scratch) -> Result<()> {
    let program = pip("pyhsslms", &[PYHSSLMS])?.join("hsslms");
    let peer = |words: String| exchange.command(&program, &words).read();
    let file = |name: &str| exchange.folder.join(name);
    for (number, (hash, n, w, levels)) in PYHSSLMS_SETS.into_iter().enumerate() {
        let tag = hash.to_uppercase();
        let set = vec![format!("LMS_{tag}_M{n}_H5/LMOTS_{tag}_N{n}_W{w}"); levels].join(",");

        exchange.sign(&format!("{number}-ours"), &set)?;
        let raw = exchange.hbs(&format!("pubkey {number}-ours.pub --format raw")).output()?;
        fs::write(file("raw.pub"), raw.stdout)?;
        // Its exit status is 0 either way.
        for (name, verdict) in [("message", "is valid"), ("other", "failed")] {
            fs::copy(file(&format!("{number}-ours.sig")), file(&format!("{name}.sig")))?;
            let said = peer(format!("verify raw {name}"))?;
            ensure!(said.contains(verdict), "{set}: of our signature on {name}, pyhsslms: {said}");
        }

        fs::remove_file(file("message.sig"))?;
        peer(format!("genkey {number}-theirs -l {levels} -s 5 -w {w} -a {hash} -t {n}"))?;
        peer(format!("sign {number}-theirs message"))?;
        exchange.verify(&format!("{number}-theirs.pub"), "message.sig")?;
    }
    eprintln!("pyhsslms: {} parameter sets agree in both directions", PYHSSLMS_SETS.len());
    Ok(())
}

fn bouncy_castle(exchange: &Scratch) -> Result<()> {
    let tools = target_dir("tools/bouncy-castle")?;
    let jar = tools.join(format!("bcprov-jdk18on-{BOUNCY_CASTLE}.jar"));
    if !jar.exists() {
        system_tool("mvn", "maven")?
            .args(["--quiet", "--batch-mode", "dependency:copy"])
            .arg(format!("-Dartifact=org.bouncycastle:bcprov-jdk18on:{BOUNCY_CASTLE}"))
            .arg(format!("-DoutputDirectory={}", tools.display()))
            .current_dir(&tools)
            .run()?;
    }
    let classes = std::env::join_paths([&jar, &tools])?;
    system_tool("javac", "default-jdk-headless")?
        .args(["-Xlint:all", "-Werror", "-cp"])
        .arg(&classes)
        .arg("-d")
        .args([tools, root().join("xtask/src/interop/Peer.java")])
        .run()?;

    for (number, set) in BOUNCY_CASTLE_SETS.into_iter().enumerate() {
        exchange.sign(&format!("{number}-ours"), set)?;
    }
    system_tool("java", "default-jdk-headless")?
        .arg("-cp")
        .arg(&classes)
        .arg("Peer")
        .arg(&exchange.folder)
        .args(BOUNCY_CASTLE_SETS)
        .read()?;
    for number in 0..BOUNCY_CASTLE_SETS.len() {
        exchange.verify(&format!("{number}-theirs.der"), &format!("{number}-theirs.sig"))?;
    }
    eprintln!(
        "Bouncy Castle: {} parameter sets agree in both directions",
        BOUNCY_CASTLE_SETS.len()
    );
    Ok(())
}
