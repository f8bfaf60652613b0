//! Tests of hbs-boot through its public interface.

mod device;
mod flash;
mod floor;
mod format;
mod key_hash;
mod ledger;
mod overlap;
mod pieces;
mod product;
mod second_check;
mod trailer;
mod verify;

use std::convert::Infallible;

use hbs_boot::build::Image;
use hbs_boot::format::{Header, tlv};
use hbs_boot::{Error, Failure, Floor, Trust, TrustedKey, Verified};
use hbs_core::{AnySet, PublicKey, SoftEngine, Source};
use hbs_testkit::{TestKey, WHOLE};

/// A key that signs images.
struct Vendor(TestKey<SoftEngine>);

impl Vendor {
    /// A key of a small and quick set.
    fn new(seed: u64) -> Self {
        Self::of("LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W4", seed)
    }

    fn of(set: &str, seed: u64) -> Self {
        let secret = hbs_testkit::secret(set.parse().unwrap(), seed);
        Self(hbs_testkit::generate(SoftEngine::new(), secret, WHOLE))
    }

    fn public(&self) -> &PublicKey {
        self.0.public_key()
    }

    fn sign(&mut self, mut image: Image) -> Image {
        let signature = hbs_testkit::sign(&mut self.0, &image.digest());
        image.add_signature(self.public(), &signature, tlv::LMS).unwrap();
        image
    }

    fn release(&mut self, major: u8, counter: u32) -> Vec<u8> {
        self.sign(image(header(major), counter)).as_bytes().to_vec()
    }
}

fn header(major: u8) -> Header {
    Header { header_size: 48, version: major.to_string().parse().unwrap(), ..Header::default() }
}

fn image(header: Header, counter: u32) -> Image {
    let protected = [(0xa7, &b"vendor"[..]), (tlv::SECURITY_COUNTER, &counter.to_le_bytes())];
    Image::new(header, &hbs_testkit::bytes(header.version.major.into(), 301), &protected).unwrap()
}

fn refusal(failure: Failure<Infallible>) -> Error {
    let Failure::Refused(error) = failure;
    error
}

fn check(vendors: &[&Vendor], floor: Floor, image: impl Source) -> Result<Verified, Error> {
    let keys: Vec<TrustedKey> = vendors.iter().map(|vendor| vendor.public().into()).collect();
    hbs_boot::verify(&mut SoftEngine::new(), &Trust::<AnySet>::new(&keys), floor, image)
        .map_err(refusal)
}
