//! Turns a firmware file into the image that is to be signed.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hbs_boot::Version;
use hbs_boot::build::Image;
use hbs_boot::format::{Header, flag, tlv};

use super::doubts;
use super::encrypted::Ciphertext;
use super::options::{InputArgs, number};
use super::slot::Slot;
use crate::firmware::{ERASED, Firmware, Format, entries, memory};
use crate::output::warn;

const DEFAULT_HEADER_SIZE: u16 = 0x200;
/// A device trusts up to 32 keys, and a key revokes only those before it.
const LAST_REVOCABLE_KEY: u8 = 30;

#[derive(clap::Args)]
#[command(next_help_heading = "Image")]
pub struct Options {
    /// A raw binary, ELF, Intel HEX, S-record or TI-TXT file, which may already be an MCUboot image
    #[arg(help_heading = None)]
    pub firmware: PathBuf,
    /// Make an image for stock MCUboot: its allow list passes the signature, and --rom-fixed is an
    /// offset in flash
    #[arg(long)]
    pub mcuboot: bool,
    /// MAJOR[.MINOR[.REVISION]][+BUILD]; an existing image has its own
    #[arg(long)]
    version: Option<Version>,
    /// Once this image is confirmed, a device refuses images with a lower counter
    #[arg(long, value_name = "N", value_parser = number::<u32>)]
    security_counter: Option<u32>,
    /// Once this image is confirmed, a device revokes its trusted key of this index. The key must
    /// come before the signing key in the device's list
    #[arg(long, value_name = "INDEX", value_parser = key_index)]
    revoke_key: Vec<u8>,
    /// The offset of the firmware in the image [default: 0x200]
    #[arg(long, value_name = "BYTES", value_parser = number::<u16>)]
    header_size: Option<u16>,
    /// The firmware starts with blank room for the header, as Zephyr builds it
    #[arg(long)]
    header_in_place: bool,
    /// The byte that pads the header; imgtool keeps the 0 of a Zephyr build [default: 0xFF]
    #[arg(long, value_name = "BYTE", value_parser = number::<u8>)]
    header_fill: Option<u8>,
    /// Let the image boot only from the slot at this address, as a device with two slots demands;
    /// `linked` takes the address from the input
    #[arg(long, value_name = "ADDRESS", value_parser = rom_fixed)]
    rom_fixed: Option<RomFixed>,
    /// Refuse an image that does not fit a slot of this size, with its trailer
    #[arg(long, value_name = "BYTES", value_parser = number::<u32>)]
    slot_size: Option<u32>,
    /// The unit in which the trailer's flags are written: 8, 16 or 32
    #[arg(long, value_name = "BYTES", default_value_t = 8, value_parser = align)]
    max_align: u32,
    #[command(flatten)]
    pub input: InputArgs,
}

#[derive(Clone, Copy)]
enum RomFixed {
    At(u32),
    Linked,
}

fn rom_fixed(text: &str) -> Result<RomFixed> {
    if text.eq_ignore_ascii_case("linked") {
        Ok(RomFixed::Linked)
    } else {
        number(text).map(RomFixed::At)
    }
}

fn align(text: &str) -> Result<u32> {
    number(text).ok().filter(|align| matches!(align, 8 | 16 | 32)).context("expected 8, 16 or 32")
}

fn key_index(text: &str) -> Result<u8> {
    let index = number(text).ok().filter(|&index| index <= LAST_REVOCABLE_KEY);
    index.with_context(|| format!("expected a number from 0 to {LAST_REVOCABLE_KEY}"))
}

/// An image, and its surroundings.
pub struct Prepared {
    /// An encrypted image has its plain firmware here.
    pub image: Image,
    pub ciphertext: Option<Ciphertext>,
    pub slot: Slot,
    /// Where the header goes, if the input has addresses.
    pub linked: Option<u32>,
    /// Whether the input was an image already.
    pub was_image: bool,
    /// Whether MCUboot may be the bootloader, and swap the image.
    pub may_swap: bool,
    /// The fills that the digest covers, and that other tools choose differently.
    pub notes_on_fill: Vec<String>,
}

impl Prepared {
    /// The header's address, as far as the input or the header says.
    pub fn address(&self) -> Option<u32> {
        self.linked.or(fixed_slot(self.image.header()))
    }
}

/// The address or offset of the only slot from which an image boots.
fn fixed_slot(header: &Header) -> Option<u32> {
    (header.flags & flag::ROM_FIXED != 0).then_some(header.load_address)
}

impl Options {
    pub fn prepare(&self) -> Result<Prepared> {
        let firmware = self.input.read(&self.firmware)?;
        let plain = self.input.read_plain_firmware()?;
        self.prepare_from(firmware, plain).with_context(|| self.firmware.display().to_string())
    }

    fn prepare_from(&self, firmware: Firmware, plain: Option<Firmware>) -> Result<Prepared> {
        let prepared = if firmware.bytes.starts_with(&Header::MAGIC) {
            self.adopt(firmware, plain)?
        } else {
            ensure!(plain.is_none(), "this is no encrypted image; leave out --plain-firmware");
            self.wrap(firmware)?
        };
        doubts::warn_of_misaligned_vectors(&prepared.image, prepared.address());
        if self.mcuboot {
            doubts::check_for_mcuboot(&prepared.image)?;
        } else {
            doubts::warn_for_hbs_boot(prepared.image.header());
        }
        Ok(prepared)
    }

    fn revoked(&self) -> Option<u32> {
        self.revoke_key.iter().map(|index| 1 << index).reduce(|all, bit| all | bit)
    }

    /// What `--rom-fixed` asks for, for firmware whose header goes to `linked`.
    fn fixed(&self, linked: Option<u32>) -> Result<Option<u32>> {
        match self.rom_fixed {
            None => Ok(None),
            Some(RomFixed::At(slot)) => Ok(Some(slot)),
            Some(RomFixed::Linked) if self.mcuboot => bail!(
                "MCUboot compares --rom-fixed with the slot's offset in flash, which the firmware \
                 does not tell; give that offset"
            ),
            Some(RomFixed::Linked) => {
                linked.map(Some).context("it has no address; give --rom-fixed the slot's address")
            }
        }
    }

    /// Puts a header before bare firmware.
    fn wrap(&self, firmware: Firmware) -> Result<Prepared> {
        if self.input.input_format != Some(Format::Bin) {
            doubts::check_kind(&self.firmware, &firmware)?;
        }
        let version = self.version.context("this is not an image yet, so it needs --version")?;
        let header_size = self.header_size.unwrap_or(DEFAULT_HEADER_SIZE);
        let (body, linked) = self.body_and_address(&firmware, header_size)?;
        let fixed = self.fixed(linked)?;
        if let (Some(linked), Some(fixed)) = (linked, fixed) {
            self.check_slot(linked, fixed, header_size)?;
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
        memory::expect_free(body.len())?;
        let header_fill = self.header_fill.unwrap_or(ERASED);
        let image = Image::with_padding(header, header_fill, body, &protected)?;

        if !self.header_in_place {
            doubts::warn_of_unused_room(body, header_size);
        }
        if let (None, Some(slot), false) = (linked, fixed, self.mcuboot) {
            doubts::warn_of_other_slot(&image, slot);
        }
        let notes = [self.input.note_on_gaps(&firmware), self.note_on_header_fill(&firmware)];
        Ok(Prepared {
            image,
            ciphertext: None,
            slot: Slot::new(self.slot_size, self.max_align),
            linked,
            was_image: false,
            may_swap: self.mcuboot,
            notes_on_fill: notes.into_iter().flatten().collect(),
        })
    }

    /// The firmware without any room for the header, and the address at which the header goes.
    fn body_and_address<'a>(
        &self,
        firmware: &'a Firmware,
        header_size: u16,
    ) -> Result<(&'a [u8], Option<u32>)> {
        if self.header_in_place {
            doubts::check_room_in_place(&firmware.bytes, header_size)?;
            return Ok((&firmware.bytes[header_size.into()..], firmware.address));
        }
        let below = firmware.address.map(|body| body.checked_sub(header_size.into()));
        ensure!(
            below != Some(None) || self.rom_fixed.is_none(),
            "it leaves no room for a header of {header_size:#x} bytes below it; link it for the \
             slot's address plus that"
        );
        Ok((&firmware.bytes, below.flatten()))
    }

    /// Checks `--rom-fixed` against the address for which the header is linked.
    fn check_slot(&self, linked: u32, fixed: u32, header_size: u16) -> Result<()> {
        /// Flash starts at a multiple of this, on every part that MCUboot serves.
        const FLASH_ALIGNMENT: u32 = 1 << 16;
        let may_be_offset =
            linked.checked_sub(fixed).is_some_and(|base| base % FLASH_ALIGNMENT == 0);
        ensure!(
            linked == fixed || (self.mcuboot && may_be_offset),
            "with a header of {header_size:#x} bytes it is linked for a slot at {linked:#010x}, but \
             --rom-fixed says {fixed:#010x}{}",
            if may_be_offset {
                "; if that is MCUboot's offset in flash, give --mcuboot"
            } else {
                ""
            }
        );
        Ok(())
    }

    fn note_on_header_fill(&self, firmware: &Firmware) -> Option<String> {
        let replaces_zeros = self.header_in_place && firmware.bytes[0] == 0;
        (replaces_zeros && self.header_fill.is_none()).then(|| {
            "the zeros after the header were replaced by 0xFF, and the digest covers them; imgtool \
             keeps the zeros, and so does --header-fill 0"
                .into()
        })
    }

    /// Takes an image as it is. Its hashed part cannot change, or other signatures would break.
    fn adopt(&self, mut firmware: Firmware, plain: Option<Firmware>) -> Result<Prepared> {
        let exchange = |plain: Firmware| Ciphertext::exchange(&mut firmware.bytes, &plain.bytes);
        let ciphertext = plain.map(exchange).transpose()?;
        memory::expect_free(firmware.bytes.len())?;
        let image = Image::parse(&firmware.bytes)?;
        let note_on_gaps = self.input.note_on_gaps(&firmware);
        check_digest(&image, ciphertext.is_some()).map_err(|error| match &note_on_gaps {
            Some(note) => anyhow!("{error}. Note that {note}"),
            None => error,
        })?;
        self.check_agreement(&image, firmware.address)?;
        doubts::warn_of_blank_start(&image);
        Ok(Prepared {
            image,
            ciphertext,
            slot: Slot::new(self.slot_size, self.max_align).with_tail(firmware.tail)?,
            linked: firmware.address,
            was_image: true,
            may_swap: true,
            notes_on_fill: Vec::new(),
        })
    }

    /// Checks that no option contradicts an existing image.
    fn check_agreement(&self, image: &Image, linked: Option<u32>) -> Result<()> {
        let word = |tag| {
            entries::word(image.protected(), tag).map_err(|odd| {
                anyhow!("{odd}; make the image again, with another type for your own entry")
            })
        };
        let header = image.header();
        let fixed = fixed_slot(header);
        let revoked = word(tlv::REVOKE)?;
        let padding = &image.as_bytes()[Header::LEN..header.header_size.into()];
        agree("--version", self.version, Some(header.version))?;
        agree("--security-counter", self.security_counter, word(tlv::SECURITY_COUNTER)?)?;
        agree("--revoke-key", self.revoked(), revoked)?;
        agree("--header-size", self.header_size, Some(header.header_size))?;
        agree("--header-fill", self.header_fill, padding.first().copied().or(self.header_fill))?;
        agree("--rom-fixed", self.fixed(linked.or(fixed))?, fixed)?;
        if let (Some(revoked @ 1..), []) = (revoked, &self.revoke_key[..]) {
            warn(format_args!(
                "hbs uses the image's entry {:#x} for key revocation, so a device will revoke the \
                 keys with the bits {revoked:#x}; if you mean that, give them with --revoke-key",
                tlv::REVOKE
            ));
        }
        Ok(())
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
fn check_digest(image: &Image, has_plain_firmware: bool) -> Result<()> {
    let hashed = image.hashed_bytes();
    let mut checks = image.plain().filter_map(|(tag, it)| entries::states_digest(tag, it, hashed));
    let matches = checks.next() == Some(true) && checks.all(|matches| matches);
    if has_plain_firmware {
        ensure!(
            matches,
            "the image's digest is not that of --plain-firmware; give the file that imgtool encrypted"
        );
        ensure!(
            image.plain().any(|(tag, _)| tag == tlv::SHA256),
            "a bootloader checks an encrypted image's signature against its SHA-256 entry, and this \
             one has none; make it with `imgtool sign --sha 256`"
        );
    }
    // `imgtool sign --clear` sets the flag and leaves the body plain.
    ensure!(
        matches || !entries::is_encrypted(image.header()),
        "the image is encrypted; give the firmware that it was made from with --plain-firmware, so \
         that its digest can be checked"
    );
    ensure!(matches, "the image does not match its own digest, so it is damaged; make it again");
    Ok(())
}
