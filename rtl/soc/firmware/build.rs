//! Links each program as a flat binary, at its place in RAM.

#[allow(dead_code)]
#[path = "src/layout.rs"]
mod layout;

fn main() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/link.x");
    println!("cargo::rerun-if-changed={script}");
    let app = layout::SLOT + layout::HEADER_SIZE;
    for (program, origin) in [("boot", 0), ("bench", 0), ("app", app)] {
        println!("cargo::rustc-link-arg-bin={program}=--defsym=origin={origin}");
    }
    println!("cargo::rustc-link-arg-bins=--defsym=stack_top={}", layout::JOB);
    println!("cargo::rustc-link-arg-bins=-T{script}");
    println!("cargo::rustc-link-arg-bins=--oformat=binary");
}
