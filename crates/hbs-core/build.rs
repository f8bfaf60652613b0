//! Tells the crate which assembly the target can run, which `cfg` cannot.

/// A Cortex-M with all of Thumb-2: the Cortex-M3 or later, but not the Cortex-M23.
const THUMB2: &[&str] = &["thumbv7m-", "thumbv7em-", "thumbv8m.main-"];
/// 32-bit RISC-V with all 32 registers, which RV32E lacks.
const RV32: &[&str] = &["riscv32i", "riscv32g"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(thumb2, rv32, sha256_assembly)");
    let target = std::env::var("TARGET").unwrap_or_default();
    for (name, prefixes) in [("thumb2", THUMB2), ("rv32", RV32)] {
        if prefixes.iter().any(|prefix| target.starts_with(prefix)) {
            println!("cargo::rustc-cfg={name}");
            println!("cargo::rustc-cfg=sha256_assembly");
        }
    }
}
