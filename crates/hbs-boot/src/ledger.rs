//! What a device remembers for good: its security counter, and which keys are revoked.

use core::ops::Range;

use embedded_storage::nor_flash::NorFlash;

use crate::Error;
use crate::flash::{self, Aligned, ERASED, MAX_UNIT};

/// A device's anti-rollback state: the minimum security counter, and the revoked keys. It only
/// ever rises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Floor {
    /// The lowest security counter that may boot.
    pub counter: u32,
    /// Bit `i` is set if the trusted key at index `i` is revoked.
    pub revoked: u32,
}

impl Floor {
    /// A new device's floor: any counter, and no key revoked.
    pub const LOWEST: Self = Self { counter: 0, revoked: 0 };

    /// The floor that demands all that either one does.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        Self { counter: self.counter.max(other.counter), revoked: self.revoked | other.revoked }
    }

    /// Whether this floor demands all that `other` does.
    pub(crate) fn includes(self, other: Self) -> bool {
        self.join(other) == self
    }

    pub(crate) fn revokes(&self, key: u8) -> bool {
        (self.revoked >> (u32::from(key) % u32::BITS)) & 1 != 0
    }
}

/// The non-volatile storage of a device's [`Floor`]. Implement it over fuses or a monotonic counter
/// if the chip has them, or use [`FlashLedger`]. Each method gets the flash `F` that holds the slots.
pub trait Ledger<F> {
    /// Returns the floor.
    fn floor(&mut self, flash: &mut F) -> Result<Floor, Error>;

    /// Raises the floor to include `floor`. A power cut must leave a floor between the old one and
    /// the new.
    fn raise(&mut self, flash: &mut F, floor: Floor) -> Result<(), Error>;

    /// The offsets that it takes in that flash, if any. A device refuses a ledger in a slot, which
    /// each update would erase.
    fn range(&self) -> Range<u32> {
        0..0
    }
}

/// A [`Ledger`] in two pages of NOR flash, which the application must be unable to erase.
///
/// Records are appended, and the floor is the join of all whole ones. A record is four
/// little-endian words (`HBL1`, the counter, the revoked keys, a spare) followed by their complements.
/// Programming only clears bits and erasing only sets them, so a record that a power cut tore in
/// either has some bit set in both halves.
///
/// | Power cut while | What is left |
/// |---|---|
/// | writing a record | a torn record, which is skipped: the old floor |
/// | erasing a page | the newest record, which is in the other page |
#[derive(Clone, Copy, Debug)]
pub struct FlashLedger {
    offset: u32,
    page_size: u32,
}

const RECORD_LEN: u32 = MAX_UNIT as u32;
const TAG: u32 = u32::from_le_bytes(*b"HBL1");

type Record = [u8; MAX_UNIT];

fn encode(floor: Floor) -> Record {
    let Floor { counter, revoked } = floor;
    let words = [TAG, counter, revoked, 0, !TAG, !counter, !revoked, !0];
    let mut record = [0; MAX_UNIT];
    for (chunk, word) in record.as_chunks_mut().0.iter_mut().zip(words) {
        *chunk = word.to_le_bytes();
    }
    record
}

fn decode(record: &Record) -> Option<Floor> {
    let word = |index: usize| u32::from_le_bytes(record.as_chunks().0[index]);
    // The spare word is not tested, so a record that uses it still holds the floor up.
    let (words, complements) = record.split_at(MAX_UNIT / 2);
    let is_whole = words.iter().zip(complements).all(|(byte, complement)| *byte == !complement);
    (is_whole && word(0) == TAG).then(|| Floor { counter: word(1), revoked: word(2) })
}

struct Page {
    start: u32,
    floor: Floor,
    /// The offset of the first blank record, or of the page's end.
    free: u32,
}

impl FlashLedger {
    /// A ledger in the two pages that start at `offset`. They must be erased when the device is
    /// made, or at least hold no record.
    pub const fn new(offset: u32, page_size: u32) -> Self {
        Self { offset, page_size }
    }

    fn scan<F: NorFlash>(&self, flash: &mut F) -> Result<[Page; 2], Error> {
        let end = u64::from(self.offset) + 2 * u64::from(self.page_size);
        if !flash::is_page_size::<F>(self.page_size)
            || self.offset & (self.page_size - 1) != 0
            || end > (flash.capacity() as u64).min(u32::MAX.into())
        {
            return Err(Error::Layout);
        }
        let mut pages = [self.offset, self.offset + self.page_size].map(|start| Page {
            start,
            floor: Floor::LOWEST,
            free: start,
        });
        for page in &mut pages {
            while page.free - page.start < self.page_size {
                let mut record = [0; MAX_UNIT];
                flash::read(flash, page.free, &mut record)?;
                if record == [ERASED; MAX_UNIT] {
                    break;
                }
                page.floor = page.floor.join(decode(&record).unwrap_or_default());
                page.free += RECORD_LEN;
            }
        }
        Ok(pages)
    }
}

impl<F: NorFlash> Ledger<F> for FlashLedger {
    fn floor(&mut self, flash: &mut F) -> Result<Floor, Error> {
        let [first, second] = self.scan(flash)?;
        Ok(first.floor.join(second.floor))
    }

    fn raise(&mut self, flash: &mut F, floor: Floor) -> Result<(), Error> {
        let [first, second] = self.scan(flash)?;
        let old = first.floor.join(second.floor);
        let new = old.join(floor);
        if new == old {
            return Ok(());
        }
        let [newest, other] = if first.floor == old { [first, second] } else { [second, first] };
        let offset = if newest.free - newest.start < self.page_size {
            newest.free
        } else {
            flash::erase(flash, other.start, self.page_size)?;
            other.start
        };
        flash::write(flash, offset, &Aligned(encode(new)).0)
    }

    fn range(&self) -> Range<u32> {
        self.offset..self.offset.saturating_add(self.page_size.saturating_mul(2))
    }
}
