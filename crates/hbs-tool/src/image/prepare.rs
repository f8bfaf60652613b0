//! Turns a firmware file into the image that is to be signed.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use hbs_boot::Version;
use hbs_boot::build::Image;
use hbs_boot::format::{Header, flag, tlv, trailer_size};
use sha2::{Digest, Sha256, Sha384, Sha512};

use super::describe::protected_word;
use super::firmware::{DEFAULT_MAX_GAP, ERASED, Firmware};
use super::number;
use crate::output::warn;

const DEFAULT_HEADER_SIZE: u16 = 0x200;

#[derive(clap::Args)]
#[command(next_help_heading = "Image")]
pub struct Options {
    /// A raw binary, ELF, Intel HEX or S-record file, which may already be an MCUboot image
    #[arg(help_heading = None)]
    pub firmware: PathBuf,
    /// MAJOR[.MINOR[.REVISION]][+BUILD]; an existing image has its own
    #[arg(long)]
    version: Option<Version>,
    /// Once this image is confirmed, a device refuses those with a lower counter
    #[arg(long, value_name = "N", value_parser = number::<u32>)]
    security_counter: Option<u32>,
    /// Once this image is confirmed, a device revokes its trusted key of this index, if that comes
    /// before the signing key
    #[arg(long, value_name = "INDEX", value_parser = clap::value_parser!(u8).range(..31))]
    revoke_key: Vec<u8>,
    /// The offset of the firmware in the image [default: 0x200]
    #[arg(long, value_name = "BYTES", value_parser = number::<u16>)]
    header_size: Option<u16>,
    /// The firmware starts with blank room for the header, as Zephyr builds it
    #[arg(long)]
    header_in_place: bool,
    /// Let the image boot only from the slot at this address, as a device with two slots demands;
    /// `linked` takes the address from an ELF, HEX or S-record file
    #[arg(long, value_name = "ADDRESS", value_parser = slot)]
    rom_fixed: Option<Slot>,
    /// Refuse an image that does not fit a slot of this size, with its trailer
    #[arg(long, value_name = "BYTES", value_parser = number::<u32>)]
    slot_size: Option<u32>,
    /// The unit in which the trailer's flags are written: 8, 16 or 32
    #[arg(long, value_name = "BYTES", default_value_t = 8, value_parser = align)]
    max_align: u32,
    /// The widest gap between segments to fill with 0xFF
    #[arg(long, value_name = "BYTES", default_value_t = DEFAULT_MAX_GAP, value_parser = number::<u32>)]
    max_gap: u32,
}

#[derive(Clone, Copy)]
enum Slot {
    At(u32),
    Linked,
}

fn slot(text: &str) -> Result<Slot> {
    if text.eq_ignore_ascii_case("linked") { Ok(Slot::Linked) } else { number(text).map(Slot::At) }
}

fn align(text: &str) -> Result<u32> {
    number(text).ok().filter(|align| matches!(align, 8 | 16 | 32)).context("expected 8, 16 or 32")
}

/// An image, and its surroundings.
pub struct Prepared {
    pub image: Image,
    /// Where the header goes, if the input or the options say.
    pub address: Option<u32>,
    /// Whether the input was an image already.
    pub was_image: bool,
    /// The whole input, if it is an image that imgtool padded to its slot.
    padded: Option<Vec<u8>>,
    slot_size: Option<usize>,
    trailer_size: usize,
}

impl Options {
    pub fn prepare(&self) -> Result<Prepared> {
        let firmware = super::read_firmware(&self.firmware, self.max_gap)?;
        let prepared = match firmware.bytes.starts_with(&Header::MAGIC) {
            true => self.adopt(firmware),
            false => self.wrap(firmware),
        };
        prepared.with_context(|| self.firmware.display().to_string())
    }

    fn revoked(&self) -> Option<u32> {
        self.revoke_key.iter().map(|index| 1 << index).reduce(|all, bit| all | bit)
    }

    /// The address that `--rom-fixed` asks for, for firmware whose header goes to `linked`.
    fn fixed(&self, linked: Option<u32>) -> Result<Option<u32>> {
        let address = self.rom_fixed.map(|slot| match slot {
            Slot::At(address) => Ok(address),
            Slot::Linked => {
                linked.context("it has no address; give --rom-fixed the slot's address")
            }
        });
        address.transpose()
    }

    fn prepared(&self, image: Image, address: Option<u32>) -> Prepared {
        let slot_size = self.slot_size.map(|size| size as usize);
        let trailer_size = trailer_size(self.max_align) as usize;
        Prepared { image, address, was_image: false, padded: None, slot_size, trailer_size }
    }

    /// Puts a header before bare firmware.
    fn wrap(&self, Firmware { address, bytes }: Firmware) -> Result<Prepared> {
        let version = self.version.context("this is not an image yet, so it needs --version")?;
        let header_size = self.header_size.unwrap_or(DEFAULT_HEADER_SIZE);
        let after_room = bytes.split_at_checked(header_size.into()).and_then(|(room, body)| {
            (is_blank(room) && !room.is_empty() && !body.is_empty()).then_some(body)
        });
        let (body, address) = if self.header_in_place {
            let body = after_room.with_context(|| {
                format!(
                    "it does not start with {header_size} blank bytes and then code; check \
                     --header-size, or drop --header-in-place"
                )
            })?;
            (body, address)
        } else {
            if after_room.is_some_and(|body| !is_blank(body)) {
                warn(
                    "the firmware starts with blank bytes; if they are room for the header, give --header-in-place",
                );
            }
            let slot = address.map(|body| body.checked_sub(header_size.into()));
            ensure!(
                slot != Some(None) || self.rom_fixed.is_none(),
                "it leaves no room for a header of {header_size:#x} bytes below it; link it for \
                 the slot's address plus that"
            );
            (&bytes[..], slot.flatten())
        };
        let fixed = self.fixed(address)?;
        if let (Some(linked), Some(fixed)) = (address, fixed) {
            ensure!(
                linked == fixed,
                "with a header of {header_size:#x} bytes it is linked for a slot at {linked:#010x}, \
                 but --rom-fixed says {fixed:#010x}"
            );
        }

        let header = Header {
            version,
            header_size,
            load_address: fixed.unwrap_or(0),
            flags: if fixed.is_some() { flag::ROM_FIXED } else { 0 },
            ..Header::default()
        };
        let words = [(tlv::SECURITY_COUNTER, self.security_counter), (tlv::REVOKE, self.revoked())]
            .map(|(tag, word)| (tag, word.map(u32::to_le_bytes)));
        let protected: Vec<_> =
            words.iter().filter_map(|(tag, word)| Some((*tag, &word.as_ref()?[..]))).collect();
        Ok(self.prepared(Image::new(header, body, &protected)?, address.or(fixed)))
    }

    /// Takes an image as it is. Its hashed part cannot change, or other signatures would break.
    fn adopt(&self, Firmware { address, bytes }: Firmware) -> Result<Prepared> {
        let image = Image::parse(&bytes)?;
        let header = *image.header();
        ensure!(
            header.flags & flag::ENCRYPTED == 0,
            "the image is encrypted, and hbs signs only plain images"
        );
        check_digest(&image)?;
        let fixed = (header.flags & flag::ROM_FIXED != 0).then_some(header.load_address);
        let counter = protected_word(&image, tlv::SECURITY_COUNTER)?;
        agree("--version", self.version, Some(header.version))?;
        agree("--security-counter", self.security_counter, counter)?;
        agree("--revoke-key", self.revoked(), protected_word(&image, tlv::REVOKE)?)?;
        agree("--header-size", self.header_size, Some(header.header_size))?;
        agree("--rom-fixed", self.fixed(address.or(fixed))?, fixed)?;

        let mut prepared = Prepared { was_image: true, ..self.prepared(image, address.or(fixed)) };
        let end = prepared.image.as_bytes().len();
        if let Some(align) = trailer_align(&bytes[end..]) {
            prepared.trailer_size = trailer_size(align) as usize;
            prepared.slot_size = Some(bytes.len().min(prepared.slot_size.unwrap_or(usize::MAX)));
            prepared.padded = Some(bytes);
        } else {
            ensure!(
                is_blank(&bytes[end..]),
                "other data follows the image, from offset {end:#x} on; give the image alone"
            );
        }
        Ok(prepared)
    }
}

impl Prepared {
    /// Returns the size of the output if the image grows to `len` bytes, or says why it cannot.
    pub fn check_fit(&self, len: usize) -> Result<usize> {
        if let Some(slot) = self.slot_size {
            let (start, room) =
                (self.address.unwrap_or(0) as usize, slot.saturating_sub(self.trailer_size));
            ensure!(
                len <= room,
                "the signed image is too large for its slot by {} bytes: it would end at {:#010x}, and \
                 the trailer of a slot of {slot} bytes starts at {:#010x}",
                len - room,
                start + len,
                start + room
            );
        }
        let Some(padded) = &self.padded else { return Ok(len) };
        let end = self.image.as_bytes().len();
        ensure!(
            is_blank(&padded[end..len]),
            "the signature would overwrite data between offsets {end:#x} and {len:#x}"
        );
        Ok(padded.len())
    }

    /// imgtool keeps more room at a slot's end than the flags take, for MCUboot's swap.
    pub fn warn_of_swap_status(&self) {
        /// Three words for each of 128 sectors, at imgtool's default and a write size of 8.
        const SWAP_STATUS: usize = 128 * 3 * 8;
        let Some(slot) = self.slot_size.filter(|_| self.was_image) else { return };
        let left = slot - self.image.as_bytes().len();
        // The swap has two more fields beside the flags and the magic number.
        if left < SWAP_STATUS + 2 * self.trailer_size - 16 {
            warn(format_args!(
                "only {left} bytes of the slot are left, which may be too few for the status of an \
                 MCUboot that swaps images"
            ));
        }
    }

    /// The image, with whatever padding and trailer it came with.
    pub fn output(&self) -> Vec<u8> {
        let image = self.image.as_bytes();
        [image, self.padded.as_ref().map_or(&[], |padded| &padded[image.len()..])].concat()
    }
}

fn is_blank(bytes: &[u8]) -> bool {
    [0, ERASED].into_iter().any(|blank| bytes.iter().all(|&byte| byte == blank))
}

/// The alignment that MCUboot's trailer states, if `tail` ends with one.
fn trailer_align(tail: &[u8]) -> Option<u32> {
    const ALIGN_8: &[u8; 16] = b"\x77\xc2\x95\xf3\x60\xd2\xef\x7f\x35\x52\x50\x0f\x2c\xb6\x79\x80";
    const AFTER_ALIGN: &[u8; 14] = b"\x2d\xe1\x5d\x29\x41\x0b\x8d\x77\x67\x9c\x11\x0f\x1f\x8a";
    match tail.last_chunk()? {
        ALIGN_8 => Some(8),
        [low, high, rest @ ..] => {
            (rest == AFTER_ALIGN).then(|| u16::from_le_bytes([*low, *high]).into())
        }
    }
}

fn agree<T: PartialEq>(option: &str, given: Option<T>, found: Option<T>) -> Result<()> {
    ensure!(
        given.is_none() || given == found,
        "this is already an image, and {option} differs from what it says (see `hbs inspect`); \
         drop the option, or sign the firmware that it was made from"
    );
    Ok(())
}

/// A signature would vouch for whatever damage the image has suffered since it was made.
fn check_digest(image: &Image) -> Result<()> {
    let mut checks = image.plain().filter_map(|(tag, stated)| match tag {
        tlv::SHA256 => Some(Sha256::digest(image.hashed_bytes())[..] == *stated),
        tlv::SHA384 => Some(Sha384::digest(image.hashed_bytes())[..] == *stated),
        tlv::SHA512 => Some(Sha512::digest(image.hashed_bytes())[..] == *stated),
        _ => None,
    });
    if checks.next() != Some(true) || !checks.all(|matches| matches) {
        bail!("the image does not match its own digest, so it is damaged; make it again");
    }
    Ok(())
}
