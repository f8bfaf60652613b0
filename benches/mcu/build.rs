//! Links with the CPU's script, and tells the programs whether they are built for size.

use std::env;

fn main() {
    let arch = env::var("CARGO_CFG_TARGET_ARCH").unwrap_or_default();
    println!("cargo::rerun-if-changed=link");
    println!("cargo::rustc-link-arg=-T{}/link/{arch}.x", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rustc-check-cfg=cfg(for_size)");
    if env::var("OPT_LEVEL").is_ok_and(|level| level == "s") {
        println!("cargo::rustc-cfg=for_size");
    }
}
