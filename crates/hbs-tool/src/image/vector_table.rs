//! What the start of firmware shows: blank room for a header, and a Cortex-M vector table.
//!
//! These are guesses from the bytes. The Armv7-M Architecture Reference Manual, B1.5.3, has the table.

use std::ops::RangeInclusive;

use crate::firmware::is_blank;

const WORD_LEN: usize = 4;
/// The initial stack pointer, and the exceptions of the core.
const SYSTEM_VECTORS: usize = 16;
const MAX_INTERRUPTS: usize = 496;
/// VTOR ignores the lowest seven bits of an address.
pub const MIN_ALIGNMENT: usize = 128;
/// Where Cortex-M parts have the RAM for a stack.
const RAM: RangeInclusive<u32> = 0x1000_0000..=0x4000_0000;
/// Two addresses this close are taken to lie in one memory.
const NEAR: u32 = 16 << 20;
/// The bit that is set in every handler's address.
const THUMB: u32 = 1;

pub struct VectorTable {
    /// The address of the reset handler.
    pub reset: u32,
    pub interrupts: usize,
}

impl VectorTable {
    /// The table at the start of `code`, if there seems to be one.
    pub fn find(code: &[u8]) -> Option<Self> {
        let mut words = code.as_chunks::<WORD_LEN>().0.iter().copied().map(u32::from_le_bytes);
        let stack = words.next().filter(|stack| stack % 8 == 0 && RAM.contains(stack))?;
        let reset = words.next().filter(|&reset| reset & THUMB != 0 && reset != u32::MAX)?;
        let is_handler = |word: u32| {
            word & THUMB != 0 && (word.abs_diff(reset) < NEAR || word.abs_diff(stack) < NEAR)
        };
        // A reserved vector is zero, but zeros after the last handler are padding.
        let vectors = words.skip(SYSTEM_VECTORS - 2).take(MAX_INTERRUPTS);
        let vectors: Vec<_> = vectors.take_while(|&word| word == 0 || is_handler(word)).collect();
        let interrupts = vectors.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1);
        Some(Self { reset: reset & !THUMB, interrupts })
    }

    /// What the table's address must be a multiple of.
    pub fn alignment(&self) -> usize {
        (WORD_LEN * (SYSTEM_VECTORS + self.interrupts)).next_power_of_two().max(MIN_ALIGNMENT)
    }

    /// Whether the firmware was linked to lie within `len` bytes from `address`.
    pub fn runs_at(&self, address: u32, len: usize) -> bool {
        self.reset.checked_sub(address).is_some_and(|offset| (offset as usize) < len)
    }
}

/// The blank bytes before the first word of code. It is 0 if no code follows.
pub fn blank_room(firmware: &[u8]) -> usize {
    let mut words = firmware.chunks(WORD_LEN);
    let Some(blank) = words.next().filter(|first| is_blank(first)) else { return 0 };
    let first_code = words.position(|word| !blank.starts_with(word));
    first_code.map_or(0, |blank_words| WORD_LEN * (blank_words + 1))
}
