//! The path on which the signature is checked while the image is hashed.

use std::convert::Infallible;

use hbs_boot::build::Image;
use hbs_boot::format::{Header, Prefix, tlv};
use hbs_boot::{Error, Floor, Gate, Trust, TrustedKey, Verified};
use hbs_core::engine::{Capped, Preamble, Proof, Rung, SplitEngine, Tree};
use hbs_core::{AnySet, HashEngine, HashFn, Policy, SoftEngine, Source, TreeParams, VerifyError};
use hbs_testkit::conformance::ReadOnce;

use crate::{Vendor, check, header, image, refusal};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    Begin,
    Signature,
    Finish,
}

const OVERLAPPED: [Call; 3] = [Call::Begin, Call::Signature, Call::Finish];

/// Software that takes an image apart from its other work, and notes the order of its calls.
#[derive(Default)]
struct Overlapping {
    software: SoftEngine,
    image: Option<<SoftEngine as HashEngine>::Stream>,
    calls: Vec<Call>,
    /// Where the bytes lay that it was given for the image.
    addresses: Vec<std::ops::Range<*const u8>>,
}

impl HashEngine for Overlapping {
    type Error = Infallible;
    type Stream = <SoftEngine as HashEngine>::Stream;
    const OVERLAPS_IMAGE: bool = true;

    fn serves(&self, params: TreeParams) -> bool {
        self.software.serves(params)
    }

    fn begin(&mut self, hash: HashFn) -> Result<Self::Stream, Infallible> {
        self.software.begin(hash)
    }

    fn update(&mut self, stream: &mut Self::Stream, bytes: &[u8]) -> Result<(), Infallible> {
        self.software.update(stream, bytes)
    }

    fn finish(&mut self, stream: &mut Self::Stream, out: &mut [u8]) -> Result<(), Infallible> {
        self.software.finish(stream, out)
    }

    fn begin_image(&mut self, header: &[u8; 32], body: &[u8]) -> Result<bool, Infallible> {
        assert_eq!((header.len() + body.len()) % 64, 0);
        self.calls.push(Call::Begin);
        self.addresses.extend([header.as_ptr_range(), body.as_ptr_range()]);
        let stream = self.image.insert(self.software.begin(HashFn::Sha256)?);
        self.software.update(stream, &[&header[..], body].concat()).map(|()| true)
    }

    fn finish_image(&mut self, rest: &[u8], digest: &mut [u8; 32]) -> Result<(), Infallible> {
        self.calls.push(Call::Finish);
        self.addresses.push(rest.as_ptr_range());
        let stream = &mut self.image.take().expect("a hash has begun");
        self.software.update(stream, rest)?;
        self.software.finish(stream, digest)
    }

    fn message_root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        signature: &mut impl Source,
        proof: Proof,
        message: (Preamble, &[u8]),
        value: &mut [u8],
    ) -> Result<(), VerifyError<Infallible>> {
        self.calls.push(Call::Signature);
        self.software.message_root(tree, signature, proof, message, value)
    }
}

/// Checks that the verdict is the serial path's, from `verify` and from a gate, and returns it with
/// the engine that gave it.
fn both_ways(
    vendor: &Vendor,
    floor: Floor,
    image: &[u8],
) -> (Result<Verified, Error>, Overlapping) {
    let keys = [TrustedKey::from(vendor.public())];
    let trust = Trust::<AnySet>::new(&keys);
    let mut engine = Overlapping::default();
    let verdict = hbs_boot::verify(&mut engine, &trust, floor, image).map_err(refusal);
    assert_eq!(verdict, check(&[vendor], floor, image));
    assert!(engine.image.is_none(), "the hash was left running");

    let mut gate = Gate::new();
    let admitted = gate.admit(&mut Overlapping::default(), &trust, floor, image, 0);
    assert_eq!(admitted.ok().map(|bootable| *bootable.image()), verdict.ok());
    (verdict, engine)
}

/// The image with another plain area: these entries, then its key's name and its signature.
fn stating(signed: &Image, digests: &[(u16, &[u8])]) -> Vec<u8> {
    let mut entries = Vec::new();
    for (tag, value) in digests.iter().copied().chain(signed.plain().skip(1)) {
        entries.extend(Prefix { tag, len: value.len() as u16 }.to_bytes());
        entries.extend(value);
    }
    let area = Prefix { tag: Prefix::PLAIN_AREA, len: (Prefix::LEN + entries.len()) as u16 };
    [signed.hashed_bytes(), &area.to_bytes(), &entries].concat()
}

#[test]
fn every_altered_or_cut_image_is_refused_as_on_the_serial_path() {
    let mut vendor = Vendor::new(1);
    let good = vendor.release(1, 1);
    let (verdict, engine) = both_ways(&vendor, Floor::LOWEST, &good);
    assert_eq!((verdict.is_ok(), &engine.calls[..]), (true, &OVERLAPPED[..]));
    let too_high = Floor { counter: 2, revoked: 0 };
    assert_eq!(both_ways(&vendor, too_high, &good).0, Err(Error::Rollback));
    // The bytes of the signature after its first few are all alike.
    for at in (0..good.len()).filter(|&at| at < 500 || at % 50 == 0) {
        let mut altered = good.clone();
        altered[at] ^= 0x01;
        for floor in [Floor::LOWEST, too_high] {
            assert!(both_ways(&vendor, floor, &altered).0.is_err(), "byte {at}");
        }
        assert!(both_ways(&vendor, Floor::LOWEST, &good[..at]).0.is_err(), "cut at {at}");
    }
}

#[test]
fn what_is_interpreted_is_hashed_from_its_copy() {
    let mut vendor = Vendor::new(1);
    let good = vendor.release(1, 1);
    let (verdict, engine) = both_ways(&vendor, Floor::LOWEST, &good);
    let whole_blocks = verdict.unwrap().header().protected().start / 64 * 64;
    let [header, body, rest] = &engine.addresses[..] else { panic!("{:?}", engine.calls) };
    assert_eq!(*body, good[Header::LEN..whole_blocks].as_ptr_range());
    assert!([header, rest].iter().all(|copy| !good.as_ptr_range().contains(&copy.start)));
}

#[test]
fn a_second_check_is_not_asked_about_an_altered_body() {
    let mut vendor = Vendor::new(1);
    let mut altered = vendor.release(1, 1);
    altered[100] ^= 1;
    let keys = [TrustedKey::from(vendor.public())];
    let trust = Trust::<AnySet>::new(&keys);
    let check = &mut |_: &Verified| -> bool { panic!("it was asked") };
    let engine = &mut Overlapping::default();
    let verdict = hbs_boot::verify_with(engine, &trust, check, Floor::LOWEST, &altered[..]);
    assert_eq!(verdict.map_err(refusal), Err(Error::Digest));
    assert_eq!(engine.calls, OVERLAPPED);
}

#[test]
fn every_stated_digest_must_be_the_computed_one() {
    let mut vendor = Vendor::new(1);
    let signed = vendor.sign(image(header(1), 1));
    let genuine = (tlv::SHA256, &signed.digest()[..]);
    let other = (tlv::SHA256, &[7; 32][..]);
    let verdict = |digests: &[(u16, &[u8])]| {
        both_ways(&vendor, Floor::LOWEST, &stating(&signed, digests)).0.err()
    };
    assert_eq!(verdict(&[genuine, genuine]), None);
    for digests in [&[genuine, other][..], &[other, genuine], &[other], &[]] {
        assert_eq!(verdict(digests), Some(Error::Digest));
    }
}

#[test]
fn with_no_sha256_stated_the_signature_waits_for_the_hash() {
    let mut vendor = Vendor::new(1);
    let mut good = stating(&vendor.sign(image(header(1), 1)), &[(tlv::SHA384, &[0; 48])]);
    let (verdict, engine) = both_ways(&vendor, Floor::LOWEST, &good);
    assert!(verdict.is_ok());
    assert_eq!(engine.calls, [Call::Begin, Call::Finish, Call::Signature]);
    good[100] ^= 1;
    assert!(matches!(both_ways(&vendor, Floor::LOWEST, &good).0, Err(Error::Signature(_))));
}

#[test]
fn some_images_keep_the_serial_path() {
    let mut vendor = Vendor::new(1);
    // The two prefixes of the protected area take eight of its 512 bytes.
    for (body, entry, calls) in [
        (79, 504, &OVERLAPPED[..]),
        (79, 505, &[Call::Signature]),
        (16, 0, &OVERLAPPED),
        (15, 0, &[Call::Signature]),
    ] {
        let image = Image::new(header(1), &vec![1; body], &[(0xa7, &vec![2; entry])]).unwrap();
        let signed = vendor.sign(image);
        let (verdict, engine) = both_ways(&vendor, Floor::LOWEST, signed.as_bytes());
        assert_eq!((verdict.is_ok(), &engine.calls[..]), (true, calls), "{body}, {entry}");
    }
    let good = vendor.release(1, 1);
    let keys = [TrustedKey::from(vendor.public())];
    let engine = &mut Overlapping::default();
    let unmapped = ReadOnce::new(&good);
    hbs_boot::verify(engine, &Trust::<AnySet>::new(&keys), Floor::LOWEST, unmapped).unwrap();
    assert_eq!(engine.calls, [Call::Signature]);
}

#[test]
fn wrappers_keep_the_overlap() {
    let mut vendor = Vendor::new(1);
    let good = vendor.release(1, 1);
    let keys = [TrustedKey::from(vendor.public())];
    let engine = &mut Overlapping::default();
    let mut wrapped = SplitEngine::new(Capped::new(&mut *engine, Rung::Hash), SoftEngine::new());
    hbs_boot::verify(&mut wrapped, &Trust::<AnySet>::new(&keys), Floor::LOWEST, &good[..]).unwrap();
    assert_eq!(engine.calls, [Call::Begin, Call::Finish]);
}
