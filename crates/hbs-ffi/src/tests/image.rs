use std::mem::MaybeUninit;
use std::ptr::null_mut;

use hbs_boot::build::{KeyEntry, key_hash};

use super::*;

const LOWEST: hbs_floor = hbs_floor { counter: 0, revoked: 0 };

fn verify_with(checks: &hbs_checks, chip: &mut Chip, digest: *const u8) -> hbs_status {
    let flash = chip.external();
    // SAFETY: each pointer is null or valid.
    unsafe { hbs_image_verify_with(checks, LOWEST, &flash, 0, flash.size, digest, null_mut()) }
}

#[test]
fn an_image_is_verified_in_mapped_and_in_external_flash() {
    let release = Release::at(0);
    let mut chip = Chip::new([&[0xff; 100], release.image.as_bytes()].concat());
    let key = release.key();
    let size = release.image.as_bytes().len() as u32;
    let verify = |flash: &hbs_flash, count, counter, revoked| {
        let trust = hbs_trust { keys: &key, count, lms_tlv: 0 };
        let floor = hbs_floor { counter, revoked };
        let mut image = hbs_image::default();
        // SAFETY: the pointers are valid, and a count above 32 is refused before keys are read.
        (unsafe { hbs_image_verify(&trust, floor, flash, 100, size, &mut image) }, image)
    };

    let cells = chip.cells.as_ptr();
    let flash = chip.external();
    let mapped = hbs_flash { mapped: cells, read: None, ..flash };
    for flash in [&flash, &mapped] {
        let (status, image) = verify(flash, 1, 7, 0);
        assert_eq!((status, image.digest), (HBS_OK, release.image.digest()));
        assert_eq!((image.major, image.minor, image.revision, image.build), (1, 2, 3, 4));
        assert_eq!((image.body_offset, image.body_size, image.floor.counter), (64, 700, 7));
        assert_eq!(verify(flash, 1, 8, 0), (HBS_ERROR_ROLLBACK, hbs_image::default()));
        assert_eq!(verify(flash, 1, 0, 1).0, HBS_ERROR_REVOKED);
        assert_eq!(verify(flash, 0, 0, 0).0, HBS_ERROR_UNKNOWN_KEY);
        assert_eq!(verify(flash, 33, 0, 0).0, HBS_ERROR_ARGUMENT);
        assert_eq!(verify(&hbs_flash { size, ..*flash }, 1, 0, 0).0, HBS_ERROR_FLASH);
    }
    assert_eq!(verify(&hbs_flash { read: None, ..flash }, 1, 0, 0).0, HBS_ERROR_ARGUMENT);
    chip.torn = Some(500);
    assert_eq!(verify(&chip.external(), 1, 0, 0).0, HBS_ERROR_FLASH);
    // SAFETY: null pointers are allowed.
    let status = unsafe { hbs_image_verify(null(), LOWEST, null(), 0, 0, null_mut()) };
    assert_eq!(status, HBS_ERROR_ARGUMENT);
}

#[test]
fn a_known_digest_spares_the_body() {
    let release = Release::at(0);
    let key = release.key();
    let checks = trusting(&key);
    let digest = release.image.digest();
    let mut chip = Chip::new(release.image.as_bytes().to_vec());
    assert_eq!(verify_with(&checks, &mut chip, digest.as_ptr()), HBS_OK);
    assert!(!chip.has_read(BODY_SIZE));
    assert_eq!(verify_with(&checks, &mut chip, [0; 32].as_ptr()), HBS_ERROR_DIGEST);

    let with_roots = |checks: &hbs_checks, chip: &mut Chip| {
        let flash = chip.external();
        let mut roots = stale_roots();
        // SAFETY: the pointers are valid.
        let status = unsafe {
            hbs_image_roots(checks, LOWEST, &flash, 0, flash.size, digest.as_ptr(), &mut roots)
        };
        (status, are_equal(&roots))
    };
    assert_eq!(with_roots(&checks, &mut chip), (HBS_OK, true));
    let with_veto = hbs_checks { approve: Some(refuse), ..checks };
    assert_eq!(with_roots(&with_veto, &mut chip), (HBS_ERROR_ARGUMENT, false));
    *chip.cells.last_mut().unwrap() ^= 1;
    assert_eq!(with_roots(&checks, &mut chip), (HBS_ERROR_SIGNATURE, false));
}

#[test]
fn a_key_in_the_image_is_trusted_by_its_hash() {
    const TLV: u16 = 0x21;
    let mut signer = signing_key();
    let mut image = unsigned(0);
    let signature = sign(&mut signer, &image.digest());
    image.add_signature_as(signer.public_key(), &signature, KeyEntry::Whole, TLV).unwrap();
    let mut chip = Chip::new(image.as_bytes().to_vec());

    let hashes = [[0; 32], key_hash(signer.public_key())];
    let key = hbs_key { scheme: HBS_SCHEME_HSS, bytes: null(), len: 0 };
    let both = hbs_checks { key_hashes: hashes.as_ptr().cast(), lms_tlv: TLV, ..trusting(&key) };
    let first = |key_count| hbs_checks { keys: null(), key_count, ..both };
    assert_eq!(verify_with(&first(2), &mut chip, null()), HBS_OK);
    assert_eq!(verify_with(&first(1), &mut chip, null()), HBS_ERROR_UNKNOWN_KEY);
    assert_eq!(verify_with(&both, &mut chip, null()), HBS_ERROR_ARGUMENT);
}

#[test]
fn mcuboots_entry_type_serves_a_key_of_two_levels() {
    const TLV: u16 = hbs_boot::format::tlv::MCUBOOT_ALLOWED;
    let mut signer = generate(SoftEngine::new(), secret("5/4,5/4".parse().unwrap(), 1), WHOLE);
    let mut image = unsigned(0);
    let signature = sign(&mut signer, &image.digest());
    image.add_signature_as(signer.public_key(), &signature, KeyEntry::Hash, TLV).unwrap();
    let mut chip = Chip::new(image.as_bytes().to_vec());

    let public = signer.public_key().as_bytes();
    let key = hbs_key { scheme: HBS_SCHEME_HSS, bytes: public.as_ptr(), len: public.len() };
    let checks = hbs_checks { lms_tlv: TLV, ..trusting(&key) };
    assert_eq!(verify_with(&checks, &mut chip, null()), HBS_OK);
    assert_eq!(verify_with(&trusting(&key), &mut chip, null()), HBS_ERROR_UNKNOWN_KEY);
}

/// Returns 0, which a careless C function might mean as success.
pub(super) unsafe extern "C" fn refuse(_: *mut c_void, _: *const hbs_image) -> hbs_status {
    0
}

#[test]
fn the_veto_sees_the_copies_of_entries() {
    unsafe extern "C" fn approve(entry: *mut c_void, image: *const hbs_image) -> hbs_status {
        // SAFETY: the test passes its entry as the context, and the library a valid image.
        let (len, counter) = unsafe { ((*entry.cast::<hbs_entry>()).len, (*image).floor.counter) };
        if len as usize == BOARD.len() && counter == COUNTER { HBS_OK } else { 0 }
    }

    let release = Release::at(0);
    let key = release.key();
    let mut chip = Chip::new(release.image.as_bytes().to_vec());
    let mut value = [0; 8];
    let mut ask = |area, capacity| {
        let mut entry =
            hbs_entry { area, tlv: BOARD_TLV, value: value.as_mut_ptr(), capacity, len: 5 };
        let entries = &raw mut entry;
        let checks = hbs_checks {
            entries,
            entry_count: 1,
            approve: Some(approve),
            context: entries.cast(),
            ..trusting(&key)
        };
        (verify_with(&checks, &mut chip, null()), entry.len)
    };
    assert_eq!(ask(HBS_AREA_PLAIN, 8), (HBS_ERROR_VETOED, HBS_ENTRY_ABSENT));
    assert_eq!(ask(HBS_AREA_PROTECTED, 4).0, HBS_ERROR_BUFFER);
    assert_eq!(ask(0, 8).0, HBS_ERROR_ARGUMENT);
    assert_eq!(ask(HBS_AREA_PROTECTED, 8), (HBS_OK, 5));
    assert_eq!(&value[..5], BOARD);
}

/// `cargo xtask test` turns both features on, and plain `cargo test` neither.
#[test]
fn a_classical_key_is_checked_or_refused_but_never_ignored() {
    let fixture = |name: &str, extension: &str| {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../hbs-boot/tests/fixtures");
        std::fs::read(format!("{folder}/{name}.{extension}")).unwrap()
    };
    let release = Release::at(0);
    let key = release.key();
    let mut signer = signing_key();
    for (name, scheme, is_built_in) in [
        ("ecdsa", HBS_CLASSICAL_ECDSA_P256, cfg!(feature = "ecdsa-p256")),
        ("ed25519", HBS_CLASSICAL_ED25519, cfg!(feature = "ed25519")),
        ("ecdsa", HBS_SCHEME_HSS, false),
    ] {
        let mut hybrid = Image::parse(&fixture(name, "img")).unwrap();
        let signature = sign(&mut signer, &hybrid.digest());
        hybrid.add_signature(signer.public_key(), &signature, tlv::LMS).unwrap();
        let der = fixture(name, "der");
        let classical = hbs_key { scheme, bytes: der.as_ptr(), len: der.len() };
        let checks = hbs_checks { classical_key: &classical, ..trusting(&key) };

        let statuses = [&hybrid, &release.image]
            .map(|image| verify_with(&checks, &mut Chip::new(image.as_bytes().to_vec()), null()));
        let expected = if is_built_in { [HBS_OK, HBS_ERROR_VETOED] } else { [HBS_ERROR_KEY; 2] };
        assert_eq!(statuses, expected, "{name}");
    }
}

#[test]
fn an_image_is_verified_as_it_arrives() {
    let release = Release::at(0);
    let key = release.key();
    let stream = |bytes: &[u8], buffer_len: usize, checks: &hbs_checks| {
        let mut buffer = vec![0; buffer_len];
        let mut room = MaybeUninit::<hbs_image_stream>::uninit();
        let stream = room.as_mut_ptr();
        let mut image = hbs_image::default();
        // SAFETY: the pointers are valid, and the buffer outlives the stream.
        unsafe {
            assert_eq!(hbs_image_begin(stream, buffer.as_mut_ptr(), buffer_len), HBS_OK);
            let mut updates =
                bytes.chunks(19).map(|piece| hbs_image_update(stream, piece.as_ptr(), piece.len()));
            let failed_update = updates.find(|&status| status != HBS_OK);
            let status = hbs_image_finish(stream, checks, LOWEST, &mut image);
            assert_eq!(image.digest == release.image.digest(), status == HBS_OK);
            assert_eq!(hbs_image_finish(stream, checks, LOWEST, null_mut()), HBS_ERROR_ARGUMENT);
            (failed_update, status)
        }
    };
    let bytes = release.image.as_bytes();
    let checks = trusting(&key);
    let with_veto = hbs_checks { approve: Some(refuse), ..checks };
    assert_eq!(stream(bytes, 3000, &checks), (None, HBS_OK));
    assert_eq!(stream(bytes, 3000, &with_veto), (None, HBS_ERROR_VETOED));
    assert_eq!(stream(&bytes[..bytes.len() - 1], 3000, &checks), (None, HBS_ERROR_MALFORMED));
    assert_eq!(stream(bytes, 1000, &checks), (Some(HBS_ERROR_BUFFER), HBS_ERROR_MALFORMED));
}
