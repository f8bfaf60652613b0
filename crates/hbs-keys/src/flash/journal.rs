//! A ring of records in NOR flash that never yields a record older than one it acknowledged.
//!
//! ```text
//! sector:  closing mark | slot | slot | ...
//! slot:    u64 position | u8 version | u16 length | payload | check (8) | commit mark
//! ```
//!
//! Numbers are big-endian. The closing mark, a slot's body and its commit mark each fill whole
//! flash words, so no word is written twice. A position counts slots from the first one ever used.
//!
//! | Step of an append             | After a power cut in this step, `newest` finds   |
//! |-------------------------------|--------------------------------------------------|
//! | erase the next sector, if due | the previous record, which is in another sector  |
//! | write the body, read it back  | the previous record, or this one if it is whole  |
//! | write the commit mark         | this record                                      |
//! | close the sector before       | this record; the next append closes it           |
//!
//! The two marks tell a torn record from one that decayed after it was acknowledged. Either
//! of them beyond the newest good record proves that a newer one is lost, which is an error.

use core::ops::Range;

use embedded_storage::nor_flash::NorFlash;
use sha2::{Digest, Sha256};

use super::FlashError;

const VERSION: u8 = 1;
const HEADER: usize = 11;
const CHECK: usize = 8;
const ERASED: u8 = 0xFF;
/// The largest body of a slot, and the largest flash word.
const MAX_BODY: usize = 768;
const MAX_WORD: usize = 256;

/// Some flash drivers insist on a word-aligned source.
#[repr(align(8))]
struct Buffer<const N: usize>([u8; N]);

#[derive(Debug)]
pub(super) struct Journal<F> {
    flash: F,
    start: u32,
    sectors: u64,
    slots_per_sector: u64,
    body: usize,
    /// The position for the next record, while the last append is known to have finished.
    next: Option<u64>,
}

type Result<T, F> =
    core::result::Result<T, FlashError<<F as embedded_storage::nor_flash::ErrorType>::Error>>;

impl<F: NorFlash> Journal<F> {
    const WORD: usize = {
        let word = if F::READ_SIZE > F::WRITE_SIZE { F::READ_SIZE } else { F::WRITE_SIZE };
        assert!(
            word % F::READ_SIZE == 0 && word % F::WRITE_SIZE == 0 && word <= MAX_WORD,
            "one of the flash's units of reading and writing must divide the other, and neither exceed 256 bytes"
        );
        // With at least 32 cells to a mark, a few that decay do not make it look erased.
        word.next_multiple_of(4)
    };

    /// A journal in `range` for payloads of up to `capacity` bytes.
    pub fn new(flash: F, range: Range<u32>, capacity: usize) -> Result<Self, F> {
        let start = range.start as usize;
        let end = range.end as usize;
        let body = (HEADER + capacity + CHECK).next_multiple_of(Self::WORD);
        let sectors = end.saturating_sub(start) / F::ERASE_SIZE;
        let slots = F::ERASE_SIZE.saturating_sub(Self::WORD) / (body + Self::WORD);
        let aligned = start.is_multiple_of(F::ERASE_SIZE) && end.is_multiple_of(F::ERASE_SIZE);
        if !aligned || end > flash.capacity() || sectors < 2 {
            return Err(FlashError::Range);
        }
        if slots == 0 || body > MAX_BODY {
            return Err(FlashError::TooLarge);
        }
        let sectors = sectors as u64;
        let slots_per_sector = slots as u64;
        Ok(Self { flash, start: range.start, sectors, slots_per_sector, body, next: None })
    }

    pub fn release(self) -> F {
        self.flash
    }

    /// Hands the newest payload, if there is one, to `read`.
    pub fn newest<T>(&mut self, read: impl FnOnce(&[u8]) -> T) -> Result<Option<T>, F> {
        let Some(head) = self.head()? else {
            let marked = self.any_commit_mark(0..self.sectors * self.slots_per_sector)?;
            return if marked { Err(FlashError::Damaged) } else { Ok(None) };
        };
        if self.is_closed(head)? || self.any_commit_mark(head + 1..self.sector_end(head))? {
            return Err(FlashError::Damaged);
        }
        let mut buffer = Buffer([0; MAX_BODY]);
        let record = self.record(head, &mut buffer.0)?;
        record.map(|(_, payload)| Some(read(payload))).ok_or(FlashError::Damaged)
    }

    /// Makes `payload` the newest record.
    pub fn append(&mut self, payload: &[u8]) -> Result<(), F> {
        if HEADER + payload.len() + CHECK > self.body {
            return Err(FlashError::TooLarge);
        }
        let (position, unused) = match self.next.take() {
            Some(position) => (position, false),
            None => match self.head()? {
                Some(head) => (self.free_after(head)?, false),
                None => self.first_unused()?.map_or((0, false), |position| (position, true)),
            },
        };
        let sector_start = position - position % self.slots_per_sector;
        if position == sector_start && !unused {
            let sector = self.sector(position);
            self.flash.erase(sector, sector + F::ERASE_SIZE as u32).map_err(FlashError::Flash)?;
            if !self.erased(sector, F::ERASE_SIZE)? {
                return Err(FlashError::Worn);
            }
        }

        let mut buffer = Buffer([ERASED; MAX_BODY]);
        let body = &mut buffer.0[..self.body];
        let (fields, check) = body.split_at_mut(self.body - CHECK);
        fields[..8].copy_from_slice(&position.to_be_bytes());
        fields[8] = VERSION;
        fields[9..HEADER].copy_from_slice(&(payload.len() as u16).to_be_bytes());
        fields[HEADER..][..payload.len()].copy_from_slice(payload);
        check.copy_from_slice(&Sha256::digest(fields)[..CHECK]);
        self.flash.write(self.slot(position), body).map_err(FlashError::Flash)?;
        if self.record(position, &mut buffer.0)? != Some((position, payload)) {
            return Err(FlashError::Worn);
        }

        self.set_mark(self.commit_mark(position))?;
        if let Some(before) = sector_start.checked_sub(1) {
            self.set_mark(self.sector(before))?;
        }
        self.next = Some(position + 1);
        Ok(())
    }

    /// The position of the newest whole record.
    fn head(&mut self) -> Result<Option<u64>, F> {
        let mut buffer = Buffer([0; MAX_BODY]);
        let mut head = None;
        for slot in 0..self.sectors * self.slots_per_sector {
            head = head.max(self.record(slot, &mut buffer.0)?.map(|(position, _)| position));
        }
        Ok(head)
    }

    /// Where the very first record can go without an erase. With no record elsewhere, a torn erase
    /// could not be told from a journal that has lost its records.
    fn first_unused(&mut self) -> Result<Option<u64>, F> {
        let slots = 0..self.sectors * self.slots_per_sector;
        if !self.any_commit_mark(slots.clone())? {
            for position in slots {
                if self.erased(self.slot(position), self.body)? && !self.is_closed(position)? {
                    return Ok(Some(position));
                }
            }
        }
        Ok(None)
    }

    /// The first position past the newest record and any torn ones after it.
    fn free_after(&mut self, head: u64) -> Result<u64, F> {
        let mut free = self.sector_end(head);
        if !self.is_closed(head)? {
            while free > head + 1 && self.erased(self.slot(free - 1), self.body + Self::WORD)? {
                free -= 1;
            }
        }
        Ok(free)
    }

    /// The position and payload in a slot, if it holds a whole record.
    fn record<'a>(
        &mut self,
        slot: u64,
        buffer: &'a mut [u8; MAX_BODY],
    ) -> Result<Option<(u64, &'a [u8])>, F> {
        let body = &mut buffer[..self.body];
        self.flash.read(self.slot(slot), body).map_err(FlashError::Flash)?;
        let (fields, check) = body.split_at(self.body - CHECK);
        let Some(position) = fields.first_chunk().map(|bytes| u64::from_be_bytes(*bytes)) else {
            return Ok(None);
        };
        if position == u64::MAX || *check != Sha256::digest(fields)[..CHECK] {
            return Ok(None);
        }
        let length = usize::from(u16::from_be_bytes([fields[9], fields[10]]));
        match fields[HEADER..].get(..length) {
            Some(payload) if fields[8] == VERSION && self.slot(position) == self.slot(slot) => {
                Ok(Some((position, payload)))
            }
            _ => Err(FlashError::Layout),
        }
    }

    fn set_mark(&mut self, address: u32) -> Result<(), F> {
        if self.erased(address, Self::WORD)? {
            let zeros = Buffer([0; MAX_WORD]);
            self.flash.write(address, &zeros.0[..Self::WORD]).map_err(FlashError::Flash)?;
            if self.erased(address, Self::WORD)? {
                return Err(FlashError::Worn);
            }
        }
        Ok(())
    }

    fn is_closed(&mut self, position: u64) -> Result<bool, F> {
        Ok(!self.erased(self.sector(position), Self::WORD)?)
    }

    fn any_commit_mark(&mut self, positions: Range<u64>) -> Result<bool, F> {
        for position in positions {
            if !self.erased(self.commit_mark(position), Self::WORD)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn erased(&mut self, address: u32, length: usize) -> Result<bool, F> {
        let mut buffer = Buffer([0; MAX_WORD]);
        let word = &mut buffer.0[..Self::WORD];
        for offset in (0..length as u32).step_by(Self::WORD) {
            self.flash.read(address + offset, word).map_err(FlashError::Flash)?;
            if word.iter().any(|&byte| byte != ERASED) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The first position in the sector after this position's.
    fn sector_end(&self, position: u64) -> u64 {
        (position + 1).next_multiple_of(self.slots_per_sector)
    }

    fn sector(&self, position: u64) -> u32 {
        self.start + (position / self.slots_per_sector % self.sectors) as u32 * F::ERASE_SIZE as u32
    }

    fn slot(&self, position: u64) -> u32 {
        let index = (position % self.slots_per_sector) as usize;
        self.sector(position) + (Self::WORD + index * (self.body + Self::WORD)) as u32
    }

    fn commit_mark(&self, position: u64) -> u32 {
        self.slot(position) + self.body as u32
    }
}
