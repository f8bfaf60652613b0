//! Verification of a detached signature, for a message that comes in pieces.

use core::mem::MaybeUninit;

use hbs_core::Verifier;

use crate::held::{Held, inside};
use crate::key::{hbs_key, verifying_key};
use crate::signature::{RootsOut, hbs_roots};
use crate::source::{Reader, hbs_source};
use crate::status::{HBS_ERROR_ARGUMENT, failure_status, hbs_status, status_of};
use crate::{Accepted, Engine, engine, pointer};

/// A verification in progress. Do not copy or move it between `hbs_verify_begin` and
/// `hbs_verify_finish`. It owns nothing, so you may drop it unfinished.
#[repr(C)]
pub struct hbs_verifier {
    /// For the library alone.
    pub opaque: [u64; 96],
}

type HeldVerifier = Held<Verifier<'static, Engine, Reader, Accepted>>;

/// What an `hbs_verifier` holds. The verifier comes first, so a pointer to the whole points to it.
#[repr(C)]
struct Contents {
    /// Borrows `engine`, and the C caller's key.
    verifier: HeldVerifier,
    engine: MaybeUninit<Engine>,
}

/// Starts to verify a message that comes in pieces. `HBS_OK` here does not mean that the signature
/// is authentic: only `hbs_verify_finish` says that.
///
/// # Safety
/// Each pointer is null or valid. The key's bytes, and all that `signature` leads to, stay valid
/// until the verification ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_verify_begin(
    verifier: *mut hbs_verifier,
    key: *const hbs_key,
    signature: *const hbs_source,
) -> hbs_status {
    status_of(|| {
        // SAFETY: the C caller passes null, or room for an `hbs_verifier`, in which `Contents` fit.
        let held = unsafe { HeldVerifier::emptied(inside(verifier)) }?;
        // SAFETY: the room is not null, as `emptied` has checked. The engine stays in place while
        // the verifier borrows it, because `Held` refuses a verifier that has moved.
        let engine = unsafe { (*inside::<Contents, _>(verifier)).engine.write(engine::open!()) };
        // SAFETY: the C caller keeps the source valid until the verification ends.
        let signature = unsafe { Reader::new(signature) }?;
        // SAFETY: the C caller keeps the key's bytes valid until the verification ends.
        let key = unsafe { verifying_key(key) }?;
        held.put(key.begin(engine, signature).map_err(failure_status)?);
        Ok(())
    })
}

/// Adds the next piece of the message. After any failure here, `hbs_verify_finish` fails.
///
/// # Safety
/// `verifier` is null or has been through `hbs_verify_begin`. `piece` is null or valid for `len`
/// bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_verify_update(
    verifier: *mut hbs_verifier,
    piece: *const u8,
    len: usize,
) {
    // SAFETY: the C caller passes null, or a verifier that `hbs_verify_begin` has initialised.
    let Some(held) = (unsafe { inside::<HeldVerifier, _>(verifier).as_mut() }) else { return };
    // SAFETY: the C caller keeps the piece valid for its length.
    match (held.get(), unsafe { pointer::slice(piece, len) }) {
        (Ok(verifier), Ok(piece)) => verifier.update(piece),
        _ => held.clear(),
    }
}

/// Ends the verification. Returns `HBS_OK` only if the signature is the key's for the whole message.
/// It also fills `roots`, unless that is null.
///
/// # Safety
/// `verifier` is null or has been through `hbs_verify_begin`. `roots` is null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_verify_finish(
    verifier: *mut hbs_verifier,
    roots: *mut hbs_roots,
) -> hbs_status {
    status_of(|| {
        // SAFETY: the C caller passes null, or room for the roots.
        let out = unsafe { RootsOut::new(roots) };
        // SAFETY: the C caller passes null, or a verifier that `hbs_verify_begin` has initialised.
        let held = unsafe { inside::<HeldVerifier, _>(verifier).as_mut() };
        let verifier = held.ok_or(HBS_ERROR_ARGUMENT)?.take()?;
        out.conclude(&verifier.roots().map_err(failure_status)?)
    })
}
