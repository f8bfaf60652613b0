//! Turns `HBS_SETS` into the library's policy, and `HBS_SHA256` and `HBS_ACCELERATOR` into its engine.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use hbs_core::{HashFn, Params};

fn main() -> Result<(), Box<dyn Error>> {
    let names = setting("HBS_SETS");
    let names: Vec<_> = names.split_whitespace().collect();
    let mut other_hash = None;
    for name in &names {
        let set: Params = name.parse().map_err(|error| format!("HBS_SETS has {name}: {error}"))?;
        if (0..set.levels()).any(|level| set.tree(level).hash() != HashFn::Sha256) {
            other_hash = Some(name);
        }
    }

    let policy = match names[..] {
        [] => "type Accepted = hbs_core::AnySet;".to_owned(),
        _ => format!("hbs_core::policy!(Accepted = {names:?});"),
    };
    let sha256_engine = match env::var_os("CARGO_FEATURE_COMPACT") {
        Some(_) => "hbs_core::Sha256Engine<hbs_core::engine::Compact>",
        None => "hbs_core::Sha256Engine<hbs_core::engine::Fast>",
    };
    let needs_other_hashes = names.is_empty() || other_hash.is_some();
    let software = if needs_other_hashes { "hbs_core::SoftEngine" } else { sha256_engine };

    let sha256 = setting("HBS_SHA256");
    let accelerator = setting("HBS_ACCELERATOR");
    let engine = match accelerator.as_str() {
        "" => on_the_chip(&sha256, software, other_hash.copied())?,
        "mmio" => with_accelerator("accelerator::OnMmio", &sha256, sha256_engine)?,
        "spi" => with_accelerator("accelerator::OnSpi", &sha256, sha256_engine)?,
        other => return Err(format!("HBS_ACCELERATOR is `{other}`; use mmio or spi").into()),
    };
    let transport = if accelerator.is_empty() { "none" } else { &accelerator };
    println!(r#"cargo::rustc-check-cfg=cfg(accelerator, values("none", "mmio", "spi"))"#);
    println!(r#"cargo::rustc-cfg=accelerator="{transport}""#);
    let code = format!("{policy}\ntype Engine = {engine};\n");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("settings.rs"), code)?)
}

/// The engine of a build without the accelerator. `other_hash` is a set that SHA-256 cannot verify.
fn on_the_chip(sha256: &str, software: &str, other_hash: Option<&str>) -> Result<String, String> {
    match (sha256, other_hash) {
        ("" | "software", _) => Ok(software.to_owned()),
        ("unit-for-images", _) => Ok(split("engine::OnUnit", software)),
        ("unit", None) => Ok("engine::OnUnit".to_owned()),
        ("compression", None) => Ok("engine::OnCompression".to_owned()),
        ("unit" | "compression", Some(set)) => {
            Err(format!("HBS_SHA256={sha256} cannot verify {set}; use HBS_SHA256=unit-for-images"))
        }
        _ => Err(unknown_sha256(sha256)),
    }
}

/// The accelerator takes the signatures, and also the images unless `HBS_SHA256` names another.
fn with_accelerator(accelerator: &str, sha256: &str, software: &str) -> Result<String, String> {
    match sha256 {
        "" => Ok(accelerator.to_owned()),
        "software" => Ok(split(software, accelerator)),
        "unit-for-images" => Ok(split("engine::OnUnit", accelerator)),
        "compression" => Ok(split("engine::OnCompression", accelerator)),
        "unit" => Err("HBS_SHA256=unit leaves the accelerator no work; use unit-for-images".into()),
        _ => Err(unknown_sha256(sha256)),
    }
}

fn split(images: &str, signatures: &str) -> String {
    format!("hbs_core::engine::SplitEngine<{images}, {signatures}>")
}

fn unknown_sha256(choice: &str) -> String {
    format!("HBS_SHA256 is `{choice}`; use software, unit, unit-for-images or compression")
}

fn setting(name: &str) -> String {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name).unwrap_or_default().to_string_lossy().into_owned()
}
