use std::mem::MaybeUninit;
use std::ptr::null_mut;

use super::*;

pub(super) fn in_memory(bytes: &[u8]) -> hbs_source {
    let size = bytes.len() as u32;
    hbs_source { size, bytes: bytes.as_ptr(), read: None, context: null_mut(), offset: 0 }
}

/// The chip's cells from `offset` on.
fn in_chip(chip: &mut Chip, offset: u32) -> hbs_source {
    let hbs_flash { size, context, read, .. } = chip.external();
    hbs_source { size: size - offset, bytes: null(), read, context, offset }
}

#[test]
fn a_detached_signature_is_verified() {
    let release = Release::at(0);
    let digest = release.image.digest();
    let signature = &release.signature;
    // SAFETY: each pointer is null or valid for its length.
    let verify = |key: *const hbs_key, message, len| unsafe {
        hbs_verify(key, message, len, signature.as_ptr(), signature.len())
    };
    assert_eq!(verify(&release.key(), digest.as_ptr(), 32), HBS_OK);
    assert_eq!(verify(&release.key(), digest.as_ptr(), 31), HBS_ERROR_SIGNATURE);
    assert_eq!(verify(&release.key(), null(), 0), HBS_ERROR_SIGNATURE);
    assert_eq!(verify(&release.key(), null(), 32), HBS_ERROR_ARGUMENT);
    assert_eq!(verify(null(), digest.as_ptr(), 32), HBS_ERROR_ARGUMENT);
    assert_eq!(verify(&hbs_key { scheme: 9, ..release.key() }, null(), 0), HBS_ERROR_ARGUMENT);
    assert_eq!(verify(&hbs_key { len: 59, ..release.key() }, null(), 0), HBS_ERROR_KEY);
}

#[test]
fn a_signature_is_read_once_in_small_pieces_and_the_roots_follow_the_status() {
    let release = Release::at(0);
    let digest = release.image.digest();
    let verify = |message: &[u8], source: *const hbs_source| {
        let mut roots = stale_roots();
        // SAFETY: each pointer is null or valid for its length.
        let status = unsafe {
            hbs_verify_from(&release.key(), message.as_ptr(), message.len(), source, &mut roots)
        };
        assert_eq!(are_equal(&roots), status == HBS_OK);
        status
    };

    let mut chip = Chip::new([&[0xff; 100], &release.signature[..]].concat());
    assert_eq!(verify(&digest, &in_chip(&mut chip, 100)), HBS_OK);
    let longest_piece = if cfg!(accelerator = "spi") { 1024 } else { 64 };
    assert!(chip.reads.iter().all(|range| range.len() <= longest_piece));
    let bytes_read: usize = chip.reads.iter().map(Range::len).sum();
    assert_eq!(bytes_read, release.signature.len());
    chip.torn = Some(1000);
    assert_eq!(verify(&digest, &in_chip(&mut chip, 100)), HBS_ERROR_FLASH);

    let source = in_memory(&release.signature);
    assert_eq!(verify(&digest, &source), HBS_OK);
    assert_eq!(verify(b"other", &source), HBS_ERROR_SIGNATURE);
    assert_eq!(verify(&digest, &hbs_source { size: 100, ..source }), HBS_ERROR_SIGNATURE);
    assert_eq!(verify(&digest, null()), HBS_ERROR_ARGUMENT);
    assert_eq!(verify(&digest, &hbs_source { bytes: null(), ..source }), HBS_ERROR_ARGUMENT);
    assert_eq!(verify(&digest, &hbs_source { read: Some(read), ..source }), HBS_ERROR_ARGUMENT);
    assert_eq!(verify(&digest, &hbs_source { offset: u32::MAX, ..source }), HBS_ERROR_ARGUMENT);
}

#[test]
fn a_stream_gives_one_verdict_on_the_whole_message() {
    let release = Release::at(0);
    let digest = release.image.digest();
    let key = release.key();
    let signature = in_memory(&release.signature);
    let mut room = MaybeUninit::<hbs_verifier>::uninit();
    let verifier = room.as_mut_ptr();
    let mut roots = stale_roots();
    // SAFETY: each pointer is null or valid, and each verifier has been through `hbs_verify_begin`.
    unsafe {
        let feed = |message: &[u8]| {
            assert_eq!(hbs_verify_begin(verifier, &key, &signature), HBS_OK);
            message
                .chunks(5)
                .for_each(|piece| hbs_verify_update(verifier, piece.as_ptr(), piece.len()));
        };
        feed(&digest);
        assert_eq!(hbs_verify_finish(verifier, &mut roots), HBS_OK);
        assert!(are_equal(&roots));
        assert_eq!(hbs_verify_finish(verifier, &mut roots), HBS_ERROR_ARGUMENT, "a second verdict");
        assert!(!are_equal(&roots));

        feed(&digest[1..]);
        assert_eq!(hbs_verify_finish(verifier, null_mut()), HBS_ERROR_SIGNATURE);

        feed(&digest);
        hbs_verify_update(verifier, null(), 1);
        assert_eq!(hbs_verify_finish(verifier, null_mut()), HBS_ERROR_ARGUMENT, "a lost piece");

        feed(&digest);
        let mut copy = verifier.cast::<MaybeUninit<hbs_verifier>>().read();
        assert_eq!(hbs_verify_finish(copy.as_mut_ptr(), null_mut()), HBS_ERROR_ARGUMENT, "a copy");

        assert_eq!(hbs_verify_begin(verifier, null(), &signature), HBS_ERROR_ARGUMENT);
        assert_eq!(hbs_verify_finish(verifier, null_mut()), HBS_ERROR_ARGUMENT, "a failed start");
        assert_eq!(hbs_verify_begin(null_mut(), &key, &signature), HBS_ERROR_ARGUMENT);
    }
}

#[test]
fn the_digests_are_those_that_images_hold() {
    let release = Release::at(0);
    let mut chip = Chip::new(release.image.hashed_bytes().to_vec());
    let mut digest = [0; HBS_DIGEST_LEN];
    // SAFETY: each pointer is null or valid for its length.
    unsafe {
        assert_eq!(hbs_sha256(&in_chip(&mut chip, 0), digest.as_mut_ptr()), HBS_OK);
        assert_eq!(digest, release.image.digest());
        chip.torn = Some(BODY_SIZE);
        assert_eq!(hbs_sha256(&in_chip(&mut chip, 0), digest.as_mut_ptr()), HBS_ERROR_FLASH);

        assert_eq!(hbs_key_hash(&release.key(), digest.as_mut_ptr()), HBS_OK);
        assert_eq!(hbs_key_hash(&release.key(), null_mut()), HBS_ERROR_ARGUMENT);
    }
    assert!(release.image.plain().any(|entry| entry == (tlv::KEY_HASH, &digest[..])));
}
