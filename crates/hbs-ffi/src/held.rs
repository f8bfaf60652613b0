//! A Rust value that lives in a C caller's memory from one call to the next.

use core::mem::MaybeUninit;

use crate::status::{HBS_ERROR_ARGUMENT, hbs_status};

/// Holds a value or nothing. C may copy it, and the value may point to its neighbours, so a copy
/// counts as empty.
pub(crate) struct Held<T> {
    /// This holder's own address while `value` is initialised.
    full_at: usize,
    value: MaybeUninit<T>,
}

impl<T> Held<T> {
    /// Makes an empty holder in memory that may be uninitialised.
    ///
    /// # Safety
    /// `place` is null, or valid for writes during `'a`.
    pub(crate) unsafe fn emptied<'a>(place: *mut Self) -> Result<&'a mut Self, hbs_status> {
        if place.is_null() {
            return Err(HBS_ERROR_ARGUMENT);
        }
        // SAFETY: our caller keeps `place` valid, and `full_at` is all that must be initialised.
        unsafe {
            (*place).full_at = 0;
            Ok(&mut *place)
        }
    }

    fn address(&self) -> usize {
        core::ptr::from_ref(self).addr()
    }

    pub(crate) fn put(&mut self, value: T) {
        self.value.write(value);
        self.full_at = self.address();
    }

    pub(crate) fn clear(&mut self) {
        self.full_at = 0;
    }

    pub(crate) fn get(&mut self) -> Result<&mut T, hbs_status> {
        if self.full_at != self.address() {
            return Err(HBS_ERROR_ARGUMENT);
        }
        // SAFETY: only `put` stores this address, and it initialises the value first.
        Ok(unsafe { self.value.assume_init_mut() })
    }

    pub(crate) fn take(&mut self) -> Result<T, hbs_status> {
        self.get()?;
        self.clear();
        // SAFETY: `get` found the value initialised, and `clear` keeps it from being read again.
        Ok(unsafe { self.value.assume_init_read() })
    }
}

/// SHA-512's state needs this alignment on some CPUs, which is more than C gives an opaque type.
const ALIGN: usize = 16;

/// Where a Rust value lies inside an opaque C type. Null stays null.
pub(crate) fn inside<T, C>(opaque: *mut C) -> *mut T {
    const { assert!(size_of::<T>() + ALIGN <= size_of::<C>() && align_of::<T>() <= ALIGN) };
    opaque.map_addr(|address| address.wrapping_add(ALIGN - 1) & !(ALIGN - 1)).cast()
}
