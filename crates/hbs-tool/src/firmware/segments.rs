//! Joins addressed pieces of data into firmware.

use std::fmt;
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use hbs_boot::format::Header;
use hbs_core::{ReadError, Source};

use super::foreign::BIG_ENDIAN_MAGIC;
use super::{
    ADDRESS_SPACE, Firmware, Format, MAX_SIZE, Reader, Run, check_size, image_len, memory,
};

/// The largest firmware, in unordered records of the usual 16 bytes. Each piece costs memory.
const MAX_PIECES: usize = 1 << 22;

/// Where in its file a piece starts.
pub enum Origin {
    Line(usize),
    Section(String),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "the data from line {number}"),
            Self::Section(name) => write!(f, "section {name}"),
        }
    }
}

/// A section, or lines that follow each other in the file and in flash.
struct Piece {
    address: u64,
    /// The piece's place in `Segments::data`.
    data: Range<usize>,
    origin: Origin,
}

impl Piece {
    fn end(&self) -> u64 {
        self.address + self.data.len() as u64
    }
}

/// Pieces in any order.
#[derive(Default)]
pub struct Segments {
    pieces: Vec<Piece>,
    data: Vec<u8>,
}

impl Segments {
    pub fn add(&mut self, address: u64, data: &[u8], origin: Origin) -> Result<()> {
        if data.is_empty() {
            return Ok(());
        }
        ensure!(
            address.saturating_add(data.len() as u64) <= ADDRESS_SPACE,
            "{origin} at {address:#010x} reaches past the 32-bit address space"
        );
        let place = self.data.len()..self.data.len() + data.len();
        check_size(place.end as u64)?;
        memory::grow(&mut self.data, data.len())?;
        self.data.extend_from_slice(data);
        match (self.pieces.last_mut(), &origin) {
            (Some(last), Origin::Line(_)) if last.end() == address => last.data.end = place.end,
            _ => {
                ensure!(
                    self.pieces.len() < MAX_PIECES,
                    "the limit is {MAX_PIECES} separate runs of data; export the records in \
                     order, or a binary"
                );
                memory::grow(&mut self.pieces, 1)?;
                self.pieces.push(Piece { address, data: place, origin });
            }
        }
        Ok(())
    }

    /// Fills the gaps in firmware and inside an MCUboot image, and leaves those after an image.
    pub fn join(mut self, format: Format, reader: &Reader) -> Result<Firmware> {
        ensure!(!self.pieces.is_empty(), "the file holds no data for flash");
        self.pieces.sort_unstable_by_key(|piece| (piece.address, piece.data.start));
        for [before, after] in self.pieces.array_windows() {
            ensure!(
                before.end() <= after.address,
                "{} overlaps {} at address {:#010x}; each address may be given once",
                after.origin,
                before.origin,
                after.address
            );
        }
        let flash = Flash { segments: &self, gap_fill: reader.gap_fill };
        let len = flash.firmware_len(reader.max_gap);
        let filled = flash.check_gaps(len, reader.max_gap)?;
        check_size(len as u64)?;
        let mut bytes = memory::buffer(len)?;
        bytes.resize(len, 0);
        flash.copy(0, &mut bytes);
        let address = Some(flash.start() as u32);
        Ok(Firmware { format, address, bytes, filled, tail: flash.runs_from(len)? })
    }
}

/// Sorted pieces, seen as flash from the first one's address on.
#[derive(Clone, Copy)]
struct Flash<'a> {
    segments: &'a Segments,
    gap_fill: u8,
}

impl Flash<'_> {
    fn start(&self) -> u64 {
        self.segments.pieces[0].address
    }

    fn offset_of(&self, address: u64) -> usize {
        (address - self.start()) as usize
    }

    /// The offset and bytes of all that the file writes from `offset` on.
    fn pieces_from(&self, offset: usize) -> impl Iterator<Item = (usize, &[u8])> {
        let Segments { pieces, data } = self.segments;
        let first = pieces.partition_point(|piece| self.offset_of(piece.end()) <= offset);
        pieces[first..].iter().map(move |piece| {
            let start = self.offset_of(piece.address);
            let skipped = offset.saturating_sub(start);
            (start + skipped, &data[piece.data.clone()][skipped..])
        })
    }

    fn copy(&self, offset: usize, bytes: &mut [u8]) {
        bytes.fill(self.gap_fill);
        for (start, data) in self.pieces_from(offset) {
            let Some(room) = bytes.get_mut(start - offset..) else { break };
            let len = room.len().min(data.len());
            room[..len].copy_from_slice(&data[..len]);
        }
    }

    /// Bare firmware takes the whole file, and an image ends with its last entry.
    fn firmware_len(mut self, max_gap: u32) -> usize {
        let mut magic = [0; Header::MAGIC.len()];
        self.copy(0, &mut magic);
        if magic != Header::MAGIC && magic != BIG_ENDIAN_MAGIC {
            return self.len();
        }
        // A malformed image is cut at the first wide gap, so that its own fault gets reported.
        image_len(&mut self).unwrap_or_else(|| {
            let widest = u64::from(max_gap.min(super::DEFAULT_MAX_GAP));
            let mut pairs = self.segments.pieces.array_windows();
            let wide = pairs.find(|[before, after]| after.address - before.end() > widest);
            wide.map_or(self.len(), |[before, _]| self.offset_of(before.end()))
        })
    }

    /// Refuses a wide gap in the first `len` bytes, and returns how many of them lie in gaps.
    fn check_gaps(&self, len: usize, max_gap: u32) -> Result<usize> {
        let mut filled = 0;
        for [before, after] in self.segments.pieces.array_windows() {
            let gap = self.offset_of(after.address).min(len);
            let gap = gap.saturating_sub(self.offset_of(before.end()));
            if gap > max_gap as usize {
                bail!(
                    "{} at {:#010x} lies {gap} bytes past the end of {} at {:#010x}; {}",
                    after.origin,
                    after.address,
                    before.origin,
                    before.end(),
                    self.advice_on_gap(after, max_gap)
                );
            }
            filled += gap;
        }
        Ok(filled)
    }

    fn advice_on_gap(&self, after: &Piece, max_gap: u32) -> String {
        let mut advice = String::from(match after.origin {
            Origin::Line(_) => {
                "an image holds one memory, so remove the data for others, such as option bytes"
            }
            Origin::Section(_) => {
                "an image holds one memory, so remove the sections in others (objcopy -R NAME), \
                 sign each memory on its own (objcopy -j NAME), or give a section for RAM a load \
                 address in flash (AT> in the linker script)"
            }
        });
        if after.end() - self.start() <= MAX_SIZE {
            advice += &format!(". If it is all one flash, raise --max-gap (now {max_gap})");
        }
        advice
    }

    fn runs_from(&self, offset: usize) -> Result<Vec<Run>> {
        let mut runs: Vec<Run> = Vec::new();
        for (start, data) in self.pieces_from(offset) {
            match runs.last_mut() {
                Some(run) if run.end() == start => {
                    memory::grow(&mut run.bytes, data.len())?;
                    run.bytes.extend_from_slice(data);
                }
                _ => {
                    memory::grow(&mut runs, 1)?;
                    runs.push(Run { offset: start, bytes: memory::copy(data)? });
                }
            }
        }
        Ok(runs)
    }
}

impl Source for Flash<'_> {
    fn len(&self) -> usize {
        self.segments.pieces.last().map_or(0, |last| self.offset_of(last.end()))
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        self.copy(offset, bytes);
        Ok(())
    }
}
