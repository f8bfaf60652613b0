//! Verification of one firmware image.

use hbs_boot::{Floor, Region, Verified};

use crate::checks::{SecondCheck, anchors, hbs_checks};
use crate::digest::HBS_DIGEST_LEN;
use crate::flash::{Flash, hbs_flash};
use crate::key::{KeyList, hbs_trust};
use crate::signature::{RootsOut, hbs_roots};
use crate::status::{HBS_ERROR_ARGUMENT, failure_status, hbs_status, status_of};
use crate::{engine, pointer};

/// The least that is demanded of an image.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct hbs_floor {
    /// The lowest security counter.
    pub counter: u32,
    /// Bit `i` is set if key `i` is revoked.
    pub revoked: u32,
}

impl From<hbs_floor> for Floor {
    fn from(hbs_floor { counter, revoked }: hbs_floor) -> Self {
        Self { counter, revoked }
    }
}

impl From<Floor> for hbs_floor {
    fn from(Floor { counter, revoked }: Floor) -> Self {
        Self { counter, revoked }
    }
}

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
        let header = image.header();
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
            floor: image.floor().into(),
            digest: *image.digest(),
        }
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
    status_of(|| {
        let mut keys = KeyList::EMPTY;
        // SAFETY: the C caller keeps `trust` and its keys valid during this call.
        let trust = unsafe { keys.read(trust) }?;
        // SAFETY: the C caller describes its flash truly.
        let mut flash = unsafe { Flash::new(flash) }?;
        let region = Region::new(&mut flash, offset, size).mapped(Flash::bytes);
        let verified = hbs_boot::verify(&mut engine::open!(), &trust, floor.into(), region)
            .map_err(failure_status)?;
        // SAFETY: the C caller passes null, or room for an `hbs_image`.
        unsafe { pointer::give(image, (&verified).into()) };
        Ok(())
    })
}

/// As `hbs_image_verify`, with all that `checks` offers.
///
/// `digest` is null, or the image's SHA-256 digest as you computed it over the header, the body and
/// the protected area. The library then does not read the body. It reads the header and the
/// protected area without hashing them, so you must ensure that they are the bytes that you hashed.
///
/// # Safety
/// Each pointer is null or valid, and so is all that it leads to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_image_verify_with(
    checks: *const hbs_checks,
    floor: hbs_floor,
    flash: *const hbs_flash,
    offset: u32,
    size: u32,
    digest: *const u8,
    image: *mut hbs_image,
) -> hbs_status {
    status_of(|| {
        let mut keys = KeyList::EMPTY;
        // SAFETY: the C caller keeps `checks` and all that it leads to valid during this call.
        let trust = unsafe { anchors(checks, &mut keys) }?;
        // SAFETY: the C caller keeps `checks` and all that it leads to valid during this call.
        let mut check = unsafe { SecondCheck::new(checks) }?;
        // SAFETY: the C caller describes its flash truly.
        let mut flash = unsafe { Flash::new(flash) }?;
        let region = Region::new(&mut flash, offset, size).mapped(Flash::bytes);
        let engine = &mut engine::open!();
        let floor = floor.into();
        // SAFETY: the C caller passes null, or a whole digest.
        let verified = match unsafe { digest.cast::<[u8; HBS_DIGEST_LEN]>().as_ref() } {
            None => hbs_boot::verify_with(engine, &trust, &mut check, floor, region),
            Some(digest) => {
                hbs_boot::verify_digest(engine, &trust, &mut check, floor, digest, region)
            }
        };
        let verified = verified.map_err(failure_status)?;
        // SAFETY: the C caller passes null, or room for an `hbs_image`.
        unsafe { pointer::give(image, (&verified).into()) };
        Ok(())
    })
}

/// As `hbs_image_verify_with` for a known digest, but fills `roots` for your own hardened
/// comparison. It makes no second check: `checks` must hold only keys or key hashes.
///
/// # Safety
/// Each pointer is null or valid, and so is all that it leads to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_image_roots(
    checks: *const hbs_checks,
    floor: hbs_floor,
    flash: *const hbs_flash,
    offset: u32,
    size: u32,
    digest: *const u8,
    roots: *mut hbs_roots,
) -> hbs_status {
    status_of(|| {
        // SAFETY: the C caller passes null, or room for the roots.
        let out = unsafe { RootsOut::new(roots) };
        // SAFETY: the C caller keeps `checks` valid.
        if unsafe { pointer::required(checks) }?.has_second_check() {
            return Err(HBS_ERROR_ARGUMENT);
        }
        let mut keys = KeyList::EMPTY;
        // SAFETY: the C caller keeps `checks` and all that it leads to valid during this call.
        let trust = unsafe { anchors(checks, &mut keys) }?;
        // SAFETY: the C caller describes its flash truly.
        let mut flash = unsafe { Flash::new(flash) }?;
        // SAFETY: the C caller passes null, or a whole digest.
        let digest = unsafe { pointer::required(digest.cast::<[u8; HBS_DIGEST_LEN]>()) }?;
        let region = Region::new(&mut flash, offset, size).mapped(Flash::bytes);
        let roots =
            hbs_boot::digest_roots(&mut engine::open!(), &trust, floor.into(), digest, region);
        out.conclude(&roots.map_err(failure_status)?)
    })
}
