//! The image commands.

mod describe;
mod firmware;
mod prepare;
mod sign;
mod verify;

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use hbs_boot::TrustedKey;
use hbs_boot::build::Image;
use hbs_boot::format::tlv;
use hbs_core::PublicKey;

pub use self::describe::inspect;
use self::firmware::Firmware;
pub use self::firmware::recognizes;
use crate::input;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a signed MCUboot image from firmware, or add a signature to an image
    Sign(Box<sign::Args>),
    /// Check an image as a bootloader does
    Verify(verify::Args),
}

impl Command {
    pub fn run(self, out: &Output) -> Result<()> {
        match self {
            Self::Sign(args) => args.run(out),
            Self::Verify(args) => args.run(out),
        }
    }
}

/// A signature taken from an image.
pub struct Signed {
    pub digest: [u8; 32],
    /// In the wire format of the key's scheme.
    pub signature: Vec<u8>,
}

/// Finds `key`'s signature in the image in a file, without verifying it.
pub fn signature_by(path: &Path, key: &PublicKey) -> Result<Signed> {
    let image = Image::parse(&read_firmware(path, firmware::DEFAULT_MAX_GAP)?.bytes)?;
    let signature = image.signature_by(key).context("the image has no signature by this key")?;
    let is_bared = TrustedKey::from(key).scheme() != key.scheme();
    let no_upper_levels: &[u8] = if is_bared { &[0; 4] } else { &[] };
    Ok(Signed { digest: image.digest(), signature: [no_upper_levels, signature].concat() })
}

fn read_firmware(path: &Path, max_gap: u32) -> Result<Firmware> {
    parse_firmware(path, input::open(path)?, max_gap)
}

/// Reads `source`, which is the content of `path`.
fn parse_firmware(path: &Path, source: impl Read, max_gap: u32) -> Result<Firmware> {
    let stated_len = if input::is_standard(path) { 0 } else { fs::metadata(path)?.len() };
    Firmware::read(source, stated_len, max_gap).with_context(|| path.display().to_string())
}

/// Parses a decimal or `0x` number, with an optional `K` or `M` for KiB or MiB.
fn number<T: TryFrom<u64>>(text: &str) -> Result<T> {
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
fn lms_tlv(text: &str) -> Result<u16> {
    let tag = number(text)?;
    if let Some(name) = describe::entry_name(tag).filter(|_| tag != tlv::LMS) {
        anyhow::bail!("this type already means \"{name}\"");
    }
    Ok(tag)
}
