//! Verification without the whole image at hand: from pieces, or from a known digest.

use hbs_boot::build::Image;
use hbs_boot::format::Header;
use hbs_boot::{Error, Floor, ImageStream, Trust, TrustedKey, Verified};
use hbs_core::{AnySet, ReadError, Rejection, SoftEngine, Source};

use crate::{Vendor, check, header, image, refusal};

fn stream<'a>(
    vendor: &Vendor,
    buffer_len: usize,
    pieces: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Verified, Error> {
    let mut buffer = vec![0; buffer_len];
    let mut stream = ImageStream::new(SoftEngine::new(), &mut buffer).map_err(refusal)?;
    pieces.into_iter().try_for_each(|piece| stream.update(piece)).map_err(refusal)?;
    let keys = [TrustedKey::from(vendor.public())];
    stream.finish(&Trust::<AnySet>::new(&keys), Floor { counter: 1, revoked: 0 }).map_err(refusal)
}

#[test]
fn pieces_of_any_size_give_the_verdict_of_the_whole() {
    let mut vendor = Vendor::new(1);
    let good = vendor.release(1, 1);
    let whole = check(&[&vendor], Floor::LOWEST, &good[..]);
    let areas_len = good.len() - whole.unwrap().header().protected().start;
    let padded = [&good[..], &[0xff; 5000]].concat();
    for size in [1, 7, 31, 32, 33, 256, padded.len()] {
        assert_eq!(stream(&vendor, areas_len, padded.chunks(size)), whole, "{size}");
        assert_eq!(stream(&vendor, 4096, padded.chunks(size)), whole, "{size}");
        for too_small in [0, 3, areas_len - 1] {
            assert_eq!(stream(&vendor, too_small, good.chunks(size)), Err(Error::BufferTooSmall));
        }
    }
    let old = vendor.release(1, 0);
    assert_eq!(stream(&vendor, 4096, [&[][..], &old]), Err(Error::Rollback));
}

#[test]
fn no_byte_of_a_stream_can_change_and_none_can_be_missing() {
    let mut vendor = Vendor::new(1);
    let good = vendor.release(1, 1);
    for at in 0..good.len() {
        let cut = if at < Header::LEN { Error::NoImage } else { Error::Truncated };
        assert_eq!(stream(&vendor, 4096, good[..at].chunks(100)), Err(cut), "cut at {at}");
        let mut altered = good.clone();
        altered[at] ^= 0x80;
        assert!(stream(&vendor, 4096, altered.chunks(100)).is_err(), "byte {at}");
    }
}

#[test]
fn a_stream_says_when_it_is_complete_and_stays_failed_after_an_error() {
    let good = Vendor::new(1).release(1, 1);
    let mut buffer = [0; 4096];
    let mut stream = ImageStream::new(SoftEngine::new(), &mut buffer).unwrap();
    for byte in good.chunks(1) {
        assert!(!stream.is_complete());
        stream.update(byte).unwrap();
    }
    assert!(stream.is_complete());

    let mut stream = ImageStream::new(SoftEngine::new(), &mut buffer).unwrap();
    assert_eq!(stream.update(&[0xff; 32]), Err(Error::NoImage.into()));
    assert_eq!(stream.update(&good), Err(Error::Truncated.into()));
    let verdict = stream.finish(&Trust::<AnySet>::new(&[]), Floor::LOWEST);
    assert_eq!(verdict, Err(Error::Truncated.into()));
}

/// An image whose body cannot be read.
struct WithoutBody<'a>(&'a Image);

impl Source for WithoutBody<'_> {
    fn len(&self) -> usize {
        self.0.as_bytes().len()
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        assert!(offset + bytes.len() <= Header::LEN || offset >= self.0.header().protected().start);
        self.0.as_bytes().read(offset, bytes)
    }
}

#[test]
fn a_known_digest_stands_for_the_body() {
    let mut vendor = Vendor::new(1);
    let good = vendor.sign(image(header(1), 3));
    let mut forged = image(header(2), 3);
    forged
        .add_signature(vendor.public(), good.signature_by(vendor.public()).unwrap(), 0x26)
        .unwrap();
    let keys = [TrustedKey::from(vendor.public())];
    let trust = Trust::<AnySet>::new(&keys);

    let verify = |image: &Image, digest, counter| {
        let engine = &mut SoftEngine::new();
        let floor = Floor { counter, revoked: 0 };
        let verdict =
            hbs_boot::verify_digest(engine, &trust, &mut (), floor, &digest, WithoutBody(image));
        let roots = hbs_boot::digest_roots(engine, &trust, floor, &digest, WithoutBody(image));
        assert_eq!(roots.is_ok_and(|roots| roots.computed() == roots.expected()), verdict.is_ok());
        verdict.map_err(refusal)
    };
    assert_eq!(verify(&good, good.digest(), 3), check(&[&vendor], Floor::LOWEST, good.as_bytes()));
    assert_eq!(verify(&good, good.digest(), 4), Err(Error::Rollback));
    assert_eq!(verify(&good, forged.digest(), 3), Err(Error::Digest));
    assert_eq!(verify(&forged, forged.digest(), 3), Err(Error::Signature(Rejection::Mismatch)));
}
