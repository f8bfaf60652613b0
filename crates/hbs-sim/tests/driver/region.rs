//! An image in flash that is not memory-mapped, checked over SPI.

use embedded_hal::spi::SpiDevice;
use embedded_storage::nor_flash::{ErrorType, NorFlashErrorKind, ReadNorFlash};
use hbs_boot::build::Image;
use hbs_boot::format::{Header, tlv};
use hbs_boot::{Floor, Region, Trust, TrustedKey};
use hbs_core::{Params, SoftEngine};
use hbs_emu::Hardware;
use hbs_emu::bench::SpiPort;
use hbs_hal::Accelerator;
use hbs_hal::transport::spi::Spi;
use hbs_testkit::{WHOLE, bytes, generate, secret, sign};

use crate::spi::Frames;

struct Flash(Vec<u8>);

impl ErrorType for Flash {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Flash {
    const READ_SIZE: usize = 1;

    fn read(&mut self, offset: u32, out: &mut [u8]) -> Result<(), NorFlashErrorKind> {
        out.copy_from_slice(&self.0[offset as usize..][..out.len()]);
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.0.len()
    }
}

#[test]
fn the_wire_carries_little_more_than_the_image() {
    let mut key = generate(SoftEngine::new(), secret(Params::named("5/4"), 1), WHOLE);
    let public = key.public_key().clone();
    let header = Header { header_size: 0x200, ..Header::default() };
    let mut image = Image::new(header, &bytes(1, 64 << 10), &[]).unwrap();
    let signature = sign(&mut key, &image.digest());
    image.add_signature(&public, &signature, tlv::LMS).unwrap();
    let mut image = image.as_bytes().to_vec();
    let keys = [TrustedKey::new(public.scheme(), public.as_bytes())];
    let trust: Trust = Trust::new(&keys);

    let check = |image: Vec<u8>| {
        let mut fpga = SpiPort::new(Hardware::new(1, 1).device().unwrap());
        let mut wire_bytes = 0;
        let link = Frames(|frame: &mut [u8]| {
            wire_bytes += frame.len();
            fpga.transfer_in_place(frame).unwrap();
        });
        let mut driver = Accelerator::new(Spi::new(link)).unwrap();
        let len = image.len() as u32;
        let mut flash = Flash(image);
        // As the C library does for flash that has no address.
        let region = Region::new(&mut flash, 0, len).mapped(|_| &[]);
        let is_accepted = hbs_boot::verify(&mut driver, &trust, Floor::LOWEST, region).is_ok();
        drop(driver);
        (is_accepted, wire_bytes as f64 / f64::from(len))
    };
    let (is_accepted, ratio) = check(image.clone());
    println!("{ratio:.3} bytes on the wire for each byte of the image");
    assert!(is_accepted && ratio < 1.2);
    let middle = image.len() / 2;
    image[middle] ^= 1;
    assert!(!check(image).0);
}
