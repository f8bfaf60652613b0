//! Gives each program its place in flash.

mod linker;
#[allow(dead_code)]
#[path = "src/map.rs"]
mod map;

fn main() -> std::io::Result<()> {
    let is_mps2 = std::env::var_os("CARGO_FEATURE_MPS2").is_some();
    let board = if is_mps2 { map::MPS2 } else { map::NRF };
    let bootloaders =
        ["bootloader", "careless-bootloader", "hybrid-bootloader", "overlapping-bootloader"];
    for program in bootloaders.into_iter().chain(["signer"]) {
        linker::place(program, 0..map::BOOTLOADER_SIZE, &board)?;
    }
    for (program, slot) in [("app-a", 0), ("app-b", 1), ("broken-app-b", 1)] {
        let start = board.storage + map::SLOTS[slot];
        linker::place(program, start + map::HEADER_SIZE..start + map::SLOT_SIZE, &board)?;
    }
    Ok(())
}
