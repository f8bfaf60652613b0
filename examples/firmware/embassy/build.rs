//! Gives the bootloader and the application their places in flash.

#[path = "../linker.rs"]
mod linker;
#[allow(dead_code)]
#[path = "../src/map.rs"]
mod map;
#[allow(dead_code)]
#[path = "src/partitions.rs"]
mod partitions;

use partitions::ACTIVE;

fn main() -> std::io::Result<()> {
    let board = map::MPS2;
    let active = board.storage + ACTIVE.offset;
    linker::place("embassy-bootloader", 0..map::BOOTLOADER_SIZE, &board)?;
    linker::place("embassy-app", active + map::HEADER_SIZE..active + ACTIVE.size, &board)
}
