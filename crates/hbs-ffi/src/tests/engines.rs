//! The engines that `HBS_SHA256` selects. `tests/c/hash_unit.c` runs the public vectors on a unit.

use std::cell::{Cell, RefCell};
use std::slice;

use hbs_boot::{Floor, Trust, TrustedKey};
use hbs_core::engine::SplitEngine;
use hbs_core::{AnySet, HashEngine, HashFn};
use sha2::{Digest, Sha256};

use super::*;
use crate::engine::{Builtin, OnCompression, OnUnit};

type UnitForImages = SplitEngine<OnUnit, SoftEngine>;

thread_local! {
    static UNIT: RefCell<Sha256> = RefCell::default();
    /// The bytes that the program's functions were given.
    static HASHED: Cell<usize> = const { Cell::new(0) };
}

#[unsafe(no_mangle)]
extern "C" fn hbs_sha256_unit_start() -> i32 {
    UNIT.take();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hbs_sha256_unit_update(bytes: *const u8, len: usize) -> i32 {
    HASHED.set(HASHED.get() + len);
    // SAFETY: the library gives `len` bytes.
    UNIT.with_borrow_mut(|unit| unit.update(unsafe { slice::from_raw_parts(bytes, len) }));
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hbs_sha256_unit_finish(digest: *mut [u8; HBS_DIGEST_LEN]) -> i32 {
    // SAFETY: the library gives room for a digest.
    unsafe { *digest = UNIT.take().finalize().into() };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hbs_sha256_compress(
    state: *mut [u32; 8],
    blocks: *const [u8; 64],
    count: usize,
) -> i32 {
    HASHED.set(HASHED.get() + 64 * count);
    // SAFETY: the library gives a state and `count` blocks.
    unsafe { sha2::block_api::compress256(&mut *state, slice::from_raw_parts(blocks, count)) };
    0
}

/// Verifies an image, and returns how many bytes the program's functions hashed.
fn bytes_hashed_with<E: HashEngine + Builtin>(release: &Release) -> usize {
    let keys = [TrustedKey::from(&release.public)];
    let trust = Trust::<AnySet>::new(&keys);
    let engine = &mut { E::NEW };
    assert!(hbs_boot::verify(engine, &trust, Floor::LOWEST, release.image.as_bytes()).is_ok());
    HASHED.take()
}

/// One test, because all threads share the unit's count of starts.
#[test]
fn the_programs_functions_do_their_share_and_no_hash_takes_over_another() {
    let release = Release::at(0);
    let image_len = release.image.hashed_bytes().len();
    let key_len = TrustedKey::from(&release.public).as_bytes().len();
    assert_eq!(bytes_hashed_with::<UnitForImages>(&release), image_len + key_len);
    assert!(bytes_hashed_with::<OnUnit>(&release) > 10 * image_len);
    assert!(bytes_hashed_with::<OnCompression>(&release) > 10 * image_len);

    let mut first = OnUnit::NEW;
    let mut second = OnUnit::NEW;
    let mut interrupted = first.begin(HashFn::Sha256).ok().unwrap();
    assert!(second.begin(HashFn::Sha256).is_ok());
    assert!(first.finish(&mut interrupted, &mut [0; HBS_DIGEST_LEN]).is_err());
}
