//! Signatures in text and DER. A file is either left alone, or gives a well-formed signature.
#![no_main]

use hbs_core::SignatureInfo;
use hbs_fuzz::signature_file::wire_format;
use hbs_fuzz::{QUICK, Sample, sow};

fn der(tag: u8, content: &[u8]) -> Vec<u8> {
    [&[tag, 0x82][..], &(content.len() as u16).to_be_bytes(), content].concat()
}

fn seeds() -> [Vec<u8>; 5] {
    let signature = Sample::of(QUICK, b"").signature;
    let bits = der(3, &[&[0], &signature[..]].concat());
    [
        hex::encode(&signature).into(),
        "-----BEGIN SIGNATURE-----\nBAIAAA==\n-----END SIGNATURE-----\n".into(),
        der(4, &signature),
        der(0x30, &[b"\x30\0", &bits[..]].concat()),
        signature,
    ]
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |input: &[u8]| {
    let signature = wire_format(input);
    assert!(signature == input || SignatureInfo::readings(&signature).next().is_some());
});
