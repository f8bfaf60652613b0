//! Links the verifiers at the reset address, and the payload in slot A.

use std::env;

#[allow(dead_code)]
#[path = "../src/map.rs"]
mod map;

fn main() {
    let is_riscv = env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "riscv32");
    let (board, reset) = if is_riscv { (map::VIRT, map::VIRT_RESET) } else { (map::NRF, 0) };
    let payload = board.storage + map::SLOTS[0] + map::HEADER_SIZE;
    for (program, code) in
        [("fast", reset), ("compact", reset), ("any-set", reset), ("payload", payload)]
    {
        println!("cargo::rustc-link-arg-bin={program}=--defsym=CODE={code:#x}");
    }
    println!("cargo::rustc-link-arg-bins=--defsym=STACK_TOP={:#x}", board.ram + board.ram_size);
    println!("cargo::rustc-link-arg-bins=--nmagic");
    println!("cargo::rustc-link-arg-bins=-T{}/link.x", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=link.x");
    println!("cargo::rerun-if-changed=../src/map.rs");
}
