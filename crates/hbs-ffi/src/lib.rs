//! `hbs-boot` for bootloaders written in C. The header is `include/hbs.h`.
//!
//! `HBS_SETS` pins the accepted parameter sets when the library is built; without it, all are.
//!
//! ```sh
//! HBS_SETS="10/4 XMSS-SHA2_10_256" cargo build -p hbs-ffi --profile firmware --target thumbv7em-none-eabihf
//! ```
#![cfg_attr(target_os = "none", no_std)]
#![allow(unsafe_code)]

mod flash;
#[cfg(test)]
mod tests;
mod types;

use hbs_boot::{Failure, Floor, Region, Slot, Trust, TrustedKey};
use hbs_core::{Scheme, VerifyingKey};

use crate::flash::Flash;
pub use crate::types::*;

// Defines the policy `Accepted`, and the `Engine` that serves it.
include!(concat!(env!("OUT_DIR"), "/policy.rs"));

/// Verifies a detached signature, in the wire format of the key's scheme.
///
/// # Safety
/// Each pointer is null or valid for its length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_verify(
    key: *const hbs_key,
    message: *const u8,
    message_len: usize,
    signature: *const u8,
    signature_len: usize,
) -> hbs_status {
    // SAFETY: the caller's promise.
    let arguments = unsafe {
        let key = key.as_ref().and_then(|key| read_key(key));
        (key, slice(message, message_len), slice(signature, signature_len))
    };
    let (Some((scheme, key)), Some(message), Some(signature)) = arguments else {
        return HBS_ERROR_ARGUMENT;
    };
    let Ok(key) = VerifyingKey::<Accepted>::new(scheme, key) else { return HBS_ERROR_KEY };
    match key.verify(&mut Engine::new(), message, signature) {
        Ok(()) => HBS_OK,
        Err(error) => status(Failure::from(error)),
    }
}

/// Verifies the image at the start of the `size` bytes of flash from `offset` on. On success it
/// fills `image`, unless that is null. To start an image use `hbs_boot`, which survives a glitch.
///
/// # Safety
/// Each pointer is null or valid, and so is all that it leads to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_image_verify(
    trust: *const hbs_trust,
    floor: hbs_floor,
    flash: *const hbs_flash,
    offset: u32,
    size: u32,
    image: *mut hbs_image,
) -> hbs_status {
    let mut keys = NO_KEYS;
    // SAFETY: the caller's promise.
    let arguments = unsafe { (read_trust(trust, &mut keys), Flash::new(flash)) };
    let (Some(trust), Some(mut flash)) = arguments else { return HBS_ERROR_ARGUMENT };
    let floor = Floor { counter: floor.counter, revoked: floor.revoked };
    let region = Region::new(&mut flash, offset, size).mapped(Flash::bytes);
    match hbs_boot::verify(&mut Engine::new(), &trust, floor, region) {
        Ok(verified) => {
            if !image.is_null() {
                // SAFETY: the caller's promise.
                unsafe { image.write((&verified).into()) };
            }
            HBS_OK
        }
        Err(failure) => status(failure),
    }
}

/// Starts the newest authentic image of two slots, on trial if it is new. Returns only if there is
/// none. Define `HBS_BARE_METAL` to declare it; it exists for Cortex-M and RV32.
///
/// `report` may be null. It is called with an error and no image for each slot that is passed over
/// and each write that fails, and with `HBS_OK` and the image just before the jump.
///
/// # Safety
/// Each pointer is null or valid, and so is all that it leads to. The slots must be executable at
/// `layout->base`, and no interrupt or DMA transfer may be active once `report` has seen `HBS_OK`.
#[cfg(all(target_os = "none", any(target_arch = "arm", target_arch = "riscv32")))]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_boot(
    trust: *const hbs_trust,
    flash: *const hbs_flash,
    layout: *const hbs_layout,
    report: Option<unsafe extern "C" fn(slot: u32, status: hbs_status, image: *const hbs_image)>,
) -> hbs_status {
    let mut keys = NO_KEYS;
    // SAFETY: the caller's promise.
    let arguments = unsafe { (read_trust(trust, &mut keys), Flash::new(flash), layout.as_ref()) };
    let (Some(trust), Some(flash), Some(layout)) = arguments else { return HBS_ERROR_ARGUMENT };
    let report = |slot: Slot, status, image: Option<&hbs_image>| {
        if let Some(report) = report {
            // SAFETY: the caller's promise.
            unsafe { report(slot as u32, status, image.map_or(core::ptr::null(), |image| image)) }
        }
    };
    let mut device = match layout.device(flash) {
        Ok(device) => device.mapped(Flash::bytes),
        Err(error) => return status(error),
    };
    let mut ledger = hbs_boot::FlashLedger::new(layout.ledger, layout.page_size);
    let passed_over = |slot, why| report(slot, status(why), None);
    match device.choose(&mut Engine::new(), &trust, &mut ledger, passed_over) {
        Ok((slot, bootable)) => {
            report(slot, HBS_OK, Some(&bootable.image().into()));
            // SAFETY: the caller's promise.
            unsafe { bootable.jump() }
        }
        Err(error) => status(error),
    }
}

/// Keeps the image in slot 0 or 1. An application calls this once it knows that it works.
///
/// # Safety
/// Each pointer is null or valid, and so is all that it leads to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_confirm(
    flash: *const hbs_flash,
    layout: *const hbs_layout,
    slot: u32,
) -> hbs_status {
    // SAFETY: the caller's promise.
    let (flash, layout) = unsafe { (Flash::new(flash), layout.as_ref()) };
    let (Some(flash), Some(layout), Some(&slot)) =
        (flash, layout, [Slot::A, Slot::B].get(slot as usize))
    else {
        return HBS_ERROR_ARGUMENT;
    };
    let confirmed = layout.device(flash).and_then(|mut device| device.confirm(slot));
    confirmed.map_or_else(status, |()| HBS_OK)
}

const NO_KEYS: [TrustedKey; Trust::<Accepted>::MAX_KEYS] = [TrustedKey::new(Scheme::Lms, &[]); _];

/// # Safety
/// `start` is null or valid for `len` items during `'a`.
unsafe fn slice<'a, T>(start: *const T, len: usize) -> Option<&'a [T]> {
    if start.is_null() {
        return (len == 0).then_some(&[]);
    }
    // SAFETY: the caller's promise.
    Some(unsafe { core::slice::from_raw_parts(start, len) })
}

/// # Safety
/// The key's pointer is null or valid for its length.
unsafe fn read_key(key: &hbs_key) -> Option<(Scheme, &[u8])> {
    let scheme = match key.scheme {
        HBS_SCHEME_LMS => Scheme::Lms,
        HBS_SCHEME_HSS => Scheme::Hss,
        HBS_SCHEME_XMSS => Scheme::Xmss,
        HBS_SCHEME_XMSS_MT => Scheme::XmssMt,
        _ => return None,
    };
    // SAFETY: the caller's promise.
    Some((scheme, unsafe { slice(key.bytes, key.len) }?))
}

/// # Safety
/// `trust` and all that it leads to is null or valid during `'a`.
unsafe fn read_trust<'a>(
    trust: *const hbs_trust,
    room: &'a mut [TrustedKey<'a>],
) -> Option<Trust<'a, Accepted>> {
    // SAFETY: the caller's promise.
    let given = unsafe { trust.as_ref() }?;
    let keys = room.get_mut(..given.count)?;
    // SAFETY: the caller's promise.
    for (key, given) in keys.iter_mut().zip(unsafe { slice(given.keys, given.count) }?) {
        // SAFETY: the caller's promise.
        let (scheme, bytes) = unsafe { read_key(given) }?;
        *key = TrustedKey::new(scheme, bytes);
    }
    let trust = Trust::new(keys);
    Some(if given.lms_tlv == 0 { trust } else { trust.with_lms_tlv(given.lms_tlv) })
}

/// No build with the `firmware` profile refers to `hbs_panic`. Any other needs it defined.
#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn hbs_panic() -> !;
    }
    hbs_panic()
}
