//! Public keys in every encoding. Whatever is read must survive being written and read again.
#![no_main]

use hbs_core::Scheme;
use hbs_fuzz::{SAMPLES, sow};
use hbs_keys::public;

const SCHEMES: [Option<Scheme>; 5] =
    [None, Some(Scheme::Lms), Some(Scheme::Hss), Some(Scheme::Xmss), Some(Scheme::XmssMt)];

fn sequence(content: &[u8]) -> Vec<u8> {
    let length = u8::try_from(content.len()).expect("a short sequence");
    [&[0x30, 0x81][..1 + usize::from(length > 127)], &[length], content].concat()
}

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    SAMPLES.iter().flat_map(|sample| {
        let raw = sample.public.as_bytes();
        let der = public::to_der(&sample.public);
        let pem = public::to_pem(&sample.public);
        let utf16 = format!("\u{feff}{pem}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let signed = sequence(&[b"\x02\x01\x01\x30\0\x30\0\x30\0\x30\0", &der[..]].concat());
        let certificate = sequence(&[&signed[..], b"\x30\0\x03\x01\0"].concat());
        [raw.to_vec(), hex::encode(raw).into(), der, pem.into(), utf16, certificate]
    })
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |input: &[u8]| {
    for scheme in SCHEMES {
        for key in public::readings(input, scheme).unwrap_or_default() {
            assert!(scheme.is_none_or(|scheme| scheme == key.scheme()));
            let again = public::decode(public::to_pem(&key).as_bytes(), Some(key.scheme()));
            assert_eq!(again, Ok(key));
        }
    }
});
