//! The register map: byte offsets, fields and encodings.
//!
//! ```
//! use hbs_hal::regs::{self, status};
//!
//! assert_eq!(regs::STATUS % 4, 0);
//! assert!(status::BUSY.is_set(status::BUSY.put(1)));
//! ```

#[rustfmt::skip]
mod map;

pub use map::*;

/// A run of bits in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    shift: u32,
    mask: u32,
}

impl Field {
    const fn new(shift: u32, width: u32) -> Self {
        Self { shift, mask: u32::MAX >> (32 - width) }
    }

    /// This field's value in `word`.
    pub const fn get(self, word: u32) -> u32 {
        (word >> self.shift) & self.mask
    }

    /// Whether any of this field's bits is set in `word`.
    pub const fn is_set(self, word: u32) -> bool {
        self.get(word) != 0
    }

    /// A word with the low bits of `value` in this field, and zero elsewhere.
    pub const fn put(self, value: u32) -> u32 {
        (value & self.mask) << self.shift
    }
}
