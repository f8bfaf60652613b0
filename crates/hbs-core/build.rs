//! Tells the crate whether the target is a Cortex-M with all of Thumb-2, which `cfg` cannot.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(thumb2)");
    let target = std::env::var("TARGET").unwrap_or_default();
    if ["thumbv7m-", "thumbv7em-", "thumbv8m.main-"].iter().any(|arch| target.starts_with(arch)) {
        println!("cargo::rustc-cfg=thumb2");
    }
}
