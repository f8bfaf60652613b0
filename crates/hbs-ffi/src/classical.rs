//! The classical half of a hybrid signature, as far as the Cargo features provide it.

use crate::key::hbs_key;
use crate::status::{HBS_ERROR_KEY, hbs_status};

/// A classical key for ECDSA P-256, in a library built with the feature `ecdsa-p256`.
pub const HBS_CLASSICAL_ECDSA_P256: u32 = 0x100;
/// A classical key for Ed25519, in a library built with the feature `ed25519`.
pub const HBS_CLASSICAL_ED25519: u32 = 0x101;

/// cbindgen:ignore
#[cfg(feature = "ecdsa-p256")]
type EcdsaP256 = hbs_boot::EcdsaP256;
/// cbindgen:ignore
#[cfg(not(feature = "ecdsa-p256"))]
type EcdsaP256 = ();
/// cbindgen:ignore
#[cfg(feature = "ed25519")]
type Ed25519 = hbs_boot::Ed25519;
/// cbindgen:ignore
#[cfg(not(feature = "ed25519"))]
type Ed25519 = ();

/// At most one of the two is present.
pub(crate) type Checks = (Option<EcdsaP256>, Option<Ed25519>);

/// A key of a scheme that this build lacks is an error, never a check that is left out.
///
/// # Safety
/// `key` is null or valid, and so are its bytes.
pub(crate) unsafe fn checks(key: *const hbs_key) -> Result<Checks, hbs_status> {
    // SAFETY: our caller keeps the key valid.
    let Some(key) = (unsafe { key.as_ref() }) else { return Ok((None, None)) };
    // SAFETY: our caller keeps the key's bytes valid.
    let bytes = unsafe { crate::pointer::slice(key.bytes, key.len) }?;
    let checks = match (key.scheme, bytes) {
        #[cfg(feature = "ecdsa-p256")]
        (HBS_CLASSICAL_ECDSA_P256, key) => EcdsaP256::new(key).ok().map(|key| (Some(key), None)),
        #[cfg(feature = "ed25519")]
        (HBS_CLASSICAL_ED25519, key) => Ed25519::new(key).ok().map(|key| (None, Some(key))),
        _ => None,
    };
    checks.ok_or(HBS_ERROR_KEY)
}
