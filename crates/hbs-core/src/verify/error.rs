//! Why a key or a signature was not accepted.

use crate::{ReadError, TreeParams};

/// Why a public key was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum KeyError {
    /// The key is shorter or longer than its typecodes say.
    #[error(
        "the key's length does not fit its parameter set; it is cut short or of another scheme"
    )]
    Length,
    /// The typecodes name no standard set.
    #[error("the key's typecode names no standard set; it is damaged or of another scheme")]
    Typecode,
    /// An HSS key with no levels, or more than eight.
    #[error("the key's number of HSS levels is not 1 to 8; it is damaged or of another scheme")]
    Levels,
    /// The [`Policy`](crate::Policy) does not list the key's set.
    #[error("the key's parameter set is not one that this verifier was built to accept")]
    NotAllowed,
}

/// Why a signature is not authentic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Rejection {
    /// It is shorter or longer than its parameter set says.
    #[error("the signature's length does not fit the key's parameter set")]
    Length,
    /// It has another number of HSS levels than the key.
    #[error("the signature has another number of levels than the key")]
    Levels,
    /// A typecode in it is unknown, or differs from its key's.
    #[error("a typecode in the signature is unknown or differs from the key's")]
    Typecode,
    /// The [`Policy`](crate::Policy) does not list the set of a lower HSS level.
    #[error("a level of the signature has a parameter set that this verifier does not accept")]
    NotAllowed,
    /// Its index lies beyond the last leaf.
    #[error("the signature's index lies beyond the key's last leaf")]
    Index,
    /// It is well formed, and leads to another root than the key's.
    #[error("the signature was not made with this key for this message")]
    Mismatch,
}

/// Why a verification did not succeed. Only `Rejected` is a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum VerifyError<E> {
    /// The signature is not authentic.
    #[error(transparent)]
    Rejected(#[from] Rejection),
    /// The engine does not serve this tree.
    #[error("this engine does not serve {0}; choose another engine")]
    Unsupported(TreeParams),
    /// The signature's [`Source`](crate::Source) failed.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The engine failed.
    #[error("the hash engine failed: {0}")]
    Engine(E),
}

impl<E> VerifyError<E> {
    /// The same error for an engine that wraps this one.
    #[inline]
    pub(crate) fn map_engine<F>(self, wrap: impl FnOnce(E) -> F) -> VerifyError<F> {
        match self {
            Self::Rejected(rejection) => VerifyError::Rejected(rejection),
            Self::Unsupported(params) => VerifyError::Unsupported(params),
            Self::Read(error) => VerifyError::Read(error),
            Self::Engine(error) => VerifyError::Engine(wrap(error)),
        }
    }
}
