//! The options that `image sign` and `image verify` share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hbs_boot::format::tlv;

use crate::firmware::{DEFAULT_MAX_GAP, ERASED, Firmware, Format, Reader, entries};
use crate::firmware_file;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// The input's format. `bin` takes any file as it is [default: by the file's content]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub input_format: Option<Format>,
    /// The byte for addresses that the input leaves out; `objcopy -O binary` uses 0 [default: 0xFF]
    #[arg(long, value_name = "BYTE", value_parser = number::<u8>)]
    pub gap_fill: Option<u8>,
    /// The widest gap between segments that is filled
    #[arg(long, value_name = "BYTES", default_value_t = DEFAULT_MAX_GAP)]
    #[arg(value_parser = number::<u32>)]
    max_gap: u32,
    /// For an encrypted image: the firmware that imgtool encrypted, or the same image unencrypted
    #[arg(long, value_name = "FILE")]
    pub plain_firmware: Option<PathBuf>,
}

impl InputArgs {
    fn reader(&self) -> Reader {
        let gap_fill = self.gap_fill.unwrap_or(ERASED);
        Reader { format: self.input_format, max_gap: self.max_gap, gap_fill }
    }

    pub fn read(&self, path: &Path) -> Result<Firmware> {
        firmware_file::read(path, &self.reader())
    }

    pub fn read_plain_firmware(&self) -> Result<Option<Firmware>> {
        let reader = Reader { format: None, ..self.reader() };
        self.plain_firmware.as_ref().map(|path| firmware_file::read(path, &reader)).transpose()
    }

    /// Says that the digest depends on a fill that the user did not choose.
    pub fn note_on_gaps(&self, firmware: &Firmware) -> Option<String> {
        (firmware.filled > 0 && self.gap_fill.is_none()).then(|| {
            format!(
                "{} bytes of gaps in the firmware were filled with 0xFF, and the digest covers \
                 them; `objcopy -O binary` fills with 0x00, and so does --gap-fill 0",
                firmware.filled
            )
        })
    }
}

/// Parses a decimal or `0x` number, with an optional `K` or `M` for KiB or MiB.
pub fn number<T: TryFrom<u64>>(text: &str) -> Result<T> {
    let lower = text.trim().to_lowercase().replace('_', "");
    let (digits, unit) = [("kib", 10), ("k", 10), ("mib", 20), ("m", 20)]
        .into_iter()
        .find_map(|(suffix, bits)| Some((lower.strip_suffix(suffix)?, 1 << bits)))
        .unwrap_or((&lower, 1));
    let value = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    let value = value.ok().context("expected a number such as 4096, 0x1000 or 4K")?;
    let value = value.checked_mul(unit).and_then(|value| value.try_into().ok());
    value.with_context(|| format!("the number must fit in {} bits", 8 * size_of::<T>()))
}

/// Parses the type of the entry for LMS signatures.
pub fn lms_tlv(text: &str) -> Result<u16> {
    let tag = number(text)?;
    match entries::name(tag) {
        Some(name) if ![tlv::LMS, tlv::MCUBOOT_ALLOWED].contains(&tag) => {
            bail!("this type already means \"{name}\"")
        }
        _ => Ok(tag),
    }
}
