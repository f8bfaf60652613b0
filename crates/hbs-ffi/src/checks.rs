//! Whose signatures count, and what else an image must pass.

use core::ffi::c_void;

use hbs_boot::format::{Prefix, tlv};
use hbs_boot::{AnyTrust, Check, TrustedHashes, Verified};
use hbs_core::Scheme;

use crate::digest::HBS_DIGEST_LEN;
use crate::image::hbs_image;
use crate::key::{KeyList, hbs_key, hbs_trust};
use crate::status::{HBS_ERROR_ARGUMENT, HBS_OK, hbs_status};
use crate::{Accepted, classical, pointer};

/// An image's protected area, which the signature covers.
pub const HBS_AREA_PROTECTED: u16 = 1;
/// An image's unprotected area, which holds its signatures.
pub const HBS_AREA_PLAIN: u16 = 2;

/// The `len` of an entry that the image does not have.
pub const HBS_ENTRY_ABSENT: u32 = 0xffff_ffff;

/// Asks for a copy of one of the image's entries (TLVs), made from the library's only read of it.
/// The copy is valid in `approve`, and after the image is accepted. If an image has several entries
/// of one type, they fill your requests for that type in order.
#[repr(C)]
pub struct hbs_entry {
    /// `HBS_AREA_PROTECTED` or `HBS_AREA_PLAIN`. The plain area's digests, its entries that name a
    /// key, and the signatures that the library checks are never copied.
    pub area: u16,
    /// The entry's type.
    pub tlv: u16,
    /// Receives the value.
    pub value: *mut u8,
    /// The room at `value`. An image with a longer entry is refused with `HBS_ERROR_BUFFER`.
    pub capacity: u32,
    /// Receives the value's length, or `HBS_ENTRY_ABSENT`.
    pub len: u32,
}

/// What an image must pass. Give either `keys` or `key_hashes`; any other field may be zero.
#[repr(C)]
pub struct hbs_checks {
    /// The keys that may sign images, in their order of use.
    pub keys: *const hbs_key,
    /// The hashes of those keys, `HBS_DIGEST_LEN` bytes each. An image then carries its key.
    pub key_hashes: *const u8,
    /// The number of keys or hashes, at most 32.
    pub key_count: usize,
    /// The type of the entry that holds an LMS signature, or 0 for the usual 0x26. For images that
    /// were signed with `--mcuboot`, give 0x21: with `keys`, it then holds for every scheme.
    pub lms_tlv: u16,
    /// For hybrid images: a key with which imgtool must also have signed. Its `scheme` is one of
    /// the `HBS_CLASSICAL_` values, and its bytes are those that `imgtool getpub` prints.
    pub classical_key: *const hbs_key,
    /// The entries to copy, for `approve` or for measured boot.
    pub entries: *mut hbs_entry,
    /// Their number.
    pub entry_count: usize,
    /// Your veto: returns `HBS_OK` to accept an image that has passed all other checks. It runs
    /// before anything is written. `hbs_boot_with` asks twice, so that one glitch cannot skip it.
    pub approve:
        Option<unsafe extern "C" fn(context: *mut c_void, image: *const hbs_image) -> hbs_status>,
    /// Passed to `approve`.
    pub context: *mut c_void,
}

impl hbs_checks {
    pub(crate) fn has_second_check(&self) -> bool {
        !self.classical_key.is_null() || self.entry_count != 0 || self.approve.is_some()
    }
}

/// The keys or the key hashes of `checks`.
///
/// # Safety
/// `checks` is null or valid. Its keys or hashes stay valid during `'a`.
pub(crate) unsafe fn anchors<'a>(
    checks: *const hbs_checks,
    room: &'a mut KeyList<'a>,
) -> Result<AnyTrust<'a, Accepted>, hbs_status> {
    // SAFETY: our caller keeps `checks` valid.
    let &hbs_checks { keys, key_hashes, key_count, lms_tlv, .. } =
        unsafe { pointer::required(checks) }?;
    if key_hashes.is_null() {
        // SAFETY: our caller keeps the keys valid.
        let trust = unsafe { room.read(&hbs_trust { keys, count: key_count, lms_tlv }) }?;
        return Ok(AnyTrust::Keys(match lms_tlv {
            tlv::MCUBOOT_ALLOWED => trust.with_signature_tlv(lms_tlv),
            _ => trust,
        }));
    }
    if !keys.is_null() {
        return Err(HBS_ERROR_ARGUMENT);
    }
    // SAFETY: our caller keeps `key_count` hashes valid.
    let hashes = unsafe { pointer::slice(key_hashes.cast::<[u8; HBS_DIGEST_LEN]>(), key_count) }?;
    let hashes = TrustedHashes::new(hashes);
    Ok(AnyTrust::Hashes(match lms_tlv {
        0 => hashes,
        tag => hashes.with_signature_tlv(Scheme::Lms, tag),
    }))
}

/// The classical signature, the copies of entries and the veto of an `hbs_checks`.
pub(crate) struct SecondCheck<'a> {
    checks: &'a hbs_checks,
    classical: classical::Checks,
}

impl SecondCheck<'_> {
    /// # Safety
    /// `checks` is null or valid, and so is all that it leads to, while the result lives.
    pub(crate) unsafe fn new(checks: *const hbs_checks) -> Result<Self, hbs_status> {
        // SAFETY: our caller keeps `checks` valid.
        let checks = unsafe { pointer::required(checks) }?;
        // SAFETY: our caller keeps the entries valid.
        let entries = unsafe { pointer::slice(checks.entries, checks.entry_count) }?;
        let is_usable = |entry: &hbs_entry| {
            matches!(entry.area, HBS_AREA_PROTECTED | HBS_AREA_PLAIN) && !entry.value.is_null()
        };
        if !entries.iter().all(is_usable) {
            return Err(HBS_ERROR_ARGUMENT);
        }
        // SAFETY: our caller keeps the classical key valid.
        let classical = unsafe { classical::checks(checks.classical_key) }?;
        Ok(Self { checks, classical })
    }
}

/// # Safety
/// The entries of `checks` are valid, and nothing else uses them during `'a`.
unsafe fn entries<'a>(checks: &hbs_checks) -> &'a mut [hbs_entry] {
    if checks.entries.is_null() {
        return &mut [];
    }
    // SAFETY: our caller keeps `entry_count` entries valid, and to ourselves.
    unsafe { core::slice::from_raw_parts_mut(checks.entries, checks.entry_count) }
}

/// Gives the buffer of the first request that waits for this entry.
///
/// # Safety
/// The entries of `checks` and their buffers are valid, and nothing else uses them during `'a`.
unsafe fn lend<'a>(checks: &hbs_checks, area: u16, found: Prefix) -> Option<&'a mut [u8]> {
    let waits = |entry: &&mut hbs_entry| {
        entry.area == area && entry.tlv == found.tag && entry.len == HBS_ENTRY_ABSENT
    };
    // SAFETY: our caller keeps the entries valid, and to ourselves.
    let entry = unsafe { entries(checks) }.iter_mut().find(waits)?;
    entry.len = entry.capacity.min(found.len.into());
    // SAFETY: our caller keeps `value` valid for `capacity` bytes, and `len` is no more than that.
    Some(unsafe { core::slice::from_raw_parts_mut(entry.value, entry.len as usize) })
}

impl Check for SecondCheck<'_> {
    fn reset(&mut self) {
        self.classical.reset();
        // SAFETY: the caller of `new` keeps the entries valid. C reads them only in `approve` and
        // after the verification, when this borrow has ended.
        for entry in unsafe { entries(self.checks) } {
            entry.len = HBS_ENTRY_ABSENT;
        }
    }

    fn protected_buffer(&mut self, entry: Prefix) -> Option<&mut [u8]> {
        // SAFETY: as in `reset`; the borrow ends before `approves` can be called.
        unsafe { lend(self.checks, HBS_AREA_PROTECTED, entry) }
    }

    fn plain_buffer(&mut self, entry: Prefix) -> Option<&mut [u8]> {
        // SAFETY: as in `reset`; the borrow ends before `approves` can be called.
        let own = || unsafe { lend(self.checks, HBS_AREA_PLAIN, entry) };
        self.classical.plain_buffer(entry).or_else(own)
    }

    fn approves(&mut self, image: &Verified) -> bool {
        self.classical.approves(image)
            && self.checks.approve.is_none_or(|approve| {
                // SAFETY: the caller of `new` gave a function that accepts its own context.
                unsafe { approve(self.checks.context, &image.into()) == HBS_OK }
            })
    }
}
