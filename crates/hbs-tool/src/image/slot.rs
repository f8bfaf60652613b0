//! The slot around an image: its size, and the padding and trailer that imgtool may have written.

use anyhow::{Result, bail, ensure};
use hbs_boot::format::trailer_size;

use crate::firmware::{ERASED, Run, is_blank};

const MAGIC_LEN: usize = 16;
/// The trailer's magic number when flags lie 8 bytes apart.
const MAGIC_ALIGN_8: &[u8; MAGIC_LEN] =
    b"\x77\xc2\x95\xf3\x60\xd2\xef\x7f\x35\x52\x50\x0f\x2c\xb6\x79\x80";
/// Otherwise the magic number is the alignment as a `u16`, and then this.
const MAGIC_AFTER_ALIGN: &[u8; 14] = b"\x2d\xe1\x5d\x29\x41\x0b\x8d\x77\x67\x9c\x11\x0f\x1f\x8a";
/// imgtool's default for `--max-sectors`.
const SWAP_SECTORS: usize = 128;
/// A swap records this many steps for each sector, each in one write.
const SWAP_STEPS: usize = 3;
/// A swap keeps its size and its type in the trailer, beside the flags.
const SWAP_FIELDS: usize = 2;
/// The swap of encrypted images also keeps two AES keys there.
const SWAP_KEYS: usize = 2;
const AES_KEY_LEN: usize = 16;

pub struct Slot {
    /// Unknown unless a trailer or `--slot-size` tells it.
    pub size: Option<usize>,
    /// The distance between the trailer's flags.
    align: u32,
    /// What the input writes after the image, if that ends with a trailer.
    tail: Vec<Run>,
}

/// What an input does with the bytes between its image and its trailer.
#[derive(PartialEq)]
pub enum Padding {
    Written,
    /// All or some of them are left out.
    Unwritten,
}

impl Slot {
    /// The slot that the options describe.
    pub fn new(size: Option<u32>, align: u32) -> Self {
        Self { size: size.map(|size| size as usize), align, tail: Vec::new() }
    }

    /// Takes over what followed an image in its file. Padding with no trailer is dropped.
    pub fn with_tail(self, tail: Vec<Run>) -> Result<Self> {
        let Some((end, align)) = trailer_of(&tail) else {
            if let Some(Run { offset, .. }) = tail.iter().find(|run| !is_blank(&run.bytes)) {
                bail!(
                    "other data follows the image, from offset {offset:#x} on; give the image alone"
                );
            }
            return Ok(self);
        };
        Ok(Self { size: Some(self.size.map_or(end, |size| size.min(end))), align, tail })
    }

    /// Checks that the image may grow to `len` bytes. `address` is the slot's, for the message.
    pub fn check_room(&self, len: usize, address: u32) -> Result<()> {
        if let Some(size) = self.size {
            let room = size.saturating_sub(trailer_size(self.align) as usize);
            ensure!(
                len <= room,
                "the signed image is too large for its slot by {} bytes: it would end at {:#010x}, \
                 and the trailer of a slot of {size} bytes starts at {:#010x}",
                len - room,
                address as usize + len,
                address as usize + room
            );
        }
        for run in self.tail.iter().take_while(|run| run.offset < len) {
            ensure!(
                is_blank(&run.bytes[..run.bytes.len().min(len - run.offset)]),
                "the signature would overwrite data between offsets {:#x} and {len:#x}",
                run.offset
            );
        }
        Ok(())
    }

    /// Says so if an image of `len` bytes reaches into what imgtool reserves for MCUboot's swap.
    pub fn doubt_about_swap(&self, len: usize, is_encrypted: bool) -> Option<String> {
        let align = self.align as usize;
        let keys = if is_encrypted { SWAP_KEYS * AES_KEY_LEN.max(align) } else { 0 };
        let status = SWAP_SECTORS * SWAP_STEPS * align;
        let needed = status + keys + SWAP_FIELDS * align + trailer_size(self.align) as usize;
        let left = self.size?.saturating_sub(len);
        (left < needed).then(|| {
            format!(
                "only {left} bytes of the slot are left, and an MCUboot that swaps images needs \
                 {needed} at the slot's end, for {SWAP_SECTORS} sectors and writes of {align} bytes"
            )
        })
    }

    /// The offsets and bytes of the padding and trailer that remain after an image of `len` bytes.
    pub fn tail_after(&self, len: usize) -> impl Iterator<Item = (usize, &[u8])> {
        self.tail.iter().filter(move |run| run.end() > len).map(move |run| {
            let start = run.offset.max(len);
            (start, &run.bytes[start - run.offset..])
        })
    }

    /// The padding after an image of `len` bytes, if the input has a trailer.
    pub fn padding(&self, len: usize) -> Option<Padding> {
        match &self.tail[..] {
            [] => None,
            [only] if only.offset == len => Some(Padding::Written),
            _ => Some(Padding::Unwritten),
        }
    }

    /// What the flash erases to. imgtool pads the image-ok flag with it, and otherwise does not say.
    pub fn erased_value(&self) -> u8 {
        // The flag ends right before the magic number or, with an alignment of 32, in a run of its own.
        let before_magic = self.tail.last().and_then(|run| run.bytes.iter().nth_back(MAGIC_LEN));
        let from_flag = self.tail.iter().rev().nth(1).and_then(|flag| flag.bytes.last());
        before_magic.or(from_flag).copied().filter(|&byte| byte == 0).unwrap_or(ERASED)
    }
}

/// The slot's size and the flags' alignment, if `tail` ends with MCUboot's trailer.
pub fn trailer_of(tail: &[Run]) -> Option<(usize, u32)> {
    let last = tail.last()?;
    let align = match last.bytes.last_chunk()? {
        MAGIC_ALIGN_8 => 8,
        [low, high, rest @ ..] if rest == MAGIC_AFTER_ALIGN => u16::from_le_bytes([*low, *high]),
        _ => return None,
    };
    Some((last.end(), align.into()))
}
