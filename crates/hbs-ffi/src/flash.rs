//! A C flash driver as a Rust one.

use core::ffi::c_void;

use embedded_storage::nor_flash::{ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};

use crate::pointer;
use crate::status::{HBS_ERROR_ARGUMENT, hbs_status};

/// A NOR flash that reads as 0xFF once erased. Each function returns 0 for success.
#[repr(C)]
pub struct hbs_flash {
    /// Passed to the functions.
    pub context: *mut c_void,
    /// The flash's size in bytes.
    pub size: u32,
    /// Where the flash lies in the address space, or null. The library hashes firmware and
    /// signatures from there without a copy. Flash at address 0 must be described from a later page
    /// on.
    pub mapped: *const u8,
    /// Reads any range. May be null if `mapped` is not. If it is given, the library reads the ledger
    /// and the slots' flags only through it, so a driver can catch the ECC fault of a torn word.
    /// It should then return the bytes as they are: a failed read of the ledger stops the boot.
    pub read: Option<
        unsafe extern "C" fn(context: *mut c_void, offset: u32, bytes: *mut u8, len: usize) -> i32,
    >,
    /// Programs whole units of the layout's `align`. May be null for `hbs_image_verify`.
    pub write: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            offset: u32,
            bytes: *const u8,
            len: usize,
        ) -> i32,
    >,
    /// Erases one page. May be null for `hbs_image_verify` and `hbs_confirm`.
    pub erase: Option<unsafe extern "C" fn(context: *mut c_void, offset: u32, len: usize) -> i32>,
}

pub(crate) struct Flash<'a>(&'a hbs_flash);

impl<'a> Flash<'a> {
    /// # Safety
    /// `flash` is null, or valid during `'a`. Its `mapped` is null or valid for `size` bytes, and
    /// each of its functions accepts its `context` with any range inside the flash.
    pub(crate) unsafe fn new(flash: *const hbs_flash) -> Result<Self, hbs_status> {
        // SAFETY: our caller keeps `flash` valid.
        let flash = unsafe { pointer::required(flash) }?;
        if flash.mapped.is_null() && flash.read.is_none() {
            return Err(HBS_ERROR_ARGUMENT);
        }
        Ok(Self(flash))
    }

    /// The whole flash if it is mapped, and otherwise nothing.
    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: the caller of `new` keeps `mapped` valid. The flash changes only through
        // `&mut self`, so not while this slice lives.
        unsafe { pointer::slice(self.0.mapped, self.0.size as usize) }.unwrap_or_default()
    }

    /// Runs `call` if the range lies in the flash. `call` returns `None` for a missing function.
    fn within(
        &self,
        offset: u32,
        len: usize,
        call: impl FnOnce() -> Option<i32>,
    ) -> Result<(), NorFlashErrorKind> {
        match self.0.size.checked_sub(offset) {
            Some(room) if len <= room as usize && call() == Some(0) => Ok(()),
            _ => Err(NorFlashErrorKind::Other),
        }
    }
}

impl ErrorType for Flash<'_> {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Flash<'_> {
    const READ_SIZE: usize = 1;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        let len = bytes.len();
        self.within(offset, len, || match self.0.read {
            // SAFETY: the caller of `new` gave a function that accepts a range inside the flash,
            // `within` has checked the range, and `bytes` has room for it.
            Some(read) => Some(unsafe { read(self.0.context, offset, bytes.as_mut_ptr(), len) }),
            None => {
                bytes.copy_from_slice(self.bytes().get(offset as usize..)?.get(..len)?);
                Some(0)
            }
        })
    }

    fn capacity(&self) -> usize {
        self.0.size as usize
    }
}

/// The real units are those of the layout, in which `hbs-boot` writes and erases.
impl NorFlash for Flash<'_> {
    const WRITE_SIZE: usize = 1;
    const ERASE_SIZE: usize = 1;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        let len = to.wrapping_sub(from) as usize;
        // SAFETY: the caller of `new` gave a function that accepts a range inside the flash, and
        // `within` has checked the range.
        self.within(from, len, || Some(unsafe { self.0.erase?(self.0.context, from, len) }))
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        self.within(offset, bytes.len(), || {
            // SAFETY: the caller of `new` gave a function that accepts a range inside the flash,
            // `within` has checked the range, and `bytes` fills it.
            Some(unsafe { self.0.write?(self.0.context, offset, bytes.as_ptr(), bytes.len()) })
        })
    }
}
