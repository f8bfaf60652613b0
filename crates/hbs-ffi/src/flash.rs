//! A C flash driver as a Rust one.

use embedded_storage::nor_flash::{ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};

use crate::hbs_flash;

pub struct Flash<'a>(&'a hbs_flash);

impl<'a> Flash<'a> {
    /// # Safety
    /// `flash` is null, or points to a description that is true for `'a`.
    pub unsafe fn new(flash: *const hbs_flash) -> Option<Self> {
        // SAFETY: the caller's promise.
        let flash = unsafe { flash.as_ref() }?;
        (!flash.mapped.is_null() || flash.read.is_some()).then_some(Self(flash))
    }

    /// The whole flash if it is mapped, and otherwise nothing.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the promise to `new`. The flash only changes through `&mut self`.
        unsafe { crate::slice(self.0.mapped, self.0.size as usize) }.unwrap_or_default()
    }

    /// Runs `call` if the range lies in the flash.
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
        self.within(offset, len, || match self.bytes().get(offset as usize..) {
            Some(mapped) if mapped.len() >= len => {
                bytes.copy_from_slice(&mapped[..len]);
                Some(0)
            }
            // SAFETY: the promise to `new`; `bytes` has `len` bytes.
            _ => Some(unsafe { self.0.read?(self.0.context, offset, bytes.as_mut_ptr(), len) }),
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
        // SAFETY: the promise to `new`.
        self.within(from, len, || Some(unsafe { self.0.erase?(self.0.context, from, len) }))
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        self.within(offset, bytes.len(), || {
            // SAFETY: the promise to `new`.
            Some(unsafe { self.0.write?(self.0.context, offset, bytes.as_ptr(), bytes.len()) })
        })
    }
}
