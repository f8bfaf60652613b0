//! Turns `HBS_SETS` into the library's policy, and `HBS_SHA256` into its engine.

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
    let software = if names.is_empty() || other_hash.is_some() {
        "hbs_core::SoftEngine"
    } else if env::var_os("CARGO_FEATURE_COMPACT").is_some() {
        "hbs_core::Sha256Engine<hbs_core::engine::Compact>"
    } else {
        "hbs_core::Sha256Engine<hbs_core::engine::Fast>"
    };
    let engine = match (setting("HBS_SHA256").as_str(), other_hash) {
        ("" | "software", _) => "Software",
        ("unit-for-images", _) => "engine::UnitForImages",
        ("unit", None) => "engine::OnUnit",
        ("compression", None) => "engine::OnCompression",
        (choice @ ("unit" | "compression"), Some(set)) => {
            let remedy = "use HBS_SHA256=unit-for-images";
            return Err(format!("HBS_SHA256={choice} cannot verify {set}; {remedy}").into());
        }
        (choice, _) => {
            let choices = "software, unit, unit-for-images or compression";
            return Err(format!("HBS_SHA256 is `{choice}`; use {choices}").into());
        }
    };
    let code = format!("{policy}\ntype Software = {software};\ntype Engine = {engine};\n");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("settings.rs"), code)?)
}

fn setting(name: &str) -> String {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name).unwrap_or_default().to_string_lossy().into_owned()
}
