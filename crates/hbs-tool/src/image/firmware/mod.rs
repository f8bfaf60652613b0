//! Reads firmware as toolchains write it: raw binary, ELF, Intel HEX or S-records, told by content.

mod elf;
pub mod ihex;
mod segments;
mod srec;
mod text;

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use hbs_boot::format::Header;

/// The most bytes that firmware may span, gaps included.
pub const MAX_SIZE: u64 = 64 << 20;
/// Room for that much as HEX or S-records.
const MAX_TEXT_SIZE: u64 = 256 << 20;
/// Room for that much as ELF, with its debug information.
const MAX_ELF_SIZE: u64 = 512 << 20;
/// The widest gap that is filled unless the user allows more: one large flash sector.
pub const DEFAULT_MAX_GAP: u32 = 128 << 10;
/// What erased flash reads as.
pub const ERASED: u8 = 0xff;

const ELF: &[u8] = b"\x7fELF";

/// The bytes that a file puts into flash.
#[derive(Debug, PartialEq, Eq)]
pub struct Firmware {
    /// Where the first byte goes; a raw binary does not say.
    pub address: Option<u32>,
    pub bytes: Vec<u8>,
}

impl Firmware {
    /// Reads a file up to its format's limit. One whose `stated_len` is past that is refused after
    /// its start; a pipe states 0.
    pub fn read(mut source: impl Read, stated_len: u64, max_gap: u32) -> Result<Self> {
        let mut file = Vec::new();
        (&mut source).take(text::SNIFF as u64).read_to_end(&mut file)?;
        let (kind, limit) = match text::detect(&file) {
            _ if file.starts_with(ELF) => ("an ELF file", MAX_ELF_SIZE),
            Some(_) => ("a file of records", MAX_TEXT_SIZE),
            None => ("a binary", MAX_SIZE),
        };
        if stated_len <= limit {
            let room = stated_len.saturating_sub(file.len() as u64) as usize;
            file.try_reserve_exact(room).context("the file does not fit in memory")?;
            source.take(limit + 1 - file.len() as u64).read_to_end(&mut file)?;
        }
        ensure!(
            stated_len.max(file.len() as u64) <= limit,
            "the limit for {kind} is {} MiB, and this is larger; `hbs sign` takes any size",
            limit >> 20
        );
        Self::parse(&file, max_gap)
    }

    /// Flattens a file of any accepted format, filling gaps of up to `max_gap` bytes.
    pub fn parse(file: &[u8], max_gap: u32) -> Result<Self> {
        ensure!(!file.is_empty(), "the file is empty");
        if file.starts_with(ELF) {
            return elf::read(file)?.flatten(max_gap);
        }
        if let Some(name) = unsupported_container(file) {
            bail!("this is {name}; give the ELF, HEX or binary file that it was made from");
        }
        let is_image = file.starts_with(&Header::MAGIC);
        match text::detect(file).filter(|_| !is_image) {
            Some(text::Format::IntelHex) => ihex::read(&text::decode(file))?.flatten(max_gap),
            Some(text::Format::SRecord) => srec::read(&text::decode(file))?.flatten(max_gap),
            None => {
                check_size(file.len() as u64)?;
                Ok(Self { address: None, bytes: file.to_vec() })
            }
        }
    }
}

/// Whether a file that starts with these bytes is an image, or firmware with addresses.
pub fn recognizes(start: &[u8]) -> bool {
    start.starts_with(&Header::MAGIC) || start.starts_with(ELF) || text::detect(start).is_some()
}

fn check_size(size: u64) -> Result<()> {
    ensure!(size <= MAX_SIZE, "the firmware spans {size} bytes; the limit is {MAX_SIZE}");
    Ok(())
}

/// Names a file that wraps firmware, and that no device could run if it were signed as it is.
fn unsupported_container(file: &[u8]) -> Option<&'static str> {
    const MAGICS: [(&[u8], &str); 3] = [
        (b"UF2\n\x57\x51\x5d\x9e", "a UF2 file"),
        (b"DfuSe\x01", "a DfuSe file"),
        (b"PK\x03\x04", "a ZIP archive"),
    ];
    MAGICS.iter().find(|(magic, _)| file.starts_with(magic)).map(|&(_, name)| name)
}

#[cfg(test)]
mod tests;
