//! What the functions return. A status is a plain integer, because C can put any value in an
//! enumeration and compilers disagree about its size.

use hbs_boot::{Error, Failure};

/// `HBS_OK`, or one of the `HBS_ERROR_` values. Success is not zero: compare with `HBS_OK`.
pub type hbs_status = u32;

/// Success. No cleared, erased or slightly disturbed word looks like it.
pub const HBS_OK: hbs_status = 0x3ca5_965a;
/// A pointer is null, or a scheme or slot is unknown, or there are more than 32 keys.
pub const HBS_ERROR_ARGUMENT: hbs_status = 1;
/// There is no image header.
pub const HBS_ERROR_NO_IMAGE: hbs_status = 2;
/// The image is malformed, cut short, or larger than its slot.
pub const HBS_ERROR_MALFORMED: hbs_status = 3;
/// The image does not match its digest.
pub const HBS_ERROR_DIGEST: hbs_status = 4;
/// The image has no signature by a trusted key.
pub const HBS_ERROR_UNKNOWN_KEY: hbs_status = 5;
/// The key that signed the image is revoked.
pub const HBS_ERROR_REVOKED: hbs_status = 6;
/// The signature does not verify.
pub const HBS_ERROR_SIGNATURE: hbs_status = 7;
/// The image's security counter is too low.
pub const HBS_ERROR_ROLLBACK: hbs_status = 8;
/// The image cannot run in this slot, or names no slot: sign it with `--rom-fixed`.
pub const HBS_ERROR_NOT_EXECUTABLE: hbs_status = 9;
/// The key is damaged, or its set is not among those that the library was built for, or that the
/// accelerator serves.
pub const HBS_ERROR_KEY: hbs_status = 10;
/// A flash function failed, or the flash did not keep what was written.
pub const HBS_ERROR_FLASH: hbs_status = 11;
/// The layout does not fit the flash, or has an unknown flag.
pub const HBS_ERROR_LAYOUT: hbs_status = 12;
/// Neither slot holds an image that may boot.
pub const HBS_ERROR_NOTHING_TO_BOOT: hbs_status = 13;
/// The chip's hash unit or the accelerator failed, which says nothing about the signature.
pub const HBS_ERROR_HASH_UNIT: hbs_status = 14;
/// The image failed the classical signature check, or your `approve` function refused it.
pub const HBS_ERROR_VETOED: hbs_status = 15;
/// The image's vector table is not aligned as `vector_alignment` demands.
pub const HBS_ERROR_MISALIGNED: hbs_status = 16;
/// The image is new, and `hbs_mark_pending` was not called for it.
pub const HBS_ERROR_NOT_PENDING: hbs_status = 17;
/// One of your buffers is too small for this image.
pub const HBS_ERROR_BUFFER: hbs_status = 18;
/// No accelerator of this release answers. Check its address or its wiring, and the bitstream.
pub const HBS_ERROR_NO_ACCELERATOR: hbs_status = 19;

/// The status for the outcome of a function's work.
pub(crate) fn status_of(work: impl FnOnce() -> Result<(), hbs_status>) -> hbs_status {
    work().err().unwrap_or(HBS_OK)
}

pub(crate) fn failure_status<E>(failure: impl Into<Failure<E>>) -> hbs_status {
    match failure.into() {
        Failure::Refused(error) => error_status(error),
        Failure::Engine(_) => HBS_ERROR_HASH_UNIT,
    }
}

pub(crate) fn error_status(error: Error) -> hbs_status {
    match error {
        Error::NoImage => HBS_ERROR_NO_IMAGE,
        Error::Digest => HBS_ERROR_DIGEST,
        Error::UnknownKey => HBS_ERROR_UNKNOWN_KEY,
        Error::Revoked => HBS_ERROR_REVOKED,
        Error::Signature(_) => HBS_ERROR_SIGNATURE,
        Error::Rollback => HBS_ERROR_ROLLBACK,
        Error::NotExecutable | Error::WrongSlot | Error::NoSlot => HBS_ERROR_NOT_EXECUTABLE,
        Error::Key(_) | Error::Unsupported | Error::ClassicalKey => HBS_ERROR_KEY,
        Error::TooManyKeys => HBS_ERROR_ARGUMENT,
        Error::Flash => HBS_ERROR_FLASH,
        Error::Layout => HBS_ERROR_LAYOUT,
        Error::NothingToBoot => HBS_ERROR_NOTHING_TO_BOOT,
        Error::Vetoed => HBS_ERROR_VETOED,
        Error::Misaligned => HBS_ERROR_MISALIGNED,
        Error::NotPending => HBS_ERROR_NOT_PENDING,
        Error::BufferTooSmall => HBS_ERROR_BUFFER,
        _ => HBS_ERROR_MALFORMED,
    }
}
