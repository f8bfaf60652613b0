//! The place of the two slots in their flash.

use core::ops::Range;

use embedded_storage::nor_flash::NorFlash;

use super::Slot;
use crate::flash::{self, Region};
use crate::format::trailer_size;

/// Where the slots lie in their flash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The address at which the CPU sees the flash's first byte.
    pub base: u32,
    /// The offsets of slots A and B, each at the start of a page.
    pub slots: [u32; 2],
    /// The size of each slot, in whole pages.
    pub slot_size: u32,
    /// The unit of erasing: a power of two, and a multiple of the flash's own.
    pub page_size: u32,
    /// The unit in which flags are written: 8, 16 or 32, and a multiple of the flash's own. It is
    /// imgtool's `--max-align`.
    pub align: u32,
}

impl Layout {
    /// The size of the largest image that a slot holds.
    pub const fn capacity(&self) -> u32 {
        self.slot_size.saturating_sub(trailer_size(self.align))
    }

    /// The slot that `address` lies in. An application can pass that of its own code.
    pub fn slot_at(&self, address: u32) -> Option<Slot> {
        let within = |slot: &Slot| address.wrapping_sub(self.address(*slot)) < self.slot_size;
        [Slot::A, Slot::B].into_iter().find(within)
    }

    pub(super) fn offset(&self, slot: Slot) -> u32 {
        self.slots[slot as usize]
    }

    pub(super) fn address(&self, slot: Slot) -> u32 {
        self.base.wrapping_add(self.offset(slot))
    }

    pub(super) fn region<'a, F>(
        &self,
        flash: &'a mut F,
        map: Option<fn(&F) -> &[u8]>,
        slot: Slot,
    ) -> Region<'a, F> {
        Region { flash, map, offset: self.offset(slot), len: self.capacity() }
    }

    pub(super) fn overlaps(&self, range: Range<u32>) -> bool {
        let meets =
            |&slot: &u32| range.start < slot.saturating_add(self.slot_size) && slot < range.end;
        self.slots.iter().any(meets)
    }

    pub(super) fn fits<F: NorFlash>(&self, flash: &F) -> bool {
        let [a, b] = self.slots;
        let end = a.max(b).checked_add(self.slot_size);
        flash::is_page_size::<F>(self.page_size)
            && (a | b | self.slot_size) & (self.page_size - 1) == 0
            && a.abs_diff(b) >= self.slot_size
            && end.is_some_and(|end| end as usize <= flash.capacity())
            && matches!(self.align, 8 | 16 | 32)
            && self.align as usize >= F::WRITE_SIZE
            && self.capacity() != 0
    }
}
