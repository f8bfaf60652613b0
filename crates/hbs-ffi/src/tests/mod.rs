//! The functions, called as C calls them. A static library cannot have tests outside itself.

#[cfg(accelerator = "spi")]
mod accelerator;
mod boot;
mod engines;
mod image;
mod signature;

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::null;

use hbs_boot::build::Image;
use hbs_boot::format::{Header, flag, tlv};
use hbs_core::{PublicKey, SoftEngine};
use hbs_testkit::{TestKey, WHOLE, generate, secret, sign};

use crate::*;

const SET: &str = "5/4";
const COUNTER: u32 = 7;
const HEADER_SIZE: u16 = 64;
const BODY_SIZE: usize = 700;
/// A vendor's protected entry.
const BOARD_TLV: u16 = 0xa0;
const BOARD: &[u8] = b"rev C";

fn signing_key() -> TestKey<SoftEngine> {
    signing_key_of(SET)
}

fn signing_key_of(set: &str) -> TestKey<SoftEngine> {
    generate(SoftEngine::new(), secret(set.parse().unwrap(), 1), WHOLE)
}

/// Version 1.2.3+4, for the slot at `address`.
fn unsigned(address: u32) -> Image {
    let header = Header {
        header_size: HEADER_SIZE,
        version: "1.2.3+4".parse().unwrap(),
        load_address: address,
        flags: flag::ROM_FIXED,
        ..Header::default()
    };
    let protected = [(tlv::SECURITY_COUNTER, &COUNTER.to_le_bytes()[..]), (BOARD_TLV, BOARD)];
    Image::new(header, &[0x42; BODY_SIZE], &protected).unwrap()
}

struct Release {
    public: PublicKey,
    image: Image,
    signature: Vec<u8>,
}

impl Release {
    fn at(address: u32) -> Self {
        Self::of(SET, address)
    }

    fn of(set: &str, address: u32) -> Self {
        let mut key = signing_key_of(set);
        let mut image = unsigned(address);
        let signature = sign(&mut key, &image.digest());
        image.add_signature(key.public_key(), &signature, tlv::LMS).unwrap();
        Self { public: key.public_key().clone(), image, signature }
    }

    fn key(&self) -> hbs_key {
        let bytes = self.public.as_bytes();
        hbs_key { scheme: HBS_SCHEME_HSS, bytes: bytes.as_ptr(), len: bytes.len() }
    }
}

fn trusting(key: &hbs_key) -> hbs_checks {
    // SAFETY: the header promises that a zeroed `hbs_checks` is valid.
    hbs_checks { keys: key, key_count: 1, ..unsafe { std::mem::zeroed() } }
}

fn are_equal(roots: &hbs_roots) -> bool {
    roots.len >= HBS_MIN_ROOT_LEN && roots.computed[..roots.len] == roots.expected[..roots.len]
}

/// What an earlier, successful verification left behind.
fn stale_roots() -> hbs_roots {
    hbs_roots { computed: [1; _], expected: [1; _], len: 32 }
}

/// A flash behind C functions, which logs the ranges that they read.
struct Chip {
    cells: Vec<u8>,
    reads: Vec<Range<usize>>,
    /// A word whose ECC a torn write has spoilt.
    torn: Option<usize>,
}

impl Chip {
    fn new(cells: Vec<u8>) -> Self {
        Self { cells, reads: Vec::new(), torn: None }
    }

    fn external(&mut self) -> hbs_flash {
        hbs_flash {
            size: self.cells.len() as u32,
            context: (&raw mut *self).cast(),
            mapped: null(),
            read: Some(read),
            write: Some(write),
            erase: None,
        }
    }

    fn has_read(&self, offset: usize) -> bool {
        self.reads.iter().any(|range| range.contains(&offset))
    }
}

unsafe extern "C" fn read(chip: *mut c_void, offset: u32, bytes: *mut u8, len: usize) -> i32 {
    // SAFETY: each test passes a `Chip` as the context, and leaves it alone during the call.
    let chip = unsafe { &mut *chip.cast::<Chip>() };
    let range = offset as usize..offset as usize + len;
    chip.reads.push(range.clone());
    if chip.torn.is_some_and(|torn| range.contains(&torn)) {
        return -5;
    }
    // SAFETY: the library gives room for `len` bytes.
    unsafe { bytes.copy_from(chip.cells[range].as_ptr(), len) };
    0
}

unsafe extern "C" fn write(chip: *mut c_void, offset: u32, bytes: *const u8, len: usize) -> i32 {
    // SAFETY: each test passes a `Chip` as the context, and leaves it alone during the call.
    let chip = unsafe { &mut *chip.cast::<Chip>() };
    // SAFETY: the library gives `len` bytes.
    unsafe { bytes.copy_to(chip.cells[offset as usize..][..len].as_mut_ptr(), len) };
    0
}
