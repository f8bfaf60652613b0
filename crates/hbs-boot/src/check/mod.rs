//! A second check of an image, beside its hash-based signature.

#[cfg(feature = "ecdsa-p256")]
mod ecdsa;
#[cfg(feature = "ed25519")]
mod ed25519;
mod entry;

#[cfg(feature = "ecdsa-p256")]
pub use ecdsa::EcdsaP256;
#[cfg(feature = "ed25519")]
pub use ed25519::Ed25519;
pub use entry::ProtectedEntry;

use crate::Verified;
use crate::format::Prefix;

/// A second check that an image must pass, such as a classical signature.
///
/// It runs before anything is written to flash, and its answer is part of the verdict in a
/// [`Gate`](crate::Gate). An image that fails it is refused with
/// [`Error::Vetoed`](crate::Error::Vetoed).
///
/// | This | Approves |
/// |---|---|
/// | `()`, or an `Option` that is `None` | every image |
/// | a closure `\|image: &Verified\| -> bool` | the images for which it returns `true` |
/// | a pair of checks | the images that both approve |
/// | `EcdsaP256`, `Ed25519` (Cargo features) | the images that imgtool signed with one key |
/// | [`ProtectedEntry`] | the images whose entry fits; it keeps a copy for measured boot |
///
/// A check never reads the flash. It lends a buffer for each entry that it needs, and the verifier
/// fills the buffer from its only read of that entry.
pub trait Check {
    /// Forgets the last image. The verifier calls this before it offers the entries of the next.
    fn reset(&mut self) {}

    /// Lends at least `entry.len` bytes for the value of a protected entry, or `None` to skip it.
    /// The value is authentic only if [`approves`](Self::approves) is called afterwards.
    fn protected_buffer(&mut self, entry: Prefix) -> Option<&mut [u8]> {
        let _ = entry;
        None
    }

    /// The same for an entry of the plain area, which no signature covers. The verifier does not
    /// offer the digests, the entries that name a key, or the signature that it checks itself.
    fn plain_buffer(&mut self, entry: Prefix) -> Option<&mut [u8]> {
        let _ = entry;
        None
    }

    /// Whether to accept an image that has passed all of the verifier's own checks.
    ///
    /// A `Gate` and a `Device` ask twice, so that one skipped instruction cannot turn a refusal
    /// into an approval. A `Device` may also ask about an image that it does not boot.
    fn approves(&mut self, image: &Verified) -> bool;
}

impl Check for () {
    #[inline(always)]
    fn approves(&mut self, _: &Verified) -> bool {
        true
    }
}

impl<F: FnMut(&Verified) -> bool> Check for F {
    fn approves(&mut self, image: &Verified) -> bool {
        self(image)
    }
}

impl<C: Check> Check for Option<C> {
    fn reset(&mut self) {
        if let Some(check) = self {
            check.reset();
        }
    }

    fn protected_buffer(&mut self, entry: Prefix) -> Option<&mut [u8]> {
        self.as_mut()?.protected_buffer(entry)
    }

    fn plain_buffer(&mut self, entry: Prefix) -> Option<&mut [u8]> {
        self.as_mut()?.plain_buffer(entry)
    }

    fn approves(&mut self, image: &Verified) -> bool {
        self.as_mut().is_none_or(|check| check.approves(image))
    }
}

/// If both want the same entry, only the first gets it.
impl<A: Check, B: Check> Check for (A, B) {
    fn reset(&mut self) {
        self.0.reset();
        self.1.reset();
    }

    fn protected_buffer(&mut self, entry: Prefix) -> Option<&mut [u8]> {
        self.0.protected_buffer(entry).or_else(|| self.1.protected_buffer(entry))
    }

    fn plain_buffer(&mut self, entry: Prefix) -> Option<&mut [u8]> {
        self.0.plain_buffer(entry).or_else(|| self.1.plain_buffer(entry))
    }

    fn approves(&mut self, image: &Verified) -> bool {
        self.0.approves(image) && self.1.approves(image)
    }
}
