//! Verification of a firmware image that comes in pieces.

use hbs_boot::ImageStream;

use crate::checks::{SecondCheck, anchors, hbs_checks};
use crate::held::{Held, inside};
use crate::image::{hbs_floor, hbs_image};
use crate::key::KeyList;
use crate::status::{HBS_ERROR_ARGUMENT, failure_status, hbs_status, status_of};
use crate::{Engine, engine, pointer};

/// An image's verification in progress. Do not copy or move it between `hbs_image_begin` and
/// `hbs_image_finish`. It owns nothing, so you may drop it unfinished.
#[repr(C)]
pub struct hbs_image_stream {
    /// For the library alone.
    pub opaque: [u64; 96],
}

/// The stream borrows the C caller's buffer.
type HeldStream = Held<ImageStream<'static, Engine>>;

/// Starts to verify an image that comes in pieces, such as a download. The image's entries are kept
/// in `buffer`, which needs the size of the signatures and about 300 bytes more.
///
/// # Safety
/// Each pointer is null or valid. Nothing else uses the buffer until the verification ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_image_begin(
    stream: *mut hbs_image_stream,
    buffer: *mut u8,
    buffer_len: usize,
) -> hbs_status {
    status_of(|| {
        // SAFETY: the C caller passes null, or room for an `hbs_image_stream`, in which ours fits.
        let held = unsafe { HeldStream::emptied(inside(stream)) }?;
        if buffer.is_null() {
            return Err(HBS_ERROR_ARGUMENT);
        }
        // SAFETY: the C caller leaves the buffer to us until the verification ends.
        let buffer = unsafe { core::slice::from_raw_parts_mut(buffer, buffer_len) };
        held.put(ImageStream::new(engine::open!(), buffer).map_err(failure_status)?);
        Ok(())
    })
}

/// Adds the next piece of the image. Bytes after the image's end are ignored. `HBS_OK` here only
/// means that you may go on. After any failure, `hbs_image_finish` fails too.
///
/// # Safety
/// `stream` is null or has been through `hbs_image_begin`. `piece` is null or valid for `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_image_update(
    stream: *mut hbs_image_stream,
    piece: *const u8,
    len: usize,
) -> hbs_status {
    status_of(|| {
        // SAFETY: the C caller passes null, or a stream that `hbs_image_begin` has initialised.
        let held = unsafe { inside::<HeldStream, _>(stream).as_mut() }.ok_or(HBS_ERROR_ARGUMENT)?;
        // SAFETY: the C caller keeps the piece valid for its length.
        let piece = unsafe { pointer::slice(piece, len) }.inspect_err(|_| held.clear())?;
        held.get()?.update(piece).map_err(failure_status)
    })
}

/// Ends the verification, with the verdict that `hbs_image_verify_with` gives on all the pieces
/// together. On success it fills `image`, unless that is null.
///
/// # Safety
/// `stream` is null or has been through `hbs_image_begin`. Each other pointer is null or valid, and
/// so is all that it leads to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_image_finish(
    stream: *mut hbs_image_stream,
    checks: *const hbs_checks,
    floor: hbs_floor,
    image: *mut hbs_image,
) -> hbs_status {
    status_of(|| {
        // SAFETY: the C caller passes null, or a stream that `hbs_image_begin` has initialised.
        let held = unsafe { inside::<HeldStream, _>(stream).as_mut() };
        let stream = held.ok_or(HBS_ERROR_ARGUMENT)?.take()?;
        let mut keys = KeyList::EMPTY;
        // SAFETY: the C caller keeps `checks` and all that it leads to valid during this call.
        let trust = unsafe { anchors(checks, &mut keys) }?;
        // SAFETY: the C caller keeps `checks` and all that it leads to valid during this call.
        let mut check = unsafe { SecondCheck::new(checks) }?;
        let verified =
            stream.finish_with(&trust, &mut check, floor.into()).map_err(failure_status)?;
        // SAFETY: the C caller passes null, or room for an `hbs_image`.
        unsafe { pointer::give(image, (&verified).into()) };
        Ok(())
    })
}
