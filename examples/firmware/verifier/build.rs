//! Links the verifiers at the reset address, and the payload in slot A.

use std::env;

#[allow(dead_code)]
#[path = "../src/map.rs"]
mod map;

fn main() {
    let target = env::var("TARGET").unwrap_or_default();
    let (board, cfgs) = match target.split(['-', '.']).next() {
        Some("armv7a") => (map::ARM_VIRT, &["cortex_a"][..]),
        Some("thumbv8m") => (map::AN505, &["cortex_m", "armv8m"][..]),
        _ if target.starts_with("riscv32") => (map::VIRT, &[][..]),
        _ => (map::NRF, &["cortex_m"][..]),
    };
    println!("cargo::rustc-check-cfg=cfg(cortex_a, cortex_m, armv8m)");
    for cfg in cfgs {
        println!("cargo::rustc-cfg={cfg}");
    }

    let reset = board.storage - map::BOOTLOADER_SIZE;
    let payload = board.storage + map::SLOTS[0] + map::HEADER_SIZE;
    for program in ["fast", "compact", "any-set", "process-stack"] {
        println!("cargo::rustc-link-arg-bin={program}=--defsym=CODE={reset:#x}");
    }
    println!("cargo::rustc-link-arg-bin=payload=--defsym=CODE={payload:#x}");
    println!("cargo::rustc-link-arg-bins=--defsym=STACK_TOP={:#x}", board.ram + board.ram_size);
    println!("cargo::rustc-link-arg-bins=--nmagic");
    println!("cargo::rustc-link-arg-bins=-T{}/link.x", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=link.x");
    println!("cargo::rerun-if-changed=../src/map.rs");
}
