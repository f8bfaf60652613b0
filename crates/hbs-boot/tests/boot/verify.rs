use std::convert::Infallible;

use hbs_boot::build::Image;
use hbs_boot::format::{Header, flag, tlv};
use hbs_boot::{Error, Failure, Floor, Gate, Region, Trust, TrustedKey, verify};
use hbs_core::engine::{Compact, DigestEngine, SplitEngine};
use hbs_core::{
    AnySet, HashEngine, HashFn, KeyError, ReadError, Rejection, Sha256Engine, SoftEngine, Source,
    TreeParams,
};
use hbs_testkit::conformance::ReadOnce;
use proptest::prelude::*;

use crate::flash::Flash;
use crate::{Vendor, check, header, image, refusal};

#[test]
fn each_scheme_has_its_entry_and_is_read_once() {
    for (set, tag) in [
        ("5/4", tlv::LMS),
        ("LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W2", tlv::LMS),
        ("5/4,5/2", tlv::HSS),
        ("XMSS-SHA2_10_192", tlv::XMSS),
        ("XMSSMT-SHA2_20/4_256", tlv::XMSS_MT),
    ] {
        let mut vendor = Vendor::of(set, 1);
        let unsigned = image(header(3), 7);
        let signed = vendor.sign(unsigned.clone());
        assert_eq!(unsigned.signed_len(vendor.0.params()), Ok(signed.as_bytes().len()));
        let tags: Vec<_> = signed.plain().map(|entry| entry.0).collect();
        assert_eq!(tags, [tlv::SHA256, tlv::KEY_HASH, tag]);

        let verified = check(&[&vendor], Floor::LOWEST, ReadOnce::new(signed.as_bytes())).unwrap();
        assert_eq!((verified.version().major, verified.floor().counter), (3, 7));
        assert_eq!(*verified.digest(), unsigned.digest());
    }
}

#[test]
fn no_byte_can_change_and_none_can_be_missing() {
    let mut vendor = Vendor::new(1);
    let good = vendor.release(1, 1);
    for at in 0..good.len() {
        assert!(check(&[&vendor], Floor::LOWEST, &good[..at]).is_err(), "cut at {at}");
        for bit in [0x01, 0x80] {
            let mut altered = good.clone();
            altered[at] ^= bit;
            assert!(check(&[&vendor], Floor::LOWEST, &altered[..]).is_err(), "byte {at}");
        }
    }
}

#[test]
fn a_signature_does_not_move_to_another_image() {
    let mut vendor = Vendor::new(1);
    let signed = vendor.sign(image(header(1), 1));
    let mut forged = image(header(1), 2);
    let signature = signed.signature_by(vendor.public()).unwrap();
    forged.add_signature(vendor.public(), signature, tlv::LMS).unwrap();
    let verdict = check(&[&vendor], Floor::LOWEST, forged.as_bytes());
    assert_eq!(verdict, Err(Error::Signature(Rejection::Mismatch)));
}

/// Shows one image for a number of reads, and another from then on.
struct Swapping<'a> {
    images: [&'a [u8]; 2],
    reads_left: usize,
}

impl Source for Swapping<'_> {
    fn len(&self) -> usize {
        self.images[0].len()
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        let mut image = self.images[usize::from(self.reads_left == 0)];
        self.reads_left = self.reads_left.saturating_sub(1);
        image.read(offset, bytes)
    }
}

#[test]
fn flash_that_changes_between_reads_gives_no_false_verdict_or_version() {
    let mut vendor = Vendor::new(1);
    let good = vendor.release(1, 1);
    let truth = check(&[&vendor], Floor::LOWEST, &good[..]).unwrap();
    let counter_at = truth.header().protected().end - 4;
    for at in [20, 100, counter_at] {
        let mut forged = good.clone();
        forged[at] += 1;
        for images in [[&good[..], &forged], [&forged, &good]] {
            let verdicts: Vec<_> = (0..200)
                .map(|reads_left| check(&[&vendor], Floor::LOWEST, Swapping { images, reads_left }))
                .collect();
            assert!(verdicts.iter().flatten().all(|verified| *verified == truth));
            assert_ne!(verdicts[0].is_ok(), verdicts[199].is_ok(), "the swap never mattered");
        }
    }
}

#[test]
fn the_floor_decides_between_keys_and_counters() {
    let [mut old, mut new, stranger] = [1, 2, 3].map(Vendor::new);
    let by_old = old.sign(image(header(1), 5));
    let by_both = new.sign(by_old.clone());
    let key = |image: &Image, counter, revoked| {
        check(&[&old, &new], Floor { counter, revoked }, image.as_bytes()).map(|image| image.key())
    };
    assert_eq!(key(&by_old, 5, 0b10), Ok(0));
    assert_eq!(key(&by_old, 6, 0), Err(Error::Rollback));
    assert_eq!(key(&by_old, 0, 0b01), Err(Error::Revoked));
    assert_eq!(key(&by_both, 0, 0b01), Ok(1));
    assert_eq!(key(&by_both, 0, 0b11), Err(Error::Revoked));
    assert_eq!(key(&image(header(1), 5), 0, 0), Err(Error::UnknownKey));
    assert_eq!(check(&[&stranger], Floor::LOWEST, by_both.as_bytes()), Err(Error::UnknownKey));
    assert_eq!(check(&[&old; 33], Floor::LOWEST, by_old.as_bytes()), Err(Error::TooManyKeys));
}

#[test]
fn a_key_revokes_only_those_before_it() {
    let [mut signer, other] = [1, 2].map(Vendor::new);
    let image = signer.sign(Image::new(header(1), b"body", &[(tlv::REVOKE, &[0xff; 4])]).unwrap());
    for index in [0, 2, 31] {
        let mut vendors = [&other; 32];
        vendors[index] = &signer;
        let floor = check(&vendors, Floor::LOWEST, image.as_bytes()).unwrap().floor();
        assert_eq!(floor, Floor { counter: 0, revoked: (1 << index) - 1 });
    }
}

#[test]
fn a_counter_counts_only_if_it_is_protected_and_unambiguous() {
    let mut vendor = Vendor::new(1);
    let counter = (tlv::SECURITY_COUNTER, &[9, 0, 0, 0][..]);
    for protected in [&[counter, counter][..], &[(tlv::SECURITY_COUNTER, &[9])]] {
        let image = vendor.sign(Image::new(header(1), b"body", protected).unwrap());
        assert_eq!(check(&[&vendor], Floor::LOWEST, image.as_bytes()), Err(Error::Malformed));
    }
    let mut image = vendor.sign(Image::new(header(1), b"body", &[]).unwrap());
    image.add_signature(vendor.public(), counter.1, counter.0).unwrap();
    let floor = Floor { counter: 1, revoked: 0 };
    assert_eq!(check(&[&vendor], floor, image.as_bytes()), Err(Error::Rollback));
}

#[test]
fn the_policy_and_the_lms_entry_are_the_bootloaders_choice() {
    hbs_core::policy!(OnlyW8 = ["5/8"]);
    let mut vendor = Vendor::new(1);
    let signed = vendor.sign(image(header(1), 1));
    let engine = &mut SoftEngine::new();
    let keys = [TrustedKey::from(vendor.public())];
    let verdict = verify(engine, &Trust::<OnlyW8>::new(&keys), Floor::LOWEST, signed.as_bytes());
    assert_eq!(verdict.map_err(refusal), Err(Error::Key(KeyError::NotAllowed)));

    let mut moved = image(header(1), 1);
    moved
        .add_signature(vendor.public(), signed.signature_by(vendor.public()).unwrap(), 0xa0)
        .unwrap();
    let trust = Trust::<AnySet>::new(&keys).with_lms_tlv(0xa0);
    assert!(verify(engine, &trust, Floor::LOWEST, moved.as_bytes()).is_ok());
    assert_eq!(check(&[&vendor], Floor::LOWEST, moved.as_bytes()), Err(Error::UnknownKey));
}

/// An engine of one rung, which fails at a chosen update and remembers the longest.
struct Peripheral {
    updates_left: usize,
    longest: usize,
}

impl HashEngine for Peripheral {
    type Error = &'static str;
    type Stream = <SoftEngine as HashEngine>::Stream;

    fn serves(&self, _: TreeParams) -> bool {
        true
    }

    fn begin(&mut self, hash: HashFn) -> Result<Self::Stream, Self::Error> {
        SoftEngine::new().begin(hash).map_err(never)
    }

    fn update(&mut self, stream: &mut Self::Stream, bytes: &[u8]) -> Result<(), Self::Error> {
        self.updates_left = self.updates_left.checked_sub(1).ok_or("bus fault")?;
        self.longest = self.longest.max(bytes.len());
        SoftEngine::new().update(stream, bytes).map_err(never)
    }

    fn finish(&mut self, stream: &mut Self::Stream, out: &mut [u8]) -> Result<(), Self::Error> {
        SoftEngine::new().finish(stream, out).map_err(never)
    }
}

fn never(error: Infallible) -> &'static str {
    match error {}
}

#[test]
fn mapped_flash_reaches_the_engine_whole_and_an_engines_failure_is_no_verdict() {
    let mut vendor = Vendor::new(1);
    let image = vendor.sign(Image::new(header(1), &[7; 5000], &[]).unwrap());
    let mut flash = Flash::new(32);
    flash.cells[3..][..image.as_bytes().len()].copy_from_slice(image.as_bytes());
    let keys = [vendor.public().into()];
    let mut admit = |updates_left, is_mapped| {
        let mut engine = Peripheral { updates_left, longest: 0 };
        let region = Region::new(&mut flash, 3, 8000);
        let region = if is_mapped { region.mapped(|flash| &flash.cells) } else { region };
        let trust = Trust::<AnySet>::new(&keys);
        let mut gate = Gate::new();
        let bootable = gate.admit(&mut engine, &trust, Floor::LOWEST, region, 0x1000);
        bootable.map(|bootable| (bootable.entry(), engine.longest))
    };
    assert_eq!(admit(usize::MAX, true), Ok((Some(0x1030), 48 - Header::LEN + 5000)));
    assert_eq!(admit(usize::MAX, false), Ok((Some(0x1030), 256)));
    for updates in 0..30 {
        assert_eq!(admit(updates, true), Err(Failure::Engine("bus fault")));
    }
}

#[test]
fn hostile_sizes_are_refused_without_a_panic() {
    let mut vendor = Vendor::new(1);
    let good = vendor.release(1, 1);
    let areas = Image::parse(&good).unwrap().header().protected();
    let place = prop_oneof![8..16usize, areas.start..areas.end + 80];
    let value = prop_oneof![any::<u16>(), 0..8u16, 0xfff8..=0xffffu16];
    let edits = prop::collection::vec((place, value), 1..4);
    proptest!(hbs_testkit::seeded(2000), |(edits in edits)| {
        let mut bytes = good.clone();
        for (at, value) in edits {
            bytes[at..][..2].copy_from_slice(&value.to_le_bytes());
        }
        let verdict = check(&[&vendor], Floor::LOWEST, &bytes[..]);
        prop_assert_eq!(verdict.is_ok(), bytes == good);
        prop_assert!(Image::parse(&bytes).is_ok() || verdict.is_err());
    });
}

#[test]
fn one_engine_hashes_the_image_and_another_the_signature() {
    let mut vendor = Vendor::of("LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W2", 1);
    let image = vendor.release(1, 1);
    let keys = [vendor.public().into()];
    let trust = Trust::<AnySet>::new(&keys);
    let mut sha256 = Sha256Engine::<Compact>::new();
    let mut shake = DigestEngine::shake256(shake::Shake256::default);

    let verdict = verify(&mut sha256, &trust, Floor::LOWEST, &image[..]);
    assert_eq!(verdict, Err(Error::Unsupported.into()));
    let verdict = verify(&mut shake, &trust, Floor::LOWEST, &image[..]);
    assert!(matches!(verdict, Err(Failure::Engine(_))));
    assert!(
        verify(&mut SplitEngine::new(sha256, shake), &trust, Floor::LOWEST, &image[..]).is_ok()
    );
}

#[test]
fn a_gate_takes_an_offset_for_an_address_only_if_it_knows_the_flashs_base() {
    const BASE: u32 = 0x0800_0000;
    let mut vendor = Vendor::new(1);
    for (mut gate, load_address, address, expected) in [
        (Gate::new(), 0x1000, BASE + 0x1000, Some(Error::WrongSlot)),
        (Gate::new().with_flash_base(BASE), 0x1000, BASE + 0x1000, None),
        (Gate::new().with_flash_base(BASE), BASE + 0x1000, BASE + 0x1000, None),
        (Gate::new().with_flash_base(BASE), 0x2000, BASE + 0x1000, Some(Error::WrongSlot)),
        // This offset is also the address of another slot.
        (Gate::new().with_flash_base(0x1000), 0x2000, 0x3000, Some(Error::WrongSlot)),
    ] {
        let header = Header { flags: flag::ROM_FIXED, load_address, ..header(1) };
        let image = vendor.sign(image(header, 1));
        let keys = [vendor.public().into()];
        let trust = Trust::<AnySet>::new(&keys);
        let verdict =
            gate.admit(&mut SoftEngine::new(), &trust, Floor::LOWEST, image.as_bytes(), address);
        assert_eq!(verdict.err().map(refusal), expected, "{load_address:#x} at {address:#x}");
    }
}
