//! Bouncy Castle and the JDK validate our certificates, requests and CMS files, and we theirs.

use anyhow::Result;

use super::java::{FIRST_JDK_WITH_HSS, Programs};
use super::scratch::Scratch;
use crate::shell::Run;

/// From the root down.
const ROLES: [&str; 3] = ["root", "ca", "leaf"];

/// A parameter set for each role. The leaf signs CMS files, so it is of HSS.
type Sets = [&'static str; ROLES.len()];

const HSS_CHAIN: Sets = [
    "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W8",
    "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4,LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W2",
    "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4",
];
const MIXED_CHAIN: Sets =
    ["XMSSMT-SHA2_20/4_256", "XMSS-SHA2_10_256", "LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W4"];

/// The forms in which `Formats.java` writes its CMS signature.
const THEIR_CMS_FORMS: [&str; 5] = ["attributes", "direct", "ber", "pem", "attached"];

pub fn check(java: &Programs) -> Result<()> {
    let hss = exchange(java, "hss-chain", HSS_CHAIN)?;
    exchange(java, "mixed-chain", MIXED_CHAIN)?;
    eprintln!("Bouncy Castle: chains, requests and CMS files agree in both directions");
    match java.with_jdk_alone("Chain") {
        Some(mut jdk) => {
            jdk.arg(&hss.folder).read()?;
            eprintln!("{}: our HSS chain is valid", jdk.get_program().display());
        }
        None => eprintln!("SKIPPED: no JDK of version {FIRST_JDK_WITH_HSS} or later is installed"),
    }
    Ok(())
}

fn exchange(java: &Programs, name: &str, sets: Sets) -> Result<Scratch> {
    let scratch = Scratch::new(name, "dev")?;
    java.with_bouncy_castle("Formats")?.arg("make").arg(&scratch.folder).args(sets).read()?;
    make_ours(&scratch, sets)?;
    java.with_bouncy_castle("Formats")?.arg("check").arg(&scratch.folder).read()?;
    check_theirs(&scratch)?;
    Ok(scratch)
}

fn make_ours(scratch: &Scratch, sets: Sets) -> Result<()> {
    for (role, set) in ROLES.into_iter().zip(sets) {
        scratch.hbs(&format!("keygen --params {set} --out {role}")).read()?;
        let request = format!("--subject CN={role},O=hbs,C=DE --out ours-{role}.csr");
        scratch.hbs(&format!("cert request --key {role}.key {request}")).read()?;
    }
    let by_root = "cert issue --key root.key --issuer ours-root.crt --days 20";
    let by_ca = "cert issue --key ca.key --issuer ours-ca.crt --days 10";
    for command in [
        "cert root --key root.key --subject CN=root,O=hbs,C=DE --days 10000 --out ours-root.crt",
        &format!("{by_root} --request ours-ca.csr --ca --out ours-ca.crt"),
        &format!("{by_ca} --request ours-leaf.csr --out ours-leaf.crt"),
        &format!("{by_ca} --pub ecdsa.pub --subject CN=classical --out ours-ecdsa.crt"),
        "sign --key leaf.key --format cms --cert ours-leaf.crt --cert ours-ca.crt message --out ours.p7s",
    ] {
        scratch.hbs(command).read()?;
    }
    Ok(())
}

fn check_theirs(scratch: &Scratch) -> Result<()> {
    scratch.hbs("cert verify --root theirs-root.crt theirs-leaf.crt theirs-ca.crt").read()?;
    scratch.rejects("cert verify --root ours-root.crt theirs-leaf.crt theirs-ca.crt")?;
    for role in ROLES {
        // Issuing verifies the request.
        let by_root = "cert issue --key root.key --issuer ours-root.crt --days 1";
        scratch.hbs(&format!("{by_root} --request theirs-{role}.csr --out {role}.crt")).read()?;
    }
    for form in THEIR_CMS_FORMS {
        scratch.accepts_only_message(&format!("--root theirs-root.crt --sig theirs-{form}.p7s"))?;
    }
    Ok(())
}
