//! C's pointers, any of which may be null.

use crate::status::{HBS_ERROR_ARGUMENT, hbs_status};

/// # Safety
/// `value` is null, or valid during `'a`.
pub(crate) unsafe fn required<'a, T>(value: *const T) -> Result<&'a T, hbs_status> {
    // SAFETY: our caller keeps a pointer that is not null valid.
    unsafe { value.as_ref() }.ok_or(HBS_ERROR_ARGUMENT)
}

/// Null stands only for an empty slice.
///
/// # Safety
/// `start` is null, or valid for `len` items during `'a`.
pub(crate) unsafe fn slice<'a, T>(start: *const T, len: usize) -> Result<&'a [T], hbs_status> {
    if start.is_null() {
        return if len == 0 { Ok(&[]) } else { Err(HBS_ERROR_ARGUMENT) };
    }
    // SAFETY: `start` is not null, so our caller keeps it valid for `len` items.
    Ok(unsafe { core::slice::from_raw_parts(start, len) })
}

/// Stores a result, unless the caller passed null because it does not want it.
///
/// # Safety
/// `place` is null, or valid for a write.
pub(crate) unsafe fn give<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: `place` is not null, so our caller keeps it valid for a write.
        unsafe { place.write(value) };
    }
}
