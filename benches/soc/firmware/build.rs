//! Links each program as a flat binary, at its place in RAM.

use std::path::PathBuf;
use std::{env, fs, io};

use hbs_soc_shared::layout::{HEADER_SIZE, JOB, PROGRAM, SLOT, SLOT_SIZE};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let below_stack = PROGRAM..JOB;
    let in_slot = SLOT + HEADER_SIZE..SLOT + SLOT_SIZE;
    for (program, ram) in [("boot", &below_stack), ("bench", &below_stack), ("app", &in_slot)] {
        let mut script =
            format!("MEMORY {{ RAM : ORIGIN = {}, LENGTH = {} }}\n", ram.start, ram.len());
        for region in ["TEXT", "RODATA", "DATA", "BSS", "HEAP", "STACK"] {
            script += &format!("REGION_ALIAS(\"REGION_{region}\", RAM);\n");
        }
        script += "INCLUDE link.x\nSECTIONS { /DISCARD/ : { *(.eh_frame) } }\n";
        let path = out.join(program).with_extension("x");
        fs::write(&path, script)?;
        println!("cargo::rustc-link-arg-bin={program}=-T{}", path.display());
    }
    println!("cargo::rustc-link-arg-bins=--oformat=binary");
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
