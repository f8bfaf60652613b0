//! Encrypted images. Their digest covers the plain firmware, so that takes the ciphertext's place
//! while the image is signed or verified. Nothing is decrypted.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use hbs_boot::format::Header;

use crate::firmware::{entries, memory};

/// imgtool adds zeros until header and body fill whole AES blocks.
const AES_BLOCK_LEN: usize = 16;

/// The body that was taken out of an image.
pub struct Ciphertext {
    place: Range<usize>,
    bytes: Vec<u8>,
}

impl Ciphertext {
    /// Replaces the body of an encrypted image by the firmware in `plain`.
    pub fn exchange(image: &mut [u8], plain: &[u8]) -> Result<Self> {
        let header = Header::read(&mut &image[..])?;
        ensure!(
            entries::is_encrypted(&header),
            "the image is not encrypted; leave out --plain-firmware"
        );
        let place = body_of(&header);
        let firmware = firmware_in(plain, &header).with_context(|| {
            format!(
                "the encrypted firmware has {} bytes, and --plain-firmware has another size; give \
                 the file that imgtool encrypted",
                place.len()
            )
        })?;
        let bytes = memory::copy(&image[place.clone()])?;
        let (start, padding) = image[place.clone()].split_at_mut(firmware.len());
        start.copy_from_slice(firmware);
        padding.fill(0);
        Ok(Self { place, bytes })
    }

    pub fn put_back(&self, image: &mut [u8]) {
        image[self.place.clone()].copy_from_slice(&self.bytes);
    }
}

pub fn body_of(header: &Header) -> Range<usize> {
    header.header_size.into()..header.protected().start
}

/// The part of `plain` that has the body's size: all of it, what follows its room for the header, or
/// the body of an unencrypted image.
fn firmware_in<'a>(plain: &'a [u8], encrypted: &Header) -> Option<&'a [u8]> {
    let of_image = Header::read(&mut &plain[..]).ok().map(|header| &plain[body_of(&header)]);
    let after_room = plain.get(encrypted.header_size.into()..);
    [Some(plain), of_image, after_room].into_iter().flatten().find(|firmware| {
        let padding = (encrypted.body_size as usize).checked_sub(firmware.len());
        padding.is_some_and(|padding| padding < AES_BLOCK_LEN)
    })
}
