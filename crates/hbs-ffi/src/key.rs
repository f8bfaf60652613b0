//! Public keys, and the list of those that may sign images.

use hbs_boot::{Trust, TrustedKey};
use hbs_core::{Scheme, VerifyingKey};

use crate::status::{HBS_ERROR_ARGUMENT, HBS_ERROR_KEY, hbs_status};
use crate::{Accepted, pointer};

/// A bare LMS key.
pub const HBS_SCHEME_LMS: u32 = 1;
/// An HSS key, which is what `hbs keygen` makes for every LMS set.
pub const HBS_SCHEME_HSS: u32 = 2;
/// An XMSS key.
pub const HBS_SCHEME_XMSS: u32 = 3;
/// An XMSS^MT key.
pub const HBS_SCHEME_XMSS_MT: u32 = 4;

/// A public key in its wire format.
#[repr(C)]
pub struct hbs_key {
    /// One of the `HBS_SCHEME_` values.
    pub scheme: u32,
    /// The key's bytes.
    pub bytes: *const u8,
    /// Their number.
    pub len: usize,
}

/// The keys that may sign images, in their order of use: an image can revoke those before its own.
#[repr(C)]
pub struct hbs_trust {
    /// The keys.
    pub keys: *const hbs_key,
    /// Their number, at most 32.
    pub count: usize,
    /// The type of the entry that holds an LMS signature, or 0 for the usual 0x26.
    pub lms_tlv: u16,
}

impl hbs_key {
    /// # Safety
    /// `bytes` is null, or valid for `len` bytes during `'a`.
    unsafe fn parts<'a>(&self) -> Result<(Scheme, &'a [u8]), hbs_status> {
        let scheme = match self.scheme {
            HBS_SCHEME_LMS => Scheme::Lms,
            HBS_SCHEME_HSS => Scheme::Hss,
            HBS_SCHEME_XMSS => Scheme::Xmss,
            HBS_SCHEME_XMSS_MT => Scheme::XmssMt,
            _ => return Err(HBS_ERROR_ARGUMENT),
        };
        // SAFETY: our caller keeps `bytes` valid for `len` bytes.
        Ok((scheme, unsafe { pointer::slice(self.bytes, self.len) }?))
    }

    /// The key in the form in which images name it.
    ///
    /// # Safety
    /// `bytes` is null, or valid for `len` bytes during `'a`.
    pub(crate) unsafe fn trusted<'a>(&self) -> Result<TrustedKey<'a>, hbs_status> {
        // SAFETY: our caller keeps `bytes` valid for `len` bytes.
        let (scheme, bytes) = unsafe { self.parts() }?;
        Ok(TrustedKey::new(scheme, bytes))
    }
}

/// # Safety
/// `key` is null or valid, and its bytes stay valid during `'a`.
pub(crate) unsafe fn verifying_key<'a>(
    key: *const hbs_key,
) -> Result<VerifyingKey<'a, Accepted>, hbs_status> {
    // SAFETY: our caller keeps the key and its bytes valid.
    let (scheme, bytes) = unsafe { pointer::required(key)?.parts() }?;
    VerifyingKey::new(scheme, bytes).map_err(|_| HBS_ERROR_KEY)
}

/// Room for the keys of an `hbs_trust` in Rust's form.
pub(crate) struct KeyList<'a>([TrustedKey<'a>; Trust::<Accepted>::MAX_KEYS]);

impl<'a> KeyList<'a> {
    pub(crate) const EMPTY: Self = Self([TrustedKey::new(Scheme::Lms, &[]); _]);

    /// # Safety
    /// `trust` is null or valid. Its keys and their bytes stay valid during `'a`.
    pub(crate) unsafe fn read(
        &'a mut self,
        trust: *const hbs_trust,
    ) -> Result<Trust<'a, Accepted>, hbs_status> {
        // SAFETY: our caller keeps `trust` valid.
        let given = unsafe { pointer::required(trust) }?;
        let keys = self.0.get_mut(..given.count).ok_or(HBS_ERROR_ARGUMENT)?;
        // SAFETY: our caller keeps `count` keys valid.
        let given_keys = unsafe { pointer::slice(given.keys, given.count) }?;
        for (key, given_key) in keys.iter_mut().zip(given_keys) {
            // SAFETY: our caller keeps each key's bytes valid.
            *key = unsafe { given_key.trusted() }?;
        }
        let trust = Trust::new(keys);
        Ok(if given.lms_tlv == 0 { trust } else { trust.with_lms_tlv(given.lms_tlv) })
    }
}
