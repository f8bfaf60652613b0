//! The marks at a slot's end, which lie where MCUboot has its trailer.
//!
//! | Mark | MCUboot's name | Written by | Means |
//! |---|---|---|---|
//! | tried | `copy_done` | the bootloader | the image has been started |
//! | confirmed | `image_ok` | the application | the image works |
//! | magic | `magic` | the application, or else the bootloader | the image is to be tried |
//!
//! Most flash allows only one write to a word between erases. So a mark is written only while all
//! of it is blank, and it counts as set as soon as any bit of it is programmed. It is padded with
//! zeros, so that a write which a power cut tore still shows.

use embedded_storage::nor_flash::NorFlash;

use super::{Device, Slot, SlotState};
use crate::Error;
use crate::flash::{self, Aligned, ERASED, MAX_UNIT};
use crate::format::TRAILER_MAGIC_LEN;

/// The first byte of a flag that is set.
const FLAG_SET: u8 = 0x01;
/// The magic, if flags lie 8 bytes apart.
const MAGIC_ALIGN_8: [u8; TRAILER_MAGIC_LEN] =
    *b"\x77\xc2\x95\xf3\x60\xd2\xef\x7f\x35\x52\x50\x0f\x2c\xb6\x79\x80";
/// The magic otherwise. Its first two bytes take the alignment, as a little-endian number.
const MAGIC_OTHER: [u8; TRAILER_MAGIC_LEN] =
    *b"\x00\x00\x2d\xe1\x5d\x29\x41\x0b\x8d\x77\x67\x9c\x11\x0f\x1f\x8a";

/// The marks, in their order in flash.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Tried,
    Confirmed,
    Magic,
}

/// What the flash holds at a mark's place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Blank,
    /// What a whole or a torn write of a flag can leave.
    Flag,
    Other,
}

impl<F: NorFlash> Device<F> {
    /// How far the slot's image has come.
    pub fn state(&mut self, slot: Slot) -> Result<SlotState, Error> {
        let tried = self.content(slot, Mark::Tried)?;
        let confirmed = self.content(slot, Mark::Confirmed)?;
        Ok(match (tried, confirmed) {
            (_, Content::Flag) => SlotState::Confirmed,
            (Content::Blank, Content::Blank) => SlotState::New,
            _ => SlotState::Tried,
        })
    }

    /// Keeps the slot's image. An application calls this once it knows that it works. The device
    /// then stores the image's security counter at the next boot.
    ///
    /// Fails with [`Error::Flash`] if the flag's place holds something else, such as zeros.
    pub fn confirm(&mut self, slot: Slot) -> Result<(), Error> {
        self.set(slot, Mark::Confirmed)?;
        match self.content(slot, Mark::Confirmed)? {
            Content::Flag => Ok(()),
            _ => Err(Error::Flash),
        }
    }

    /// Asks for a trial of the slot's image, as mcumgr's `image test` does. A bootloader waits for
    /// this only if it uses [`pending_only`](Self::pending_only).
    pub fn mark_pending(&mut self, slot: Slot) -> Result<(), Error> {
        self.set(slot, Mark::Magic)
    }

    /// Whether the slot's image is new, and has been marked for a trial.
    pub fn is_pending(&mut self, slot: Slot) -> Result<bool, Error> {
        Ok(self.state(slot)? == SlotState::New
            && self.content(slot, Mark::Magic)? != Content::Blank)
    }

    /// Records that the slot's image is about to start unconfirmed. The magic comes first: without
    /// it, Zephyr takes the image as confirmed and never writes the flag.
    pub(super) fn record_trial(&mut self, slot: Slot) -> Result<(), Error> {
        self.set(slot, Mark::Magic)?;
        self.set(slot, Mark::Tried)
    }

    /// Writes a mark, unless any bit of it is programmed.
    fn set(&mut self, slot: Slot, mark: Mark) -> Result<(), Error> {
        if self.content(slot, mark)? != Content::Blank {
            return Ok(());
        }
        let Aligned(buffer) = &mut Aligned([0; MAX_UNIT]);
        let bytes = &mut buffer[..self.mark_len(mark)];
        match (mark, bytes.last_chunk_mut()) {
            (Mark::Magic, Some(end)) => *end = trailer_magic(self.layout.align),
            _ => bytes[0] = FLAG_SET,
        }
        let offset = self.mark_offset(slot, mark);
        flash::write(&mut self.flash, offset, bytes)
    }

    /// Reads through the driver and never through the map, so that the driver can deal with the
    /// ECC fault of a torn word.
    fn content(&mut self, slot: Slot, mark: Mark) -> Result<Content, Error> {
        let Aligned(buffer) = &mut Aligned([ERASED; MAX_UNIT]);
        let offset = self.mark_offset(slot, mark);
        let len = self.mark_len(mark);
        flash::read(&mut self.flash, offset, &mut buffer[..len])?;
        Ok(if buffer.iter().all(|&byte| byte == ERASED) {
            Content::Blank
        } else if buffer[0] & FLAG_SET != 0 {
            // Programming only clears bits, so no write of a flag clears this one.
            Content::Flag
        } else {
            Content::Other
        })
    }

    fn mark_offset(&self, slot: Slot, mark: Mark) -> u32 {
        self.layout.offset(slot) + self.layout.capacity() + mark as u32 * self.layout.align
    }

    fn mark_len(&self, mark: Mark) -> usize {
        let least = if mark == Mark::Magic { TRAILER_MAGIC_LEN } else { 1 };
        (self.layout.align as usize).max(least).min(MAX_UNIT)
    }
}

fn trailer_magic(align: u32) -> [u8; TRAILER_MAGIC_LEN] {
    if align == 8 {
        return MAGIC_ALIGN_8;
    }
    let mut magic = MAGIC_OTHER;
    magic[0] = align as u8;
    magic
}
