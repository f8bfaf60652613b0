//! NOR flash simulated in RAM: a write only clears bits, and the power can fail in any operation.

use super::{STORAGE, halt};
use crate::map::{self, status};

pub const PAGE_SIZE: usize = map::PAGE_SIZE as usize;

/// Replaces `len` words by what `change` makes of each word's index and value.
///
/// # Safety
/// `start` starts `len` words of storage that nothing else refers to.
unsafe fn operate(start: *mut u32, len: usize, change: impl Fn(usize, u32) -> u32) {
    let power = (STORAGE + map::POWER_CUT) as *mut u32;
    // SAFETY: the memory map reserves two words at `power`, and the caller ensures that the words
    // at `start` may be written.
    unsafe {
        let operations_left = power.read_volatile();
        power.write_volatile(operations_left.saturating_sub(1));
        let fails = operations_left == 1;
        let reached = if fails { power.add(1).read_volatile() } else { !0 };
        for index in 0..len {
            let old = start.add(index).read_volatile();
            start.add(index).write_volatile(change(index, old) & reached | old & !reached);
        }
        if fails {
            halt(status::POWER_CUT);
        }
    }
}

/// # Safety
/// `page` starts a page of storage that nothing else refers to.
pub unsafe fn erase(page: *mut u32) {
    // SAFETY: the caller ensures that no reference covers the page, which is this many words long.
    unsafe { operate(page, PAGE_SIZE / 4, |_, _| !0) }
}

/// # Safety
/// `to` starts enough words of storage that nothing else refers to.
pub unsafe fn write(to: *mut u32, words: &[[u8; 4]]) {
    // SAFETY: the caller ensures that no reference covers `words.len()` words at `to`.
    unsafe { operate(to, words.len(), |index, old| old & u32::from_le_bytes(words[index])) }
}
