//! The C library as CMake builds it: for the right CPU, and with nothing that a program has itself.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::stand_in::cmake;
use crate::shell::{Run, root, rust_target, system_tool, target_dir};

/// A C compiler's flags, and the Rust target that suits them.
const CPUS: [(&str, &str); 10] = [
    ("-mcpu=cortex-m0plus", "thumbv6m-none-eabi"),
    ("-mcpu=cortex-m3", "thumbv7m-none-eabi"),
    ("-mcpu=cortex-m4 -mfloat-abi=softfp", "thumbv7em-none-eabi"),
    ("-mcpu=cortex-m7 -mfloat-abi=hard", "thumbv7em-none-eabihf"),
    ("-mcpu=cortex-m23", "thumbv8m.base-none-eabi"),
    ("-mcpu=cortex-m33", "thumbv8m.main-none-eabi"),
    ("-mcpu=cortex-m55 -mfloat-abi=hard", "thumbv8m.main-none-eabihf"),
    ("-mcpu=cortex-r5", "armv7r-none-eabi"),
    ("-mcpu=cortex-r5 -mfloat-abi=hard", "armv7r-none-eabihf"),
    ("-mcpu=cortex-a9", "armv7a-none-eabi"),
];

/// Checks the choice of target only, since CI does not have all of them installed.
pub fn check() -> Result<()> {
    for (flags, target) in CPUS {
        let answer = system_tool("arm-none-eabi-gcc", "gcc-arm-none-eabi")?
            .args(flags.split(' '))
            .args(["-E", "-P"])
            .arg(root().join("crates/hbs-ffi/cmake/rust_target.h"))
            .read()?;
        ensure!(answer.trim() == format!("rust_target \"{target}\""), "{flags} gives {answer}");
    }
    println!("the CMake target: picks the Rust target for {} CPUs and float ABIs", CPUS.len());
    Ok(())
}

/// `cargo xtask c-targets`.
pub fn link(named: &[String]) -> Result<()> {
    let known = CPUS.map(|(_, target)| target);
    ensure!(named.iter().all(|name| known.contains(&name.as_str())), "the targets are {known:?}");
    for (flags, target) in CPUS {
        if !named.is_empty() && !named.iter().any(|name| name == target) {
            continue;
        }
        rust_target(target)?;
        let dir = target_dir(&format!("c/{target}"))?;
        let settings = [format!("-DCMAKE_C_FLAGS={flags}")];
        cmake(&root().join("crates/hbs-ffi/tests/c"), &dir, &settings)?;
        check_symbols(&dir.join("libhbs.a"))?;
        println!("{flags}: links, as {target}");
    }
    Ok(())
}

/// The library must define no `memcpy` and no panic handler, and no function of it may panic.
pub fn check_symbols(library: &Path) -> Result<()> {
    let symbols = |which: &str| {
        let mut nm = Command::new("arm-none-eabi-nm");
        nm.args(["--extern-only", "--demangle", "--just-symbols", which]).arg(library).read()
    };
    let defined = symbols("--defined-only")?;
    ensure!(defined.lines().any(|name| name == "hbs_boot_with"), "nm printed: {defined}");
    let is_ours = |name: &&str| name.starts_with("hbs_") || name.starts_with("__aeabi_mem");
    let foreign: Vec<_> = defined.lines().filter(|name| !is_ours(name)).collect();
    ensure!(foreign.is_empty(), "{} also defines {foreign:?}", library.display());
    ensure!(!symbols("--undefined-only")?.contains("hbs_panic"), "the C library can panic");
    Ok(())
}
