//! The RTL's copy of the microprogram is the one that the emulator runs.

use std::{env, fs};

#[test]
fn the_committed_rom_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../rtl/core/hbs_microcode.sv");
    let rom = hbs_emu::microcode_rom();
    if env::var_os("HBS_UPDATE").is_some() {
        fs::write(path, &rom).unwrap();
    }
    let committed = fs::read_to_string(path).unwrap();
    assert!(committed == rom, "run HBS_UPDATE=1 cargo test -p hbs-sim --test microcode");
}
