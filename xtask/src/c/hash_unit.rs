//! The public SHA-256 vectors, from C, on a mock hash unit with one context.

use std::env;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hbs_core::HashFn;

use crate::mcu::cases::{self, Case};
use crate::shell::{Missing, Run, cargo, root, system_tool, target_dir};

const FILES: [&str; 5] = ["rfc", "malformed", "lms-kat-sha256", "xmss-kat", "xmss-liboqs"];
/// In the order of the `HBS_SCHEME_` values, which start at 1.
const SCHEMES: [&str; 4] = ["lms", "hss", "xmss", "xmssmt"];

pub fn check() -> Result<()> {
    let folder = env::var_os("HBS_VECTORS")
        .ok_or_else(|| Missing("set HBS_VECTORS to run the public vectors from C".into()))?;
    if folder == "none" {
        eprintln!("SKIPPED: HBS_VECTORS says that there are no public test vectors");
        return Ok(());
    }
    let mut vectors = Vec::new();
    for file in FILES {
        vectors.extend(cases::load(&Path::new(&folder).join(format!("verify-{file}.jsonl")))?);
    }
    vectors.retain(|case| case.uses(HashFn::Sha256));
    ensure!(!vectors.is_empty(), "there are no SHA-256 vectors");

    let dir = target_dir("c")?;
    let input = dir.join("vectors.bin");
    fs::write(&input, vectors.iter().map(encode).collect::<Result<Vec<_>>>()?.concat())?;
    let program = dir.join("hash_unit");
    build(&program)?;
    let passed = Command::new(program).stdin(File::open(input)?).read()?;
    ensure!(passed.trim() == vectors.len().to_string(), "only {passed} vectors ran");
    println!("a hash unit with one context: {} SHA-256 vectors pass from C", vectors.len());
    Ok(())
}

fn build(program: &Path) -> Result<()> {
    let mut library = cargo();
    library.args(["build", "--package=hbs-ffi", "--target-dir"]).arg(root().join("target"));
    library.env("HBS_SHA256", "unit").env_remove("HBS_SETS").env_remove("HBS_ACCELERATOR").run()?;
    system_tool("cc", "gcc")?
        .current_dir(root())
        .args(["-std=c11", "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror"])
        .args(["-Icrates/hbs-ffi/include", "crates/hbs-ffi/tests/c/hash_unit.c"])
        .args(["target/debug/libhbs_ffi.a", "-lpthread", "-ldl", "-lm", "-o"])
        .arg(program)
        .run()
}

/// The five fields that `hash_unit.c` reads.
fn encode(case: &Case) -> Result<Vec<u8>> {
    let scheme = SCHEMES.iter().position(|name| *name == case.scheme).context("unknown scheme")?;
    let fields = [
        vec![case.valid.into()],
        vec![scheme as u8 + 1],
        hex::decode(&case.public_key)?,
        hex::decode(&case.message)?,
        hex::decode(&case.signature)?,
    ];
    let with_length = |field: Vec<u8>| [&(field.len() as u32).to_ne_bytes()[..], &field].concat();
    Ok(fields.map(with_length).concat())
}
