//! Verification of a detached signature, for a message in one piece.

use hbs_core::Roots;

use crate::key::{hbs_key, verifying_key};
use crate::source::{Reader, hbs_source};
use crate::status::{HBS_ERROR_SIGNATURE, failure_status, hbs_status, status_of};
use crate::{engine, pointer};

/// The length of the shortest root.
pub const HBS_MIN_ROOT_LEN: usize = 24;
/// The length of the longest root.
pub const HBS_MAX_ROOT_LEN: usize = 64;

/// The two Merkle roots on which a verdict rests. One skipped instruction can turn any status into
/// `HBS_OK`. To survive that, also check that `len` is at least `HBS_MIN_ROOT_LEN`, and compare
/// `len` bytes of the roots in your own hardened way. After any failure these checks fail too.
#[repr(C)]
pub struct hbs_roots {
    /// The root to which the message and the signature lead.
    pub computed: [u8; HBS_MAX_ROOT_LEN],
    /// The root that the public key vouches for.
    pub expected: [u8; HBS_MAX_ROOT_LEN],
    /// The length of each, or 0 if the verification stopped before it reached them.
    pub len: usize,
}

/// Where a C caller wants the roots, if it does.
pub(crate) struct RootsOut<'a>(Option<&'a mut hbs_roots>);

impl RootsOut<'_> {
    /// Overwrites what an earlier verification left with roots that differ.
    ///
    /// # Safety
    /// `roots` is null, or valid for writes while the result lives.
    pub(crate) unsafe fn new(roots: *mut hbs_roots) -> Self {
        let unequal = hbs_roots { computed: [0x5a; _], expected: [0xa5; _], len: 0 };
        // SAFETY: our caller keeps `roots` valid, and `give` initialises it before it is borrowed.
        unsafe {
            pointer::give(roots, unequal);
            Self(roots.as_mut())
        }
    }

    /// Hands over the roots, and succeeds only if they are equal.
    pub(crate) fn conclude(self, roots: &Roots) -> Result<(), hbs_status> {
        let pairs = roots.computed().iter().zip(roots.expected());
        if let Some(out) = self.0 {
            out.len = roots.computed().len();
            let places = out.computed.iter_mut().zip(&mut out.expected);
            for (place, pair) in places.zip(pairs.clone()) {
                *place.0 = *pair.0;
                *place.1 = *pair.1;
            }
        }
        let difference = pairs.fold(0, |bits, (computed, expected)| bits | (computed ^ expected));
        if difference == 0 { Ok(()) } else { Err(HBS_ERROR_SIGNATURE) }
    }
}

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
    status_of(|| {
        // SAFETY: the C caller keeps the message valid for its length.
        let message = unsafe { pointer::slice(message, message_len) }?;
        // SAFETY: the C caller keeps the signature valid for its length.
        let signature = unsafe { pointer::slice(signature, signature_len) }?;
        // SAFETY: the C caller keeps the key and its bytes valid.
        let key = unsafe { verifying_key(key) }?;
        key.verify(&mut engine::open!(), message, signature).map_err(failure_status)
    })
}

/// As `hbs_verify`, for a signature that may stay in external flash. It also fills `roots`, unless
/// that is null. If the source's `read` fails, the status is `HBS_ERROR_FLASH`.
///
/// # Safety
/// Each pointer is null or valid, and so is all that it leads to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_verify_from(
    key: *const hbs_key,
    message: *const u8,
    message_len: usize,
    signature: *const hbs_source,
    roots: *mut hbs_roots,
) -> hbs_status {
    status_of(|| {
        // SAFETY: the C caller passes null, or room for the roots.
        let out = unsafe { RootsOut::new(roots) };
        // SAFETY: the C caller keeps the message valid for its length.
        let message = unsafe { pointer::slice(message, message_len) }?;
        // SAFETY: the C caller describes the source truly.
        let signature = unsafe { Reader::new(signature) }?;
        // SAFETY: the C caller keeps the key and its bytes valid.
        let key = unsafe { verifying_key(key) }?;
        match key.roots(&mut engine::open!(), message, signature) {
            Ok(ref roots) => out.conclude(roots),
            Err(error) => Err(failure_status(error)),
        }
    })
}
