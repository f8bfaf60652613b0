//! Firmware files as toolchains write them: raw binary, ELF, Intel HEX, S-records and TI-TXT.
//!
//! The fuzz targets include this folder, so it uses nothing else of the command.

mod elf;
pub mod entries;
pub mod foreign;
pub mod ihex;
pub mod memory;
mod records;
mod segments;
mod srec;
mod ti_txt;

use std::fmt;
use std::io::Read;

use anyhow::{Result, bail, ensure};
use hbs_boot::format::{Area, Header};
use hbs_core::Source;

/// The most bytes that firmware or an image may span, gaps included.
pub const MAX_SIZE: u64 = 64 << 20;
/// Room for that much as text.
const MAX_TEXT_SIZE: u64 = 256 << 20;
/// Room for that much as ELF, with its debug information.
const MAX_ELF_SIZE: u64 = 512 << 20;
/// The widest gap that is filled unless the user allows more: one large flash sector.
pub const DEFAULT_MAX_GAP: u32 = 128 << 10;
/// What most flash reads as when it is erased.
pub const ERASED: u8 = 0xff;
/// One past the last address.
pub const ADDRESS_SPACE: u64 = 1 << 32;

const ELF_MAGIC: &[u8] = b"\x7fELF";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Bin,
    Elf,
    Hex,
    Srec,
    TiTxt,
}

impl Format {
    /// The format of a file that starts with these bytes.
    pub fn guess(start: &[u8]) -> Self {
        if start.starts_with(ELF_MAGIC) {
            Self::Elf
        } else if start.starts_with(&Header::MAGIC) || foreign::never_firmware(start).is_some() {
            Self::Bin
        } else {
            records::detect(start).unwrap_or(Self::Bin)
        }
    }

    /// The format that a file's extension stands for, in lower case.
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "hex" | "ihex" | "ihx" => Some(Self::Hex),
            "srec" | "s19" | "s28" | "s37" | "mot" => Some(Self::Srec),
            "elf" | "axf" => Some(Self::Elf),
            _ => None,
        }
    }

    /// The largest file of this format, and what to call it.
    fn limit(self) -> (u64, &'static str) {
        match self {
            Self::Bin => (MAX_SIZE, "a binary"),
            Self::Elf => (MAX_ELF_SIZE, "an ELF file"),
            Self::Hex | Self::Srec | Self::TiTxt => (MAX_TEXT_SIZE, "a file of records"),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bin => "raw binary",
            Self::Elf => "ELF",
            Self::Hex => "Intel HEX",
            Self::Srec => "S-record",
            Self::TiTxt => "TI-TXT",
        })
    }
}

/// How to read a file.
#[derive(Clone, Copy)]
pub struct Reader {
    /// `None` goes by the file's content.
    pub format: Option<Format>,
    /// The widest gap to fill.
    pub max_gap: u32,
    /// The byte that fills a gap.
    pub gap_fill: u8,
}

/// What a file writes to flash.
#[derive(Debug, PartialEq, Eq)]
pub struct Firmware {
    pub format: Format,
    /// Where the first byte goes; a raw binary does not say.
    pub address: Option<u32>,
    /// The firmware with its gaps filled. Of an MCUboot image, the bytes up to its last entry.
    pub bytes: Vec<u8>,
    /// How many of `bytes` fill gaps.
    pub filled: usize,
    /// What the file writes after an MCUboot image, in order. The rest of the slot is unwritten,
    /// and must stay so: flash with ECC takes one write, even if that write is 0xFF.
    pub tail: Vec<Run>,
}

/// Bytes that follow each other in flash.
#[derive(Debug, PartialEq, Eq)]
pub struct Run {
    /// From the firmware's first byte.
    pub offset: usize,
    pub bytes: Vec<u8>,
}

impl Run {
    pub fn end(&self) -> usize {
        self.offset + self.bytes.len()
    }
}

impl Reader {
    /// Fills any gap, for commands that only look at an image.
    pub const LENIENT: Self = Self { format: None, max_gap: u32::MAX, gap_fill: ERASED };

    /// Reads a file up to its format's limit. One whose `stated_len` is past that is refused after
    /// its start; a pipe states 0.
    pub fn read(&self, mut source: impl Read, stated_len: u64) -> Result<Firmware> {
        let mut file = Vec::new();
        (&mut source).take(records::SNIFF_LEN as u64).read_to_end(&mut file)?;
        let (limit, kind) = self.format.unwrap_or_else(|| Format::guess(&file)).limit();
        if stated_len <= limit {
            let unread = stated_len.saturating_sub(file.len() as u64);
            memory::reserve(&mut file, unread as usize)?;
            source.take(limit + 1 - file.len() as u64).read_to_end(&mut file)?;
        }
        ensure!(
            stated_len.max(file.len() as u64) <= limit,
            "the limit for {kind} is {} MiB, and this is larger; `hbs sign` takes any size",
            limit >> 20
        );
        self.parse(file)
    }

    pub fn parse(&self, file: Vec<u8>) -> Result<Firmware> {
        ensure!(!file.is_empty(), "the file is empty");
        if let (None, Some(name)) = (self.format, foreign::container(&file)) {
            bail!("this is {name}; give the ELF, HEX or binary file that it was made from");
        }
        let format = self.format.unwrap_or_else(|| Format::guess(&file));
        let segments = match format {
            Format::Bin => return binary(file),
            Format::Elf => elf::read(&file)?,
            Format::Hex => ihex::read(&records::decode(&file))?,
            Format::Srec => srec::read(&records::decode(&file))?,
            Format::TiTxt => ti_txt::read(&records::decode(&file))?,
        };
        drop(file);
        segments.join(format, self)
    }
}

/// Whether a file that starts with these bytes is an image, or firmware with addresses.
pub fn recognizes(start: &[u8]) -> bool {
    start.starts_with(&Header::MAGIC) || Format::guess(start) != Format::Bin
}

/// Whether all bytes are those of erased flash, of either kind.
pub fn is_blank(bytes: &[u8]) -> bool {
    [0, ERASED].into_iter().any(|blank| bytes.iter().all(|&byte| byte == blank))
}

fn binary(mut bytes: Vec<u8>) -> Result<Firmware> {
    check_size(bytes.len() as u64)?;
    let mut tail = Vec::new();
    if let Some(end) = image_len(&mut &bytes[..]).filter(|&end| end < bytes.len()) {
        tail.push(Run { offset: end, bytes: memory::copy(&bytes[end..])? });
        bytes.truncate(end);
        bytes.shrink_to_fit();
    }
    Ok(Firmware { format: Format::Bin, address: None, bytes, filled: 0, tail })
}

/// Where the last entry ends, if `flash` starts with a whole MCUboot image.
fn image_len(flash: &mut impl Source) -> Option<usize> {
    let header = Header::read(flash).ok()?;
    Some(Area::plain(flash, &header).ok()?.end())
}

fn check_size(size: u64) -> Result<()> {
    ensure!(size <= MAX_SIZE, "the firmware spans {size} bytes; the limit is 64 MiB");
    Ok(())
}

#[cfg(test)]
mod tests;
