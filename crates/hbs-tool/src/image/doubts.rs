//! Mistakes that would give a valid signature on an image that does not run.
//!
//! What nobody can mean is an error, and what is only doubtful is a warning.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use hbs_boot::build::Image;
use hbs_boot::format::{Header, flag};

use super::encrypted::body_of;
use super::vector_table::{MIN_ALIGNMENT, VectorTable, blank_room};
use crate::firmware::{Firmware, Format, entries, foreign, is_blank};
use crate::output::warn;

const OVERRULE: &str = "to sign these very bytes, give --input-format bin";

/// Checks that what is about to get a header is firmware. `path` is the file's name.
pub fn check_kind(path: &Path, firmware: &Firmware) -> Result<()> {
    if let Some(kind) = foreign::never_firmware(&firmware.bytes) {
        bail!("this is {kind}, which cannot be signed as firmware; {OVERRULE}");
    }
    if firmware.format != Format::Bin {
        return Ok(());
    }
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_text = foreign::is_text(&firmware.bytes);
    let kind = foreign::rarely_firmware(&firmware.bytes).or(is_text.then_some("text"));
    match (kind, Format::of_extension(&extension)) {
        (Some(kind), Some(named)) => {
            bail!("this is {kind}, and not the {named} file that its name promises; {OVERRULE}")
        }
        (Some(kind), None) => warn(format_args!(
            "the input is {kind}, and is signed as a raw binary; if you mean that, give \
             --input-format bin"
        )),
        (None, Some(named)) => warn(format_args!(
            "the input is named as an {named} file but is none, and is signed as a raw binary; if \
             you mean that, give --input-format bin"
        )),
        (None, None) => {}
    }
    Ok(())
}

/// Checks that firmware starts with just the room for a header that `--header-in-place` promises.
pub fn check_room_in_place(firmware: &[u8], header_size: u16) -> Result<()> {
    let header_size = usize::from(header_size);
    let room = blank_room(firmware);
    let code_follows = VectorTable::find(&firmware[room..]).is_some();
    let is_room_blank = firmware.get(..header_size).is_some_and(is_blank);
    if !is_room_blank || firmware.len() == header_size {
        let remedy = match room {
            Header::LEN.. => format!("it has {room:#x}, so give --header-size {room:#x}"),
            _ => "check --header-size, or drop --header-in-place".into(),
        };
        bail!("it does not start with {header_size} blank bytes and then code; {remedy}");
    }
    if room > header_size {
        let finding = format!(
            "the firmware starts with {room:#x} blank bytes, and the header takes {header_size:#x}"
        );
        ensure!(
            !code_follows,
            "{finding}, so the device would find blank bytes in place of the vector table; give \
             --header-size {room:#x}"
        );
        warn(format_args!("{finding}; if all are room for it, give --header-size {room:#x}"));
    }
    Ok(())
}

/// Warns if firmware that gets a header before it seems to have room for that header already.
pub fn warn_of_unused_room(firmware: &[u8], header_size: u16) {
    let room = blank_room(firmware);
    if room >= header_size.into() || hides_vector_table(firmware, room) {
        warn(format_args!(
            "the firmware starts with blank bytes; if they are room for the header, give \
             --header-in-place --header-size {room:#x}"
        ));
    }
}

/// Warns if an existing image was made with that mistake.
pub fn warn_of_blank_start(image: &Image) {
    let body = &image.as_bytes()[body_of(image.header())];
    let room = blank_room(body);
    if hides_vector_table(body, room) {
        warn(format_args!(
            "the image has {room:#x} blank bytes where the vector table belongs; check imgtool's \
             --header-size and --pad-header"
        ));
    }
}

fn hides_vector_table(firmware: &[u8], room: usize) -> bool {
    room >= Header::LEN && VectorTable::find(&firmware[room..]).is_some()
}

/// The vector table at the start of an image that holds code as it runs.
pub fn vector_table(image: &Image) -> Option<VectorTable> {
    let header = image.header();
    let is_code = header.flags & (flag::NOT_BOOTABLE | flag::COMPRESSED) == 0;
    VectorTable::find(&image.as_bytes()[body_of(header)]).filter(|_| is_code)
}

/// Warns if a Cortex-M could not point VTOR at the vector table. `address` is the header's.
pub fn warn_of_misaligned_vectors(image: &Image, address: Option<u32>) {
    let Some(table) = vector_table(image) else { return };
    let header = image.header();
    let address =
        if header.flags & flag::RAM_LOAD != 0 { Some(header.load_address) } else { address };
    let header_size = usize::from(header.header_size);
    let alignment = table.alignment();
    let table_address = address.unwrap_or(0) as usize + header_size;
    if !table_address.is_multiple_of(alignment) || !header_size.is_multiple_of(MIN_ALIGNMENT) {
        warn(format_args!(
            "a header of {header_size:#x} bytes misaligns the Cortex-M vector table, so interrupts \
             would go astray; align the slot and --header-size to a multiple of {alignment:#x}, and \
             link the firmware for that"
        ));
    }
}

/// Warns if a raw binary was not linked for the slot that `--rom-fixed` names.
pub fn warn_of_other_slot(image: &Image, slot: u32) {
    let table = vector_table(image).filter(|table| !table.runs_at(slot, image.as_bytes().len()));
    if let Some(VectorTable { reset, .. }) = table {
        warn(format_args!(
            "the firmware's reset handler at {reset:#010x} lies outside an image at {slot:#010x}; \
             --rom-fixed is the slot's address, or with --mcuboot its offset in flash"
        ));
    }
}

/// Warns if `hbs-boot` would refuse the image.
pub fn warn_for_hbs_boot(header: &Header) {
    const FOR_MCUBOOT: &str = "for MCUboot, give --mcuboot";
    const KINDS: [(u32, &str); 3] = [
        (flag::RAM_LOAD, "is for loading into RAM"),
        (flag::ENCRYPTED, "is encrypted"),
        (flag::COMPRESSED, "is compressed"),
    ];
    if let Some((_, kind)) = KINDS.iter().find(|(bits, _)| header.flags & bits != 0) {
        warn(format_args!(
            "the image {kind}, and hbs-boot starts only images that run where they lie; {FOR_MCUBOOT}"
        ));
    } else if header.flags & (flag::ROM_FIXED | flag::NOT_BOOTABLE) == 0 {
        warn(format_args!(
            "the image names no slot, so hbs-boot refuses it on a device with two slots; make it \
             with --rom-fixed, or {FOR_MCUBOOT}"
        ));
    }
}

/// Checks that MCUboot's allow list passes the image, and warns of what else MCUboot would refuse.
pub fn check_for_mcuboot(image: &Image) -> Result<()> {
    if let Some(tag) = entries::outside_allow_list(image) {
        bail!(
            "MCUboot's allow list refuses the image's entry {tag:#x} ({}); sign the image as \
             imgtool wrote it, and give --mcuboot for each signature",
            entries::name(tag).unwrap_or("unknown")
        );
    }
    if !image.plain().any(|(tag, _)| entries::is_classical_signature(tag)) {
        warn(
            "the image has no ECDSA, RSA or Ed25519 signature, so an MCUboot that checks one \
             refuses it; sign with `imgtool sign --key` first",
        );
    }
    if image.header().flags & flag::COMPRESSED != 0 {
        warn(
            "the signature covers the compressed image; MCUboot installs it decompressed, where \
             this signature no longer fits",
        );
    }
    Ok(())
}
