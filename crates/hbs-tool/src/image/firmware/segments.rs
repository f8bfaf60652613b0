//! Joins addressed pieces of data into one run of bytes.

use std::fmt;

use anyhow::{Result, bail, ensure};

use super::{ERASED, Firmware, check_size};

/// The largest firmware, in records of the usual 16 bytes. Each piece costs memory.
const MAX_PIECES: usize = 1 << 22;

/// Where in its file a piece came from.
pub enum Origin {
    Line(usize),
    Section(String),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Section(name) => write!(f, "section {name}"),
        }
    }
}

struct Piece {
    address: u64,
    /// The piece's place in `Segments::data`.
    data: std::ops::Range<usize>,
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
            address.saturating_add(data.len() as u64) <= 1 << 32,
            "{origin}: the data at {address:#010x} reaches past the 32-bit address space"
        );
        ensure!(
            self.pieces.len() < MAX_PIECES,
            "the limit is {MAX_PIECES} data records; export longer records, or a binary"
        );
        let start = self.data.len();
        check_size((start + data.len()) as u64)?;
        self.data.extend_from_slice(data);
        self.pieces.push(Piece { address, data: start..self.data.len(), origin });
        Ok(())
    }

    pub fn flatten(mut self, max_gap: u32) -> Result<Firmware> {
        self.pieces.sort_by_key(|piece| piece.address);
        let (Some(first), Some(last)) = (self.pieces.first(), self.pieces.last()) else {
            bail!("the file holds no data for flash");
        };
        for [before, after] in self.pieces.array_windows() {
            let Some(gap) = after.address.checked_sub(before.end()) else {
                bail!(
                    "{} overlaps {} at address {:#010x}; each address may be given once",
                    after.origin,
                    before.origin,
                    after.address
                );
            };
            ensure!(
                gap <= max_gap.into(),
                "the data at {:#010x} ({}) lies {gap} bytes past the data that ends at {:#010x} \
                 ({}); remove far-away segments such as option bytes, or raise --max-gap \
                 (now {max_gap})",
                after.address,
                after.origin,
                before.end(),
                before.origin
            );
        }
        check_size(last.end() - first.address)?;
        let mut bytes = Vec::new();
        for piece in &self.pieces {
            bytes.resize((piece.address - first.address) as usize, ERASED);
            bytes.extend_from_slice(&self.data[piece.data.clone()]);
        }
        Ok(Firmware { address: Some(first.address as u32), bytes })
    }
}
