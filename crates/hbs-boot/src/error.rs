//! Why an image was not accepted.

use hbs_core::{KeyError, ReadError, Rejection, VerifyError};

/// Why an image or a request was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The bytes do not start with an image header.
    #[error("there is no MCUboot image header")]
    NoImage,
    /// The image announces more bytes than its slot or file has.
    #[error("the image is cut short, or larger than its slot")]
    Truncated,
    /// The sizes or entries of the image contradict each other.
    #[error("the image's header or entries are malformed")]
    Malformed,
    /// The image's own digest is absent or wrong.
    #[error("the image does not match its digest: it was altered or damaged")]
    Digest,
    /// The image has no signature by a trusted key.
    #[error("the image has no signature by a trusted key")]
    UnknownKey,
    /// The only trusted keys that signed the image are revoked.
    #[error("the key that signed the image is revoked")]
    Revoked,
    /// The signature does not verify.
    #[error(transparent)]
    Signature(Rejection),
    /// The image's security counter is below the device's.
    #[error("the image's security counter is below the required one")]
    Rollback,
    /// The image is encrypted, compressed, meant for RAM, or data.
    #[error("the image is not one that runs where it lies")]
    NotExecutable,
    /// The image was built for another address.
    #[error("the image was built for another slot")]
    WrongSlot,
    /// The image does not say for which of two slots it was built.
    #[error("the image names no slot; sign it with --rom-fixed")]
    NoSlot,
    /// The trusted key that signed the image is damaged, or outside the policy.
    #[error(transparent)]
    Key(KeyError),
    /// The trusted keys are more than [`Floor::revoked`](crate::Floor::revoked) has bits.
    #[error("at most 32 keys can be trusted")]
    TooManyKeys,
    /// The engine does not serve the key's parameter set.
    #[error("the engine does not serve the key's parameter set; choose another engine")]
    Unsupported,
    /// The flash failed, or did not keep what was written.
    #[error("the flash failed")]
    Flash,
    /// A slot, the ledger or a write does not fit the flash.
    #[error(
        "a slot, the ledger or a write is misaligned, overlaps another or lies outside the flash"
    )]
    Layout,
    /// Neither slot holds an image that may boot.
    #[error("neither slot holds an image that may boot")]
    NothingToBoot,
    /// The image is authentic, and the second [`Check`](crate::Check) refused it.
    #[error("the second check refused the image; its classical signature may be wrong or missing")]
    Vetoed,
    /// The key for a second check is not a key of that algorithm.
    #[error("the classical public key is not valid; use the bytes that `imgtool getpub` prints")]
    ClassicalKey,
    /// The image's body does not have the alignment that the bootloader demands.
    #[error("the image's vector table is misaligned; link and sign it with a larger --header-size")]
    Misaligned,
    /// The image is new, and the bootloader starts a new image only if it is marked as pending.
    #[error("the update is not marked as pending")]
    NotPending,
    /// The buffer of an [`ImageStream`](crate::ImageStream) or of a [`Check`](crate::Check) is too
    /// small for the image's entries.
    #[error("the image's entries do not fit the buffer; pass a larger one")]
    BufferTooSmall,
}

impl From<ReadError> for Error {
    fn from(_: ReadError) -> Self {
        Self::Flash
    }
}

/// Why a verification did not succeed on an engine whose error is `E`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Failure<E> {
    /// The image was refused.
    #[error(transparent)]
    Refused(#[from] Error),
    /// The engine failed, which says nothing about the image.
    #[error("the hash engine failed: {0}")]
    Engine(E),
}

impl<E> From<VerifyError<E>> for Failure<E> {
    fn from(error: VerifyError<E>) -> Self {
        match error {
            VerifyError::Rejected(why) => Error::Signature(why).into(),
            VerifyError::Read(_) => Error::Flash.into(),
            VerifyError::Engine(error) => Self::Engine(error),
            _ => Error::Unsupported.into(),
        }
    }
}
