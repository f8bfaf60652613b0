//! Vetoes, classical signatures and copies of protected entries.

use hbs_boot::build::Image;
use hbs_boot::format::{Prefix, tlv};
use hbs_boot::{
    Check, Device, EcdsaP256, Ed25519, Error, Floor, Gate, ProtectedEntry, Slot, Trust, TrustedKey,
    Verified,
};
use hbs_core::{AnySet, Rejection, SoftEngine};
use hbs_testkit::conformance::ReadOnce;

use crate::product::{LAYOUT, LEDGER, Product, header_for};
use crate::{Vendor, header, image, refusal};

// From imgtool 2.5.0: `getpub --encoding raw`, and `sign --version 1.2.3 --security-counter 7`. The
// padded image also has `--pad-sig --public-key-format full`.
const ECDSA_KEY: &[u8] = include_bytes!("../fixtures/ecdsa.der");
const ECDSA_IMAGE: &[u8] = include_bytes!("../fixtures/ecdsa.img");
const ECDSA_PADDED: &[u8] = include_bytes!("../fixtures/ecdsa-padded.img");
const ED25519_KEY: &[u8] = include_bytes!("../fixtures/ed25519.der");
const ED25519_IMAGE: &[u8] = include_bytes!("../fixtures/ed25519.img");

/// Also fails the test if a byte is read twice.
fn admit(vendor: &Vendor, check: &mut impl Check, image: &[u8]) -> Result<Verified, Error> {
    let keys = [TrustedKey::from(vendor.public())];
    let trust = Trust::<AnySet>::new(&keys);
    let mut gate = Gate::new();
    let image = ReadOnce::new(image);
    let admitted = gate.admit_with(&mut SoftEngine::new(), &trust, check, Floor::LOWEST, image, 0);
    admitted.map(|bootable| *bootable.image()).map_err(refusal)
}

fn choose(product: &mut Product, check: &mut impl Check) -> (Slot, Verified) {
    let keys = [TrustedKey::from(product.vendors[0].public())];
    let trust = Trust::<AnySet>::new(&keys);
    let mut device = Device::new(&mut product.flash, LAYOUT).unwrap();
    let report = |slot, why| product.reports.push((slot, refusal(why)));
    let chosen = device.choose_with(&mut SoftEngine::new(), &trust, check, &mut { LEDGER }, report);
    chosen.map(|(slot, bootable)| (slot, *bootable.image())).unwrap()
}

/// `classical` ends with a signature that `check` approves.
fn both_signatures_must_pass(check: &mut impl Check, classical: &[u8]) {
    let mut vendor = Vendor::new(1);
    let parsed = Image::parse(classical).unwrap();
    let hybrid = vendor.sign(parsed.clone()).as_bytes().to_vec();
    assert_eq!(admit(&vendor, check, &hybrid).map(|image| image.floor().counter), Ok(7));

    // The check has just seen a good signature of this very digest, and must forget it.
    let counter = [(tlv::SECURITY_COUNTER, &[7, 0, 0, 0][..])];
    let lms_only = vendor.sign(Image::new(*parsed.header(), b"firmware", &counter).unwrap());
    assert_eq!(lms_only.digest(), parsed.digest());
    assert_eq!(admit(&vendor, check, lms_only.as_bytes()), Err(Error::Vetoed));
    assert_eq!(admit(&vendor, check, classical), Err(Error::UnknownKey));

    let (tag, signature) = parsed.plain().last().unwrap();
    for at in classical.len() - signature.len()..classical.len() {
        let mut altered = hybrid.clone();
        altered[at] ^= 1;
        assert_eq!(admit(&vendor, check, &altered), Err(Error::Vetoed), "byte {at}");
    }
    let mut altered = hybrid.clone();
    *altered.last_mut().unwrap() ^= 1;
    assert_eq!(admit(&vendor, check, &altered), Err(Error::Signature(Rejection::Mismatch)));

    // Whoever has only the hash-based key can attach any entry to another image.
    for value in [signature, &[], &[0; 64], &[0x30; 73]] {
        let mut other = vendor.sign(image(header(2), 7)).as_bytes().to_vec();
        let size_at = Image::parse(&other).unwrap().hashed_bytes().len() + 2;
        other.extend(Prefix { tag, len: value.len() as u16 }.to_bytes());
        other.extend(value);
        let size = (other.len() + 2 - size_at) as u16;
        other[size_at..][..2].copy_from_slice(&size.to_le_bytes());
        assert_eq!(admit(&vendor, check, &other), Err(Error::Vetoed));
    }
}

#[test]
fn a_hybrid_needs_its_ecdsa_signature_too() {
    both_signatures_must_pass(&mut EcdsaP256::new(ECDSA_KEY).unwrap(), ECDSA_IMAGE);
    let point = ECDSA_KEY.last_chunk::<65>().unwrap();
    both_signatures_must_pass(&mut EcdsaP256::new(point).unwrap(), ECDSA_PADDED);
}

#[test]
fn a_hybrid_needs_its_ed25519_signature_too() {
    for key in [ED25519_KEY, ED25519_KEY.last_chunk::<32>().unwrap()] {
        both_signatures_must_pass(&mut Ed25519::new(key).unwrap(), ED25519_IMAGE);
    }
}

#[test]
fn a_key_of_another_kind_is_an_error() {
    let mut off_curve = ECDSA_KEY.to_vec();
    *off_curve.last_mut().unwrap() ^= 1;
    for key in [ED25519_KEY, &off_curve, &[], &[0]] {
        assert_eq!(EcdsaP256::new(key).err(), Some(Error::ClassicalKey));
    }
    assert_eq!(Ed25519::new(ECDSA_KEY).err(), Some(Error::ClassicalKey));
}

#[test]
fn a_gate_asks_twice_and_only_about_an_authentic_image() {
    let mut vendor = Vendor::new(1);
    let mut image = vendor.release(1, 1);
    for answers in [[true, true], [true, false], [false, true]] {
        let mut left = answers.into_iter();
        let verdict = admit(&vendor, &mut |_: &Verified| left.next().unwrap(), &image);
        assert_eq!(verdict.is_ok(), answers == [true, true]);
    }
    *image.last_mut().unwrap() ^= 1;
    assert!(admit(&vendor, &mut |_: &Verified| -> bool { panic!("asked") }, &image).is_err());
}

#[test]
fn a_pair_needs_both_and_an_absent_check_approves() {
    let mut vendor = Vendor::new(1);
    let hybrid = vendor.sign(Image::parse(ECDSA_IMAGE).unwrap());
    for answer in [None, Some(true), Some(false)] {
        let veto = answer.map(|answer| move |_: &Verified| answer);
        let mut checks = (veto, Some(EcdsaP256::new(ECDSA_KEY).unwrap()));
        assert_eq!(admit(&vendor, &mut checks, hybrid.as_bytes()).is_ok(), answer != Some(false));
        let lms_only = vendor.release(1, 1);
        assert_eq!(admit(&vendor, &mut checks, &lms_only), Err(Error::Vetoed));
    }
}

#[test]
fn a_vetoed_image_causes_no_write_and_binds_nothing() {
    for (major, is_confirmed) in [(2, false), (2, true), (0, true)] {
        let mut product = Product::in_service();
        product.install(Slot::B, major, 9);
        if is_confirmed {
            product.device().confirm(Slot::B).unwrap();
        }
        let before = product.flash.cells.clone();
        product.reports.clear();
        let (slot, _) = choose(&mut product, &mut |image: &Verified| image.version().major == 1);
        assert_eq!((slot, &product.reports[..]), (Slot::A, &[(Slot::B, Error::Vetoed)][..]));
        assert!(product.flash.cells == before);
    }
}

#[test]
fn a_protected_entry_is_kept_from_the_only_read() {
    let mut vendor = Vendor::new(1);
    let signed = vendor.release(1, 3);
    let mut entries = (ProtectedEntry::<6>::new(0xa7), ProtectedEntry::<4>::new(0x50));
    let verified = admit(&vendor, &mut entries, &signed).unwrap();
    assert_eq!(entries.0.value(&verified), Some(&b"vendor"[..]));
    assert_eq!(entries.1.value(&verified), Some(&[3, 0, 0, 0][..]));

    let mut forged = signed.clone();
    forged[verified.header().protected().start + 2 * Prefix::LEN] ^= 1;
    assert!(admit(&vendor, &mut entries, &forged).is_err());
    assert_eq!(entries.0.value(&verified), None);

    let mut absent = ProtectedEntry::<6>::new(tlv::SHA256);
    assert_eq!(admit(&vendor, &mut absent, &signed), Ok(verified));
    assert_eq!(absent.value(&verified), None, "that entry is not protected");

    assert_eq!(admit(&vendor, &mut ProtectedEntry::<5>::new(0xa7), &signed), Err(Error::Vetoed));
    let twice = vendor.sign(Image::new(header(1), b"firmware", &[(0xa7, &b"a"[..]); 2]).unwrap());
    assert_eq!(admit(&vendor, &mut entries, twice.as_bytes()), Err(Error::Vetoed));
}

#[test]
fn a_device_keeps_the_entry_of_the_image_that_it_chooses() {
    for (update_counter, expected) in [(4, [1]), (5, [2])] {
        let mut product = Product::new();
        for (slot, major, counter) in [(Slot::A, 1, 5), (Slot::B, 2, update_counter)] {
            let protected = [(0xa7, &[major][..]), (tlv::SECURITY_COUNTER, &[counter, 0, 0, 0])];
            let image = Image::new(header_for(slot, major), b"firmware", &protected).unwrap();
            let image = product.sign(image);
            product.write(slot, &image).unwrap();
            product.device().confirm(slot).unwrap();
        }
        let mut entry = ProtectedEntry::<1>::new(0xa7);
        let (_, image) = choose(&mut product, &mut entry);
        assert_eq!(entry.value(&image), Some(&expected[..]));
    }
}
