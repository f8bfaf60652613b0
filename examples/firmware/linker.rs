//! For build scripts: links a program at its place in flash.

use std::ops::Range;
use std::path::PathBuf;
use std::{env, fs, io};

use crate::map::Board;

/// Writes the `memory.x` of one program, and has the linker use it.
pub fn place(program: &str, flash: Range<u32>, board: &Board) -> io::Result<()> {
    let dir = PathBuf::from(env::var("OUT_DIR").map_err(io::Error::other)?).join(program);
    fs::create_dir_all(&dir)?;
    let memory = format!(
        "MEMORY {{\n  FLASH : ORIGIN = {:#x}, LENGTH = {:#x}\n  \
         RAM : ORIGIN = {:#x}, LENGTH = {:#x}\n}}\n",
        flash.start,
        flash.len(),
        board.ram,
        board.ram_size
    );
    fs::write(dir.join("memory.x"), memory)?;
    for argument in [&format!("-L{}", dir.display()), "--nmagic", "-Tlink.x", "-Tdefmt.x"] {
        println!("cargo::rustc-link-arg-bin={program}={argument}");
    }
    // Cargo runs the script again whenever one of its own sources changes.
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
