//! Turns `HBS_SETS`, the names of parameter sets between spaces, into the library's policy.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use hbs_core::{HashFn, Params};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=HBS_SETS");
    let names = env::var("HBS_SETS").unwrap_or_default();
    let names: Vec<_> = names.split_whitespace().collect();
    let mut only_sha256 = !names.is_empty();
    for name in &names {
        let set: Params = name.parse().map_err(|error| format!("HBS_SETS has {name}: {error}"))?;
        only_sha256 &= (0..set.levels()).all(|level| set.tree(level).hash() == HashFn::Sha256);
    }

    let policy = match names[..] {
        [] => "type Accepted = hbs_core::AnySet;".to_owned(),
        _ => format!("hbs_core::policy!(Accepted = {names:?});"),
    };
    let engine = match (only_sha256, env::var_os("CARGO_FEATURE_COMPACT")) {
        (false, _) => "SoftEngine",
        (true, None) => "Sha256Engine<hbs_core::engine::Fast>",
        (true, Some(_)) => "Sha256Engine<hbs_core::engine::Compact>",
    };
    let code = format!("{policy}\ntype Engine = hbs_core::{engine};\n");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("policy.rs"), code)?)
}
