//! Intel HEX, as raw text and as records with right counts and checksums.
#![no_main]

use hbs_fuzz::{pieces, read_firmware, sow, sum};

const FILE: &str = ":020000040800F2\r\n:0402000001020304F0\n; note\n:020000021000EC\n:00000001FF\n";
const RECORDS: &[u8] = b"\x05\0\0\x04\x08\0\x06\xff\xfe\0abc\x03\0\0\x01";

fn record(fields: &[u8]) -> String {
    let bytes = [&[fields.len().saturating_sub(3) as u8], fields].concat();
    format!(":{}{:02x}\n", hex::encode(&bytes), sum(&bytes).wrapping_neg())
}

libfuzzer_sys::fuzz_target!(init: sow([FILE.into(), RECORDS.into()]), |input: &[u8]| {
    read_firmware(input);
    read_firmware(pieces(input).map(record).collect::<String>().as_bytes());
});
