//! TI-TXT. It has no checksums, so this target also reaches images with holes and a trailer.
#![no_main]

use hbs_boot::build::Image;
use hbs_boot::format::Header;
use hbs_fuzz::{read_firmware, sow};

const FILE: &str = "@8000\r\n01 02 03\n; note\n@8010\nAA bb\nq\n";

fn padded_image() -> String {
    let header = Header { header_size: 32, ..Header::default() };
    let image = Image::new(header, b"code", &[(0x50, b"\x01\0\0\0")]).expect("a small image");
    let bytes: String = image.as_bytes().iter().map(|byte| format!("{byte:02X} ")).collect();
    format!("@100\n{bytes}\n@40000\n01 FF\n@40010\n77 C2\nq\n")
}

libfuzzer_sys::fuzz_target!(init: sow([FILE.into(), padded_image().into()]), |input: &[u8]| {
    read_firmware(input);
});
