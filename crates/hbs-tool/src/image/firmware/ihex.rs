//! Intel HEX.

use anyhow::{Context, Result, bail};

use super::segments::{Origin, Segments};
use super::text;

const DATA: u8 = 0;
const END: u8 = 1;
const SEGMENT_BASE: u8 = 2;
const SEGMENT_START: u8 = 3;
const LINEAR_BASE: u8 = 4;
const LINEAR_START: u8 = 5;

pub(super) fn read(file: &str) -> Result<Segments> {
    let mut segments = Segments::default();
    let (mut base, mut segmented) = (0, false);
    text::read_records(file, ":00000001FF", |number, line| {
        let digits = line.strip_prefix(':').context("an Intel HEX record starts with ':'")?;
        let fields = text::record(digits, 5, 0)?;
        let (offset, kind, data) = (text::big_endian(&fields[..2]), fields[2], &fields[3..]);
        match (kind, data.len()) {
            (DATA, _) => {
                // An offset wraps within its segment, but carries into a linear base.
                let room = if segmented { 0x1_0000 - offset as usize } else { data.len() };
                let (data, wrapped) = data.split_at(room.min(data.len()));
                segments.add(base + offset, data, Origin::Line(number))?;
                segments.add(base, wrapped, Origin::Line(number))?;
            }
            (SEGMENT_BASE, 2) => (base, segmented) = (text::big_endian(data) << 4, true),
            (LINEAR_BASE, 2) => (base, segmented) = (text::big_endian(data) << 16, false),
            (END, 0) | (SEGMENT_START | LINEAR_START, 4) => {}
            (END..=LINEAR_START, len) => bail!("a type {kind:02X} record cannot hold {len} bytes"),
            _ => bail!("Intel HEX has no record type {kind:02X}"),
        }
        Ok(kind == END)
    })?;
    Ok(segments)
}

/// Encodes `bytes`, which must end within the 32-bit address space.
pub fn write(address: u32, mut bytes: &[u8]) -> String {
    let mut file = String::new();
    let mut record = |kind: u8, offset: u16, data: &[u8]| {
        let mut fields = [&[data.len() as u8], &offset.to_be_bytes()[..], &[kind], data].concat();
        fields.push(fields.iter().fold(0, |sum: u8, byte| sum.wrapping_sub(*byte)));
        file.extend([":", &hex::encode_upper(fields), "\n"]);
    };
    let mut at = address;
    while !bytes.is_empty() {
        if at == address || at as u16 == 0 {
            record(LINEAR_BASE, 0, &at.to_be_bytes()[..2]);
        }
        let (line, rest) = bytes.split_at(bytes.len().min(16 - at as usize % 16));
        record(DATA, at as u16, line);
        (at, bytes) = (at.wrapping_add(line.len() as u32), rest);
    }
    record(END, 0, &[]);
    file
}
