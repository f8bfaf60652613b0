//! The image commands.

mod describe;
mod firmware;
mod prepare;
mod sign;
mod verify;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hbs_boot::TrustedKey;
use hbs_boot::build::Image;
use hbs_boot::format::tlv;
use hbs_core::PublicKey;

pub use self::describe::inspect;
use self::firmware::Firmware;
pub use self::firmware::recognizes;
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
#[allow(dead_code)]
pub struct Signed {
    pub digest: [u8; 32],
    /// In the wire format of the key's scheme.
    pub signature: Vec<u8>,
}

/// Finds `key`'s signature in the image in a file, without verifying it.
#[allow(dead_code)]
pub fn signature_by(path: &Path, key: &PublicKey) -> Result<Signed> {
    let image = Image::parse(&read_firmware(path, firmware::DEFAULT_MAX_GAP)?.bytes)?;
    let signature = image.signature_by(key).context("the image has no signature by this key")?;
    let is_bared = TrustedKey::from(key).scheme() != key.scheme();
    let no_upper_levels: &[u8] = if is_bared { &[0; 4] } else { &[] };
    Ok(Signed { digest: image.digest(), signature: [no_upper_levels, signature].concat() })
}

/// Room for the largest firmware as HEX, or as ELF with its debug information.
const MAX_FILE_SIZE: u64 = 512 << 20;

fn read_file(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        // A pipe or a device states no size, so the read has a limit too.
        let size = file.metadata()?.len();
        let size =
            if size > limit { size } else { file.take(limit + 1).read_to_end(&mut bytes)? as u64 };
        ensure!(size <= limit, "the file is larger than the limit of {limit} bytes");
        Ok(bytes)
    };
    read().with_context(|| format!("reading {}", path.display()))
}

fn read_firmware(path: &Path, max_gap: u32) -> Result<Firmware> {
    Firmware::parse(&read_file(path, MAX_FILE_SIZE)?, max_gap)
        .with_context(|| path.display().to_string())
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
