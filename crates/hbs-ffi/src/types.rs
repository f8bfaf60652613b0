//! The structures and constants of the header. Enumerations are plain integers, because C can put
//! any value in one and compilers disagree about their size.
#![allow(non_camel_case_types)]

use core::convert::Infallible;
use core::ffi::c_void;

use hbs_boot::{Device, Error, Failure, Floor, Layout, Verified};

use crate::flash::Flash;

/// `HBS_OK`, or one of the `HBS_ERROR_` values. Success is not zero: compare with `HBS_OK`.
pub type hbs_status = u32;

/// Success. No cleared, erased or slightly disturbed word looks like it.
pub const HBS_OK: hbs_status = 0x3ca5_965a;
/// A pointer is null, or a scheme or slot is unknown, or there are more than 32 keys.
pub const HBS_ERROR_ARGUMENT: hbs_status = 1;
/// There is no image header.
pub const HBS_ERROR_NO_IMAGE: hbs_status = 2;
/// The image is malformed, cut short, or larger than its slot.
pub const HBS_ERROR_MALFORMED: hbs_status = 3;
/// The image does not match its digest.
pub const HBS_ERROR_DIGEST: hbs_status = 4;
/// The image has no signature by a trusted key.
pub const HBS_ERROR_UNKNOWN_KEY: hbs_status = 5;
/// The key that signed the image is revoked.
pub const HBS_ERROR_REVOKED: hbs_status = 6;
/// The signature does not verify.
pub const HBS_ERROR_SIGNATURE: hbs_status = 7;
/// The image's security counter is too low.
pub const HBS_ERROR_ROLLBACK: hbs_status = 8;
/// The image cannot run in this slot, or names no slot: sign it with `--rom-fixed`.
pub const HBS_ERROR_NOT_EXECUTABLE: hbs_status = 9;
/// The key is damaged, or its set is not among those that the library was built for.
pub const HBS_ERROR_KEY: hbs_status = 10;
/// A flash function failed, or the flash did not keep what was written.
pub const HBS_ERROR_FLASH: hbs_status = 11;
/// The layout does not fit the flash, or has an unknown flag.
pub const HBS_ERROR_LAYOUT: hbs_status = 12;
/// Neither slot holds an image that may boot.
pub const HBS_ERROR_NOTHING_TO_BOOT: hbs_status = 13;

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

/// The least that is demanded of an image.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct hbs_floor {
    /// The lowest security counter.
    pub counter: u32,
    /// Bit `i` is set if key `i` is revoked.
    pub revoked: u32,
}

/// A NOR flash that reads as 0xFF once erased. Each function returns 0 for success.
#[repr(C)]
pub struct hbs_flash {
    /// Passed to the functions.
    pub context: *mut c_void,
    /// The flash's size in bytes.
    pub size: u32,
    /// Where the flash lies in the address space, or null to use `read`. Flash at address 0 must be
    /// described from a later page on.
    pub mapped: *const u8,
    /// Reads any range. May be null if `mapped` is not.
    pub read: Option<
        unsafe extern "C" fn(context: *mut c_void, offset: u32, bytes: *mut u8, len: usize) -> i32,
    >,
    /// Programs whole units of the layout's `align`. May be null for `hbs_image_verify`.
    pub write: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            offset: u32,
            bytes: *const u8,
            len: usize,
        ) -> i32,
    >,
    /// Erases one page. May be null for `hbs_image_verify` and `hbs_confirm`.
    pub erase: Option<unsafe extern "C" fn(context: *mut c_void, offset: u32, len: usize) -> i32>,
}

/// Where the two slots and the ledger lie in their flash.
#[repr(C)]
pub struct hbs_layout {
    /// The address at which the CPU sees the flash's first byte.
    pub base: u32,
    /// The offsets of slots 0 and 1, each at the start of a page.
    pub slots: [u32; 2],
    /// The size of each slot, in whole pages.
    pub slot_size: u32,
    /// The offset of two pages that keep the security counter and the revoked keys.
    pub ledger: u32,
    /// The unit of erasing, a power of two.
    pub page_size: u32,
    /// The unit of writing: 8, 16 or 32.
    pub align: u32,
    /// Zero, or `HBS_POSITION_INDEPENDENT`. Any other bit is refused.
    pub flags: u32,
}

/// Also boots images that were signed without `--rom-fixed`. Sound only if every such image that the
/// trusted keys have ever signed holds no absolute address of its own code.
pub const HBS_POSITION_INDEPENDENT: u32 = 1;

/// What an authentic image says about itself.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct hbs_image {
    /// The first part of the version.
    pub major: u8,
    /// The second part of the version.
    pub minor: u8,
    /// The third part of the version.
    pub revision: u16,
    /// The build number.
    pub build: u32,
    /// The offset of the body in the image.
    pub body_offset: u32,
    /// The size of the body.
    pub body_size: u32,
    /// The header's load address.
    pub load_address: u32,
    /// The header's flags.
    pub flags: u32,
    /// The index of the key that signed.
    pub key: u32,
    /// The security counter, and the keys that the image revokes.
    pub floor: hbs_floor,
    /// The SHA-256 digest that was signed.
    pub digest: [u8; 32],
}

impl From<&Verified> for hbs_image {
    fn from(image: &Verified) -> Self {
        let (header, Floor { counter, revoked }) = (image.header(), image.floor());
        Self {
            major: header.version.major,
            minor: header.version.minor,
            revision: header.version.revision,
            build: header.version.build,
            body_offset: header.header_size.into(),
            body_size: header.body_size,
            load_address: header.load_address,
            flags: header.flags,
            key: image.key() as u32,
            floor: hbs_floor { counter, revoked },
            digest: *image.digest(),
        }
    }
}

impl hbs_layout {
    pub(crate) fn device<'a>(&self, flash: Flash<'a>) -> Result<Device<Flash<'a>>, Error> {
        let &Self { base, slots, slot_size, page_size, align, flags, .. } = self;
        let device = Device::new(flash, Layout { base, slots, slot_size, page_size, align })?;
        match flags {
            0 => Ok(device),
            HBS_POSITION_INDEPENDENT => Ok(device.position_independent()),
            _ => Err(Error::Layout),
        }
    }
}

pub(crate) fn status(failure: impl Into<Failure<Infallible>>) -> hbs_status {
    let Failure::Refused(error) = failure.into();
    match error {
        Error::NoImage => HBS_ERROR_NO_IMAGE,
        Error::Digest => HBS_ERROR_DIGEST,
        Error::UnknownKey => HBS_ERROR_UNKNOWN_KEY,
        Error::Revoked => HBS_ERROR_REVOKED,
        Error::Signature(_) => HBS_ERROR_SIGNATURE,
        Error::Rollback => HBS_ERROR_ROLLBACK,
        Error::NotExecutable | Error::WrongSlot | Error::NoSlot => HBS_ERROR_NOT_EXECUTABLE,
        Error::Key(_) | Error::Unsupported => HBS_ERROR_KEY,
        Error::TooManyKeys => HBS_ERROR_ARGUMENT,
        Error::Flash => HBS_ERROR_FLASH,
        Error::Layout => HBS_ERROR_LAYOUT,
        Error::NothingToBoot => HBS_ERROR_NOTHING_TO_BOOT,
        _ => HBS_ERROR_MALFORMED,
    }
}
