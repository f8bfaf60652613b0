//! SHA-256 for the caller, who need not link a second one.

use hbs_core::{HashEngine, HashFn, Source};

use crate::key::hbs_key;
use crate::source::{Reader, hbs_source};
use crate::status::{
    HBS_ERROR_ARGUMENT, HBS_ERROR_FLASH, HBS_ERROR_HASH_UNIT, failure_status, hbs_status, status_of,
};
use crate::{engine, pointer};

/// The length of a SHA-256 digest.
pub const HBS_DIGEST_LEN: usize = 32;

/// How many bytes are read at once.
const CHUNK_LEN: usize = 256;

/// # Safety
/// `digest` is null, or valid for writing `HBS_DIGEST_LEN` bytes during `'a`.
unsafe fn digest_room<'a>(digest: *mut u8) -> Result<&'a mut [u8; HBS_DIGEST_LEN], hbs_status> {
    // SAFETY: our caller keeps a pointer that is not null valid.
    unsafe { digest.cast::<[u8; HBS_DIGEST_LEN]>().as_mut() }.ok_or(HBS_ERROR_ARGUMENT)
}

/// Writes the hash by which an image names `key` to the `HBS_DIGEST_LEN` bytes at `hash`. It is the
/// hash that `hbs pubkey --format key-hash` prints, and the one to record for measured boot.
///
/// # Safety
/// Each pointer is null or valid, and so is all that it leads to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_key_hash(key: *const hbs_key, hash: *mut u8) -> hbs_status {
    status_of(|| {
        // SAFETY: the C caller keeps the key and its bytes valid.
        let key = unsafe { pointer::required(key)?.trusted() }?;
        // SAFETY: the C caller passes null, or room for a digest.
        let hash = unsafe { digest_room(hash) }?;

        let mut engine = engine::open!();
        let mut stream = engine.begin(HashFn::Sha256).map_err(|_| HBS_ERROR_HASH_UNIT)?;
        engine.update(&mut stream, key.as_bytes()).map_err(|_| HBS_ERROR_HASH_UNIT)?;
        engine.finish(&mut stream, hash).map_err(|_| HBS_ERROR_HASH_UNIT)
    })
}

/// Writes the SHA-256 digest of `source` to the `HBS_DIGEST_LEN` bytes at `digest`.
///
/// # Safety
/// Each pointer is null or valid, and so is all that it leads to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_sha256(source: *const hbs_source, digest: *mut u8) -> hbs_status {
    status_of(|| {
        // SAFETY: the C caller describes the source truly.
        let mut source = unsafe { Reader::new(source) }?;
        // SAFETY: the C caller passes null, or room for a digest.
        let digest = unsafe { digest_room(digest) }?;

        let mut engine = engine::open!();
        let mut stream = engine.begin(HashFn::Sha256).map_err(|_| HBS_ERROR_HASH_UNIT)?;
        let mut buffer = [0; CHUNK_LEN];
        let len = source.len();
        let mut done = match source.mapped(0, len) {
            Some(all) => {
                engine.update(&mut stream, all).map_err(|_| HBS_ERROR_HASH_UNIT)?;
                len
            }
            None => engine.update_from(&mut stream, &mut source, 0..len).map_err(failure_status)?,
        };
        while done < source.len() {
            let chunk = &mut buffer[..CHUNK_LEN.min(source.len() - done)];
            source.read(done, chunk).map_err(|_| HBS_ERROR_FLASH)?;
            engine.update(&mut stream, chunk).map_err(|_| HBS_ERROR_HASH_UNIT)?;
            done += chunk.len();
        }
        engine.finish(&mut stream, digest).map_err(|_| HBS_ERROR_HASH_UNIT)
    })
}
