//! Firmware and images as other tools make them, and what a HEX file writes to flash.

use std::collections::BTreeMap;

use hbs_boot::build::Image;
use hbs_boot::format::{Header, flag};
use serde_json::Value;

use crate::site::Site;

/// The slot for which [`cortex_m`] is linked, after a header of 0x200 bytes.
pub const SLOT: u32 = 0x0802_0000;
pub const MAGIC_ALIGN_8: &[u8] =
    b"\x77\xc2\x95\xf3\x60\xd2\xef\x7f\x35\x52\x50\x0f\x2c\xb6\x79\x80";
pub const MAGIC_ALIGN_32: &[u8] = b"\x20\0\x2d\xe1\x5d\x29\x41\x0b\x8d\x77\x67\x9c\x11\x0f\x1f\x8a";

/// The bytes that are written, by address.
pub type Flash = BTreeMap<u32, u8>;

/// A vector table with this many interrupts, and some code.
pub fn cortex_m(interrupts: usize) -> Vec<u8> {
    let handlers = vec![SLOT + 0x301; 15 + interrupts];
    let words = [0x2001_0000].into_iter().chain(handlers).chain([0x4770_bf00; 201]);
    words.flat_map(u32::to_le_bytes).collect()
}

/// A header for [`SLOT`].
pub fn header() -> Header {
    Header { header_size: 0x200, load_address: SLOT, flags: flag::ROM_FIXED, ..Header::default() }
}

/// An image as imgtool makes it without a key.
pub fn image(header: Header, protected: &[(u16, &[u8])]) -> Vec<u8> {
    Image::new(header, &cortex_m(8), protected).unwrap().as_bytes().to_vec()
}

/// Appends an entry to the plain area, as imgtool does with a signature.
pub fn with_entry(mut image: Vec<u8>, tag: u16, value: &[u8]) -> Vec<u8> {
    let area = Image::parse(&image).unwrap().hashed_bytes().len();
    image.extend([&tag.to_le_bytes(), &(value.len() as u16).to_le_bytes(), value].concat());
    let area_len = (image.len() - area) as u16;
    image[area + 2..area + 4].copy_from_slice(&area_len.to_le_bytes());
    image
}

pub fn at(address: u32, bytes: &[u8]) -> Flash {
    (address..).zip(bytes.iter().copied()).collect()
}

/// Intel HEX with one byte in each record.
pub fn to_hex(flash: &Flash) -> String {
    let record = |fields: &[u8]| {
        let checksum = fields.iter().fold(0u8, |sum, byte| sum.wrapping_sub(*byte));
        format!(":{}{checksum:02x}\n", hex::encode(fields))
    };
    let write = |(address, &byte): (&u32, &u8)| {
        let [a, b, c, d] = address.to_be_bytes();
        record(&[2, 0, 0, 4, a, b]) + &record(&[1, c, d, 0, byte])
    };
    flash.iter().map(write).collect::<String>() + ":00000001FF\n"
}

pub fn from_hex(file: &[u8]) -> Flash {
    let mut flash = Flash::new();
    let mut page = [0; 2];
    for line in str::from_utf8(file).unwrap().lines() {
        match hex::decode(&line[1..]).unwrap()[..] {
            [_, c, d, 0, ref data @ .., _] => {
                flash.extend(at(u32::from_be_bytes([page[0], page[1], c, d]), data));
            }
            [2, 0, 0, 4, a, b, _] => page = [a, b],
            _ => assert_eq!(line, ":00000001FF"),
        }
    }
    flash
}

/// Checks that a result has one warning, with these words in it.
#[track_caller]
pub fn assert_warns(result: &Value, words: &str) {
    let warnings = result["warnings"].as_array().unwrap();
    let is_it = |warning: &Value| warning.as_str().unwrap().contains(words);
    assert!(matches!(&warnings[..], [only] if is_it(only)), "`{words}` in {warnings:?}");
}

#[track_caller]
pub fn assert_quiet(result: &Value) {
    assert_eq!(result["warnings"], serde_json::json!([]));
}

impl Site {
    /// Runs `image sign` with the key `k`.
    #[track_caller]
    pub fn sign_image(&self, words: &str) -> Value {
        self.json(&format!("image sign --key k.key {words}"))
    }

    /// Checks that `image sign` refuses with this text, and spends no index.
    #[track_caller]
    pub fn refuses_image(&self, words: &str, text: &str) {
        let before = self.read("k.key");
        self.says(&format!("image sign --key k.key {words}"), 2, text);
        assert!(self.read("k.key") == before, "{words} changed the key");
    }

    #[track_caller]
    pub fn digest_of(&self, words: &str) -> Value {
        self.json(&format!("image sign --digest-only --out digest {words}"))
    }
}
