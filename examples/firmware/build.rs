//! Gives each program its place in flash.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

#[allow(dead_code)]
#[path = "src/map.rs"]
mod map;

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let board = if env::var_os("CARGO_FEATURE_MPS2").is_some() { map::MPS2 } else { map::NRF };
    let first = (0, map::BOOTLOADER_SIZE);
    let [slot_a, slot_b] = map::SLOTS
        .map(|slot| (board.storage + slot + map::HEADER_SIZE, map::SLOT_SIZE - map::HEADER_SIZE));

    for (program, (origin, length)) in [
        ("bootloader", first),
        ("careless-bootloader", first),
        ("hybrid-bootloader", first),
        ("signer", first),
        ("app-a", slot_a),
        ("app-b", slot_b),
        ("broken-app-b", slot_b),
    ] {
        let dir = out.join(program);
        fs::create_dir_all(&dir)?;
        let memory = format!(
            "MEMORY {{\n  FLASH : ORIGIN = {origin:#x}, LENGTH = {length:#x}\n  \
             RAM : ORIGIN = {:#x}, LENGTH = {:#x}\n}}\n",
            board.ram, board.ram_size
        );
        fs::write(dir.join("memory.x"), memory)?;
        println!("cargo::rustc-link-arg-bin={program}=-L{}", dir.display());
    }
    for argument in ["--nmagic", "-Tlink.x", "-Tdefmt.x"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    println!("cargo::rerun-if-changed=src/map.rs");
    Ok(())
}
