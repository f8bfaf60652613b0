//! Trust by key hash.

use hbs_boot::build::{Image, KeyEntry, key_hash};
use hbs_boot::format::tlv;
use hbs_boot::{AnyTrust, Error, Floor, Trust, TrustAnchors, TrustedHashes, TrustedKey};
use hbs_core::{AnySet, KeyError, SoftEngine};
use hbs_testkit::conformance::ReadOnce;

use crate::{Vendor, header, image, refusal};

/// The index of the key that decides. Also fails the test if a byte is read twice.
fn signer(trust: &impl TrustAnchors, revoked: u32, image: &[u8]) -> Result<usize, Error> {
    let floor = Floor { counter: 0, revoked };
    let verified =
        hbs_boot::verify_with(&mut SoftEngine::new(), trust, &mut (), floor, ReadOnce::new(image));
    verified.map(|image| image.key()).map_err(refusal)
}

fn carrying(vendor: &mut Vendor, mut image: Image, tag: u16) -> Image {
    let signature = hbs_testkit::sign(&mut vendor.0, &image.digest());
    let len = image.signed_len_as(vendor.0.params(), KeyEntry::Whole);
    image.add_signature_as(vendor.public(), &signature, KeyEntry::Whole, tag).unwrap();
    assert_eq!(len, Ok(image.as_bytes().len()));
    image
}

#[test]
fn each_scheme_verifies_under_the_hash_of_the_key_that_the_image_carries() {
    let engine = &mut SoftEngine::new();
    for (set, tag) in [
        ("5/4", tlv::LMS),
        ("5/4,5/2", tlv::HSS),
        ("XMSS-SHA2_10_192", tlv::XMSS),
        ("XMSSMT-SHA2_20/4_256", tlv::XMSS_MT),
    ] {
        let mut vendor = Vendor::of(set, 1);
        let usual = carrying(&mut vendor, image(header(1), 1), tag);
        let moved = carrying(&mut vendor, image(header(1), 1), tlv::MCUBOOT_ALLOWED);
        let hashes = [[0; 32], [0xff; 32], key_hash(vendor.public())];
        let keys = [TrustedKey::from(vendor.public())];

        let by_hash = AnyTrust::Hashes(TrustedHashes::<AnySet>::new(&hashes));
        let by_key = AnyTrust::Keys(Trust::<AnySet>::new(&keys));
        for (trust, index) in [(by_hash, 2), (by_key, 0)] {
            assert_eq!(signer(&trust, 0, usual.as_bytes()), Ok(index), "{set}");
            assert_eq!(signer(&trust, 0, moved.as_bytes()), Err(Error::UnknownKey));
            assert_eq!(trust.key_hash(engine, index), Ok(hashes[2]));
            assert_eq!(trust.key_hash(engine, index + 1), Err(Error::UnknownKey.into()));
        }

        let by_hash = TrustedHashes::<AnySet>::new(&hashes)
            .with_signature_tlv(keys[0].scheme(), tlv::MCUBOOT_ALLOWED);
        let by_key = Trust::<AnySet>::new(&keys).with_signature_tlv(tlv::MCUBOOT_ALLOWED);
        for (trust, index) in [(AnyTrust::Hashes(by_hash), 2), (AnyTrust::Keys(by_key), 0)] {
            assert_eq!(signer(&trust, 0, moved.as_bytes()), Ok(index), "{set}");
            assert_eq!(signer(&trust, 0, usual.as_bytes()), Err(Error::UnknownKey));
        }
    }
}

#[test]
fn the_hash_to_burn_is_the_one_by_which_an_image_names_its_key() {
    let mut vendor = Vendor::new(1);
    let signed = vendor.sign(image(header(1), 1));
    let hashes = [key_hash(vendor.public())];
    assert!(signed.plain().any(|entry| entry == (tlv::KEY_HASH, &hashes[0])));
    let trust = TrustedHashes::<AnySet>::new(&hashes);
    assert_eq!(signer(&trust, 0, signed.as_bytes()), Err(Error::UnknownKey), "it carries no key");
}

#[test]
fn strangers_revocations_and_the_policy_apply_as_with_whole_keys() {
    hbs_core::policy!(OnlyW8 = ["5/8"]);
    let [mut old, mut new, mut stranger] = [1, 2, 3].map(Vendor::new);
    let hashes = [&old, &new].map(|vendor| key_hash(vendor.public()));
    let trust = TrustedHashes::<AnySet>::new(&hashes);
    let by_stranger = carrying(&mut stranger, image(header(1), 1), tlv::LMS);
    assert_eq!(signer(&trust, 0, by_stranger.as_bytes()), Err(Error::UnknownKey));

    let by_all = carrying(&mut new, carrying(&mut old, by_stranger, tlv::LMS), tlv::LMS);
    let verdicts = [0b00, 0b01, 0b11].map(|revoked| signer(&trust, revoked, by_all.as_bytes()));
    assert_eq!(verdicts, [Ok(0), Ok(1), Err(Error::Revoked)]);

    let narrow = TrustedHashes::<OnlyW8>::new(&hashes);
    assert_eq!(signer(&narrow, 0, by_all.as_bytes()), Err(Error::Key(KeyError::NotAllowed)));
    let too_many = [hashes[0]; 33];
    let too_many = TrustedHashes::<AnySet>::new(&too_many);
    assert_eq!(signer(&too_many, 0, by_all.as_bytes()), Err(Error::TooManyKeys));
}

#[test]
fn no_byte_of_an_image_with_its_key_can_change() {
    let mut vendor = Vendor::new(1);
    let good = carrying(&mut vendor, image(header(1), 1), tlv::LMS);
    let hashes = [key_hash(vendor.public())];
    let trust = TrustedHashes::<AnySet>::new(&hashes);
    for at in 0..good.as_bytes().len() {
        let mut altered = good.as_bytes().to_vec();
        altered[at] ^= 1;
        assert!(signer(&trust, 0, &altered).is_err(), "byte {at}");
    }
}
