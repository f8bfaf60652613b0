use std::ffi::c_void;
use std::ptr::{null, null_mut};

use hbs_boot::build::Image;
use hbs_boot::format::{Header, tlv};
use hbs_core::{PublicKey, SoftEngine};
use hbs_testkit::{WHOLE, generate, secret, sign};

use super::*;

struct Release {
    public: PublicKey,
    image: Image,
    signature: Vec<u8>,
}

impl Release {
    fn new() -> Self {
        let mut key = generate(SoftEngine::new(), secret("5/4".parse().unwrap(), 1), WHOLE);
        let version = "1.2.3+4".parse().unwrap();
        let header = Header { header_size: 64, version, ..Header::default() };
        let counter = [(tlv::SECURITY_COUNTER, &[7, 0, 0, 0][..])];
        let mut image = Image::new(header, &[0x42; 700], &counter).unwrap();
        let signature = sign(&mut key, &image.digest());
        image.add_signature(key.public_key(), &signature, tlv::LMS).unwrap();
        Self { public: key.public_key().clone(), image, signature }
    }

    fn key(&self) -> hbs_key {
        let bytes = self.public.as_bytes();
        hbs_key { scheme: HBS_SCHEME_HSS, bytes: bytes.as_ptr(), len: bytes.len() }
    }
}

unsafe extern "C" fn read(cells: *mut c_void, offset: u32, bytes: *mut u8, len: usize) -> i32 {
    // SAFETY: the library keeps to the flash's size, which is that of `cells`.
    unsafe { bytes.copy_from(cells.cast::<u8>().add(offset as usize), len) };
    0
}

unsafe extern "C" fn write(cells: *mut c_void, offset: u32, bytes: *const u8, len: usize) -> i32 {
    // SAFETY: as in `read`.
    unsafe { bytes.copy_to(cells.cast::<u8>().add(offset as usize), len) };
    0
}

unsafe extern "C" fn broken(_: *mut c_void, _: u32, _: *mut u8, _: usize) -> i32 {
    -5
}

fn external(cells: &mut [u8]) -> hbs_flash {
    let (size, context) = (cells.len() as u32, cells.as_mut_ptr().cast());
    hbs_flash { context, size, mapped: null(), read: Some(read), write: Some(write), erase: None }
}

#[test]
fn a_detached_signature_is_verified() {
    let release = Release::new();
    let (digest, signature) = (release.image.digest(), &release.signature);
    // SAFETY: each pointer is null or valid for its length.
    let verify = |key: *const hbs_key, message, len| unsafe {
        hbs_verify(key, message, len, signature.as_ptr(), signature.len())
    };
    assert_eq!(verify(&release.key(), digest.as_ptr(), 32), HBS_OK);
    assert_eq!(verify(&release.key(), digest.as_ptr(), 31), HBS_ERROR_SIGNATURE);
    assert_eq!(verify(&release.key(), null(), 0), HBS_ERROR_SIGNATURE);
    assert_eq!(verify(&release.key(), null(), 32), HBS_ERROR_ARGUMENT);
    assert_eq!(verify(null(), digest.as_ptr(), 32), HBS_ERROR_ARGUMENT);
    assert_eq!(verify(&hbs_key { scheme: 9, ..release.key() }, null(), 0), HBS_ERROR_ARGUMENT);
    assert_eq!(verify(&hbs_key { len: 59, ..release.key() }, null(), 0), HBS_ERROR_KEY);
}

#[test]
fn an_image_is_verified_in_mapped_and_in_external_flash() {
    let release = Release::new();
    let mut cells = [&[0xff; 100], release.image.as_bytes()].concat();
    let (key, size) = (release.key(), release.image.as_bytes().len() as u32);
    let verify = |flash: &hbs_flash, count, counter, revoked| {
        let (trust, mut image) =
            (hbs_trust { keys: &key, count, lms_tlv: 0 }, hbs_image::default());
        let floor = hbs_floor { counter, revoked };
        // SAFETY: the pointers are valid, and a count above 32 is refused before keys are read.
        (unsafe { hbs_image_verify(&trust, floor, flash, 100, size, &mut image) }, image)
    };

    let flash = external(&mut cells);
    let mapped = hbs_flash { mapped: flash.context.cast(), read: None, ..flash };
    for flash in [&flash, &mapped] {
        let (status, image) = verify(flash, 1, 7, 0);
        assert_eq!((status, image.digest), (HBS_OK, release.image.digest()));
        assert_eq!((image.major, image.minor, image.revision, image.build), (1, 2, 3, 4));
        assert_eq!((image.body_offset, image.body_size, image.floor.counter), (64, 700, 7));
        assert_eq!(verify(flash, 1, 8, 0), (HBS_ERROR_ROLLBACK, hbs_image::default()));
        assert_eq!(verify(flash, 1, 0, 1).0, HBS_ERROR_REVOKED);
        assert_eq!(verify(flash, 0, 0, 0).0, HBS_ERROR_UNKNOWN_KEY);
        assert_eq!(verify(flash, 33, 0, 0).0, HBS_ERROR_ARGUMENT);
        assert_eq!(verify(&hbs_flash { size, ..*flash }, 1, 0, 0).0, HBS_ERROR_FLASH);
    }
    assert_eq!(verify(&hbs_flash { read: Some(broken), ..flash }, 1, 0, 0).0, HBS_ERROR_FLASH);
    assert_eq!(verify(&hbs_flash { read: None, ..flash }, 1, 0, 0).0, HBS_ERROR_ARGUMENT);
    // SAFETY: null pointers are allowed.
    let status =
        unsafe { hbs_image_verify(null(), hbs_floor::default(), null(), 0, 0, null_mut()) };
    assert_eq!(status, HBS_ERROR_ARGUMENT);
}

#[test]
fn confirming_writes_one_flag() {
    let mut cells = vec![0xff; 1024];
    let flash = external(&mut cells);
    let layout = hbs_layout {
        base: 0,
        slots: [512, 768],
        slot_size: 256,
        ledger: 0,
        page_size: 256,
        align: 8,
        flags: 0,
    };
    // SAFETY: the pointers are valid.
    let confirm =
        |flash: &hbs_flash, layout: &hbs_layout, slot| unsafe { hbs_confirm(flash, layout, slot) };
    assert_eq!(confirm(&flash, &layout, 2), HBS_ERROR_ARGUMENT);
    assert_eq!(confirm(&flash, &hbs_layout { slot_size: 512, ..layout }, 1), HBS_ERROR_LAYOUT);
    assert_eq!(confirm(&flash, &hbs_layout { flags: 2, ..layout }, 1), HBS_ERROR_LAYOUT);
    assert_eq!(confirm(&hbs_flash { write: None, ..flash }, &layout, 1), HBS_ERROR_FLASH);
    assert_eq!(confirm(&flash, &layout, 1), HBS_OK);
    let written: Vec<_> = cells.into_iter().enumerate().filter(|&(_, byte)| byte != 0xff).collect();
    assert_eq!(written, [(1024 - 24, 1)]);
}
