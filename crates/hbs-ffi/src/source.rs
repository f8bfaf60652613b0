//! Bytes that the library fetches piece by piece.

use core::ffi::c_void;

use hbs_core::{ReadError, Source};

use crate::pointer;
use crate::status::{HBS_ERROR_ARGUMENT, hbs_status};

/// Bytes in memory, or behind a read function. The library fetches each byte at most once, and
/// needs no buffer for the whole. Give either `bytes` or `read`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hbs_source {
    /// The number of bytes.
    pub size: u32,
    /// The bytes, if they are in memory.
    pub bytes: *const u8,
    /// Reads any range and returns 0 for success, as the function in `hbs_flash` does.
    pub read: Option<
        unsafe extern "C" fn(context: *mut c_void, offset: u32, bytes: *mut u8, len: usize) -> i32,
    >,
    /// Passed to `read`.
    pub context: *mut c_void,
    /// The offset that `read` is given for the first byte.
    pub offset: u32,
}

/// An `hbs_source` whose pointers are valid.
pub(crate) struct Reader(hbs_source);

impl Reader {
    /// # Safety
    /// `source` is null or valid. While the reader lives, `bytes` is null or valid for `size`
    /// bytes, and `read` accepts `context` with any range of the source.
    pub(crate) unsafe fn new(source: *const hbs_source) -> Result<Self, hbs_status> {
        // SAFETY: our caller keeps `source` valid.
        let source = *unsafe { pointer::required(source) }?;
        let is_given_once = source.bytes.is_null() == source.read.is_some();
        if !is_given_once || source.offset.checked_add(source.size).is_none() {
            return Err(HBS_ERROR_ARGUMENT);
        }
        Ok(Self(source))
    }
}

impl Source for Reader {
    fn len(&self) -> usize {
        self.0.size as usize
    }

    #[inline(never)]
    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        let len = bytes.len();
        if self.len().checked_sub(offset).is_none_or(|room| len > room) {
            return Err(ReadError);
        }
        let Some(read) = self.0.read else {
            // SAFETY: `new` has seen `bytes` in place of `read`, and its caller keeps them valid.
            // The range lies inside them, as checked above.
            unsafe { bytes.as_mut_ptr().copy_from_nonoverlapping(self.0.bytes.add(offset), len) };
            return Ok(());
        };
        let offset = self.0.offset.wrapping_add(offset as u32);
        // SAFETY: the caller of `new` gave a function that accepts any range of the source. This
        // one was checked above, and `bytes` has room for it.
        match unsafe { read(self.0.context, offset, bytes.as_mut_ptr(), len) } {
            0 => Ok(()),
            _ => Err(ReadError),
        }
    }

    /// Only DMA gains by this. Any other build would grow by a second way to read.
    #[cfg(accelerator = "mmio")]
    fn mapped(&self, offset: usize, len: usize) -> Option<&[u8]> {
        // SAFETY: the caller of `new` keeps `bytes` null, or valid for `size` bytes.
        let whole = unsafe { pointer::slice(self.0.bytes, self.len()) }.ok()?;
        whole.get(offset..)?.get(..len)
    }
}
