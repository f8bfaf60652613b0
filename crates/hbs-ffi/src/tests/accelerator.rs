//! A library built with `HBS_ACCELERATOR=spi`, on the emulator. The other tests then run on it too.

use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use embedded_hal::spi::SpiDevice;
use hbs_emu::bench::{Ram, SpiPort};
use hbs_emu::device::Device;
use hbs_emu::{Hardware, HashCore, Preset};

use super::signature::in_memory;
use super::*;

const LOWEST: hbs_floor = hbs_floor { counter: 0, revoked: 0 };
const SHAKE_SET: &str = "LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W2";

thread_local! {
    /// With no FPGA, the data line stays high.
    static FPGA: RefCell<Option<SpiPort<Device<Ram>>>> = RefCell::new(Some(fpga(HashCore::Sha256)));
    /// The frames so far, and their bytes.
    static FRAMES: Cell<usize> = const { Cell::new(0) };
    static BYTES: Cell<usize> = const { Cell::new(0) };
    /// The number of a frame that the program's function fails to send.
    static FAILING: Cell<Option<usize>> = const { Cell::new(None) };
}

fn fpga(hash: HashCore) -> SpiPort<Device<Ram>> {
    let mut hardware = Hardware::preset(Preset::Verifier);
    hardware.hash = hash;
    SpiPort::new(hardware.device().unwrap())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hbs_accelerator_spi_transfer(frame: *mut u8, len: usize) -> i32 {
    let number = FRAMES.replace(FRAMES.get() + 1);
    if FAILING.get() == Some(number) {
        return -5;
    }
    BYTES.set(BYTES.get() + len);
    // SAFETY: the library gives `len` bytes.
    let frame = unsafe { std::slice::from_raw_parts_mut(frame, len) };
    FPGA.with_borrow_mut(|fpga| match fpga {
        Some(fpga) => fpga.transfer_in_place(frame).unwrap(),
        None => frame.fill(0xff),
    });
    0
}

/// A whole verification of a release, through one function or one set of streaming functions.
type Way = fn(&Release) -> hbs_status;

const WAYS: [(&str, Way); 8] = [
    ("hbs_verify", verify),
    ("hbs_verify_from", verify_from),
    ("hbs_verify_begin", |release| verify_in_pieces(release, || ())),
    ("hbs_image_verify", image_verify),
    ("hbs_image_verify_with", image_verify_with),
    ("hbs_image_roots", image_roots),
    ("hbs_image_begin", |release| image_in_pieces(release, || ())),
    ("hbs_boot_with", |_| super::boot::boot_a_new_image()),
];

fn verify(release: &Release) -> hbs_status {
    let digest = release.image.digest();
    let signature = &release.signature;
    // SAFETY: each pointer is valid for its length.
    unsafe {
        hbs_verify(
            &release.key(),
            digest.as_ptr(),
            digest.len(),
            signature.as_ptr(),
            signature.len(),
        )
    }
}

fn verify_from(release: &Release) -> hbs_status {
    let digest = release.image.digest();
    let signature = in_memory(&release.signature);
    // SAFETY: each pointer is null or valid for its length.
    unsafe {
        hbs_verify_from(&release.key(), digest.as_ptr(), digest.len(), &signature, null_mut())
    }
}

fn verify_in_pieces(release: &Release, between: impl Fn()) -> hbs_status {
    let mut verifier = MaybeUninit::<hbs_verifier>::uninit();
    let verifier = verifier.as_mut_ptr();
    // SAFETY: each pointer is null or valid, and `hbs_verify_begin` comes first.
    unsafe {
        let status = hbs_verify_begin(verifier, &release.key(), &in_memory(&release.signature));
        if status != HBS_OK {
            return status;
        }
        for piece in release.image.digest().chunks(20) {
            hbs_verify_update(verifier, piece.as_ptr(), piece.len());
            between();
        }
        hbs_verify_finish(verifier, null_mut())
    }
}

fn mapped(release: &Release) -> hbs_flash {
    let bytes = release.image.as_bytes();
    // SAFETY: every field of an `hbs_flash` may be zero.
    hbs_flash { size: bytes.len() as u32, mapped: bytes.as_ptr(), ..unsafe { std::mem::zeroed() } }
}

fn image_verify(release: &Release) -> hbs_status {
    let key = release.key();
    let trust = hbs_trust { keys: &key, count: 1, lms_tlv: 0 };
    let flash = mapped(release);
    // SAFETY: each pointer is null or valid.
    unsafe { hbs_image_verify(&trust, LOWEST, &flash, 0, flash.size, null_mut()) }
}

fn image_verify_with(release: &Release) -> hbs_status {
    let key = release.key();
    let flash = mapped(release);
    // SAFETY: each pointer is null or valid.
    unsafe {
        hbs_image_verify_with(&trusting(&key), LOWEST, &flash, 0, flash.size, null(), null_mut())
    }
}

fn image_roots(release: &Release) -> hbs_status {
    let key = release.key();
    let flash = mapped(release);
    let digest = release.image.digest();
    // SAFETY: each pointer is null or valid.
    unsafe {
        hbs_image_roots(&trusting(&key), LOWEST, &flash, 0, flash.size, digest.as_ptr(), null_mut())
    }
}

fn image_in_pieces(release: &Release, between: impl Fn()) -> hbs_status {
    let key = release.key();
    let mut buffer = [0; 3072];
    let mut stream = MaybeUninit::<hbs_image_stream>::uninit();
    let stream = stream.as_mut_ptr();
    let passes = |status| if status == HBS_OK { Ok(()) } else { Err(status) };
    // SAFETY: each pointer is null or valid, and `hbs_image_begin` comes first.
    status::status_of(|| unsafe {
        passes(hbs_image_begin(stream, buffer.as_mut_ptr(), buffer.len()))?;
        for piece in release.image.as_bytes().chunks(500) {
            passes(hbs_image_update(stream, piece.as_ptr(), piece.len()))?;
            between();
        }
        passes(hbs_image_finish(stream, &trusting(&key), LOWEST, null_mut()))
    })
}

#[test]
fn every_function_gives_the_signature_to_the_accelerator() {
    let release = Release::at(0);
    for (name, way) in WAYS {
        assert_eq!(way(&release), HBS_OK, "{name}");
        assert!(BYTES.take() > release.signature.len(), "{name}");
    }
}

#[test]
fn no_function_falls_back_to_software() {
    let release = Release::at(0);
    assert_eq!(verify(&Release::of(SHAKE_SET, 0)), HBS_ERROR_KEY, "a set that the device lacks");
    FPGA.set(None);
    for (name, way) in WAYS {
        assert_eq!(way(&release), HBS_ERROR_NO_ACCELERATOR, "{name}");
    }
}

#[test]
fn a_failed_frame_gives_no_verdict_and_the_next_call_works() {
    let release = Release::at(0);
    for (name, way) in WAYS {
        assert_eq!(way(&release), HBS_OK, "{name}");
        let frames = FRAMES.take();
        for (failing, status) in [(0, HBS_ERROR_NO_ACCELERATOR), (frames / 2, HBS_ERROR_HASH_UNIT)]
        {
            FAILING.set(Some(failing));
            assert_eq!(way(&release), status, "{name}, frame {failing}");
            FAILING.set(None);
            assert_eq!(way(&release), HBS_OK, "{name}, after frame {failing}");
            FRAMES.set(0);
        }
    }
}

#[test]
fn other_calls_may_come_between_the_pieces_of_a_stream() {
    let release = Release::at(0);
    let other = Release::of("LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2", 0);
    let between = || assert_eq!(image_verify(&other), HBS_OK);
    assert_eq!(verify_in_pieces(&release, between), HBS_OK);
    assert_eq!(image_in_pieces(&release, between), HBS_OK);
}

#[test]
fn keccak_cores_verify_an_image_only_if_something_else_hashes_it() {
    FPGA.set(Some(fpga(HashCore::Keccak)));
    let release = Release::of(SHAKE_SET, 0);
    assert_eq!(verify(&release), HBS_OK);
    let is_split = option_env!("HBS_SHA256").is_some_and(|choice| !choice.is_empty());
    assert_eq!(image_verify(&release), if is_split { HBS_OK } else { HBS_ERROR_HASH_UNIT });
}
