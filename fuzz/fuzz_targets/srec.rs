//! S-records, as raw text and as records with right counts and checksums. Raw input also reaches
//! the ELF reader.
#![no_main]

use hbs_fuzz::{fixtures, pieces, read_firmware, sow, sum};

const FILE: &str = "S0030000FC\r\nS3090800020001020304E2\nS5030001FB\nS70508000200F0\n";
const RECORDS: &[u8] = b"\x08\x03\x08\0\0\0abc\x03\x05\0\x01\x03\x09\0\0";

fn record(piece: &[u8]) -> String {
    let Some((kind, fields)) = piece.split_first() else { return "\n".into() };
    let bytes = [&[piece.len() as u8], fields].concat();
    format!("S{}{}{:02x}\n", kind % 10, hex::encode(&bytes), !sum(&bytes))
}

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    fixtures("crates/hbs-tool/tests/fixtures/firmware").chain([FILE.into(), RECORDS.into()])
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |input: &[u8]| {
    read_firmware(input);
    read_firmware(pieces(input).map(record).collect::<String>().as_bytes());
});
