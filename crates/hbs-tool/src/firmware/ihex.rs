//! Intel HEX.

use anyhow::{Context, Result, bail};

use super::records::{self, Kind};
use super::segments::{Origin, Segments};

const DATA: u8 = 0;
const END: u8 = 1;
const SEGMENT_BASE: u8 = 2;
const SEGMENT_START: u8 = 3;
const LINEAR_BASE: u8 = 4;
const LINEAR_START: u8 = 5;

/// The bytes of a record beside its data: count, offset, type and checksum.
const FRAME_LEN: usize = 5;
/// What a record's 16-bit offset reaches.
const PAGE_LEN: usize = 1 << 16;
/// The data in each record that is written.
const LINE_LEN: usize = 16;

/// What the offsets of data records count from.
#[derive(Clone, Copy)]
enum Base {
    /// An offset wraps within its segment.
    Segment(u64),
    /// An offset carries into the base.
    Linear(u64),
}

pub(super) fn read(file: &str) -> Result<Segments> {
    let mut segments = Segments::default();
    let mut base = Base::Linear(0);
    records::read_all(file, ":00000001FF", |number, line| {
        let digits = line.strip_prefix(':').context("an Intel HEX record starts with ':'")?;
        let fields = records::fields(digits, FRAME_LEN, 0)?;
        let offset = records::big_endian(&fields[..2]);
        let data = &fields[3..];
        match (fields[2], data.len(), base) {
            (DATA, _, Base::Linear(base)) => {
                segments.add(base + offset, data, Origin::Line(number))?;
            }
            (DATA, len, Base::Segment(base)) => {
                let (data, wrapped) = data.split_at(len.min(PAGE_LEN - offset as usize));
                segments.add(base + offset, data, Origin::Line(number))?;
                segments.add(base, wrapped, Origin::Line(number))?;
            }
            (SEGMENT_BASE, 2, _) => base = Base::Segment(records::big_endian(data) << 4),
            (LINEAR_BASE, 2, _) => base = Base::Linear(records::big_endian(data) << 16),
            (SEGMENT_START | LINEAR_START, 4, _) => {}
            (END, 0, _) => return Ok(Kind::End),
            (kind @ END..=LINEAR_START, len, _) => {
                bail!("a type {kind:02X} record cannot hold {len} bytes")
            }
            (kind, ..) => bail!("Intel HEX has no record type {kind:02X}"),
        }
        Ok(Kind::More)
    })?;
    Ok(segments)
}

/// The most bytes that [`write`] needs for runs of these lengths.
pub fn max_len(runs: impl Iterator<Item = usize>) -> usize {
    let record_len = |data_len: usize| ":\n".len() + 2 * (FRAME_LEN + data_len);
    // A run may start and end in the middle of a line, and of a page.
    let run_len = |len: usize| {
        2 * len + (len / LINE_LEN + 2) * record_len(0) + (len / PAGE_LEN + 2) * record_len(2)
    };
    runs.map(run_len).sum::<usize>() + record_len(0)
}

/// Appends a whole file that writes each run's bytes at its offset from `address`, and nothing
/// between them. All must end within the 32-bit address space.
pub fn write<'a>(file: &mut Vec<u8>, address: u32, runs: impl Iterator<Item = (usize, &'a [u8])>) {
    let mut page = None;
    for (offset, mut bytes) in runs {
        let mut next = address as usize + offset;
        while !bytes.is_empty() {
            let upper = (next / PAGE_LEN) as u16;
            if page.replace(upper) != Some(upper) {
                write_record(file, LINEAR_BASE, 0, &upper.to_be_bytes());
            }
            let (line, rest) = bytes.split_at(bytes.len().min(LINE_LEN - next % LINE_LEN));
            write_record(file, DATA, next as u16, line);
            next = next.wrapping_add(line.len());
            bytes = rest;
        }
    }
    write_record(file, END, 0, &[]);
}

fn write_record(file: &mut Vec<u8>, kind: u8, offset: u16, data: &[u8]) {
    let mut fields = [&[data.len() as u8], &offset.to_be_bytes()[..], &[kind], data].concat();
    fields.push(fields.iter().fold(0, |sum: u8, byte| sum.wrapping_sub(*byte)));
    file.push(b':');
    file.extend_from_slice(hex::encode_upper(fields).as_bytes());
    file.push(b'\n');
}
