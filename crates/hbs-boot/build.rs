//! Tells the kinds of Arm CPU apart, for which stable Rust has no `cfg`.

/// How the names of the targets for Cortex-A and Cortex-R begin.
const A_AND_R: [&str; 4] = ["arm", "thumbv7a", "thumbv7r", "thumbv8r"];

fn main() -> Result<(), std::env::VarError> {
    let target = std::env::var("TARGET")?;
    let is_arm = std::env::var("CARGO_CFG_TARGET_ARCH")? == "arm";
    if is_arm && !A_AND_R.iter().any(|start| target.starts_with(start)) {
        println!("cargo::rustc-cfg=cortex_m");
    }
    if target.starts_with("thumbv8m") {
        println!("cargo::rustc-cfg=stack_limits");
    }
    println!("cargo::rustc-check-cfg=cfg(cortex_m, stack_limits)");
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
