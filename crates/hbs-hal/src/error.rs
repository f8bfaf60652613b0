//! Why the driver failed.

use hbs_core::{HashFn, TreeParams, VerifyError};

use crate::regs::{self, Fault};

/// Why an operation failed; `E` is the transport's error. None of these is a verdict on a
/// signature, and the driver can be used again after each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error<E> {
    /// The transport failed.
    #[error("the accelerator could not be reached: {0}")]
    Transport(E),
    /// The identification register holds this value, which is not the accelerator's.
    #[error("no accelerator answers (its ID reads {0:#010x}); check the address and the bitstream")]
    Absent(u32),
    /// The device has this version of the register map.
    #[error(
        "the accelerator's register map is version {0} and the driver's is {ours}; use a driver and a bitstream of one release",
        ours = regs::ID_VERSION_RESET
    )]
    Version(u8),
    /// The device was synthesised without something that the operation needs.
    #[error("this accelerator {0}; choose another configuration or engine")]
    Unsupported(Lack),
    /// A secret would have crossed wires outside the chip.
    #[error("this transport would carry the seed outside the chip; see `allow_secrets_off_chip`")]
    SecretOffChip,
    /// The device refused or abandoned the command.
    #[error("the accelerator ended the command with fault {0:?}; {remedy}", remedy = remedy(*.0))]
    Fault(#[cfg_attr(feature = "defmt", defmt(Debug2Format))] Fault),
    /// The command outlasted its bound.
    #[error("the accelerator did not finish in time; check its clock and its DMA port")]
    Timeout,
    /// The device broke its protocol, and showed this status.
    #[error(
        "the accelerator's status {0:#010x} is impossible now; check that it was not reset, and that nothing else uses it"
    )]
    Protocol(u32),
    /// The [`Source`](hbs_core::Source) of the signature or the image failed.
    #[error("the signature or image could not be read")]
    Read,
    /// An earlier update of this hash failed, so it lacks a piece.
    #[error("an earlier piece of this hash was lost; start the hash again")]
    BrokenStream,
}

/// What an accelerator lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Lack {
    /// The tree is a research variant, whose hash inputs the device does not lay out.
    #[error("serves only standard sets, and not {0}")]
    NotStandard(TreeParams),
    /// Its cores compute another hash function.
    #[error("has no core for {}", hash_name(*.0))]
    Hash(HashFn),
    /// The tree's hash values are longer than 32 bytes.
    #[error("serves hash values of 24 or 32 bytes, and not {0}")]
    NodeSize(TreeParams),
    /// It was built without LMS.
    #[error("was built without LMS")]
    Lms,
    /// It was built without XMSS.
    #[error("was built without XMSS")]
    Xmss,
    /// The tree is taller than it serves.
    #[error("serves trees up to height {max}, and not {tree}")]
    Height {
        /// The tree that was asked for.
        tree: TreeParams,
        /// The largest height.
        max: u8,
    },
    /// It was built to verify only.
    #[error("was built to verify only")]
    Signer,
    /// Its own signer cannot run HSS or XMSS^MT; a `SigningKey` on it can.
    #[error("signs on its own with single trees only")]
    Levels,
    /// One command cannot take so long a message.
    #[error("takes less than 256 MiB in one command")]
    Length,
}

fn remedy(fault: Fault) -> &'static str {
    match fault {
        Fault::Length => "check the lengths of the arguments",
        Fault::Operand => "check the leaf, chain and step against the tree",
        Fault::Address => "check that its DMA port reaches the input",
        Fault::Aborted => "start the operation again",
        Fault::NoKey | Fault::KeyChanged => "it was reset or wiped, so open the key again",
        Fault::Locked => "its index was disturbed, so open the key again",
        _ => "check that nothing else uses it",
    }
}

fn hash_name(hash: HashFn) -> &'static str {
    match hash {
        HashFn::Sha256 => "SHA-256",
        HashFn::Sha512 => "SHA-512",
        HashFn::Shake128 => "SHAKE128",
        HashFn::Shake256 => "SHAKE256",
        _ => "this hash function",
    }
}

impl<E> From<Lack> for Error<E> {
    fn from(lack: Lack) -> Self {
        Self::Unsupported(lack)
    }
}

impl<E> Error<E> {
    pub(crate) fn in_verification(self) -> VerifyError<Self> {
        match self {
            Self::Read => VerifyError::Read(hbs_core::ReadError),
            other => VerifyError::Engine(other),
        }
    }
}
