//! Why something was not done. Each message names the cause and the remedy.

use std::fmt::Display;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hbs_core::{Rejection, SignError, VerifyError};

use crate::shared::Doubt;

/// The result of an operation on keys.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a sound key file may not sign.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// No index is left.
    #[error("it is used up; make a new key")]
    UsedUp,
    /// Fewer indices are left than were asked for.
    #[error("it has {remaining} signatures left and {wanted} are needed; nothing was spent")]
    TooFew {
        /// The unused indices.
        remaining: u64,
        /// The indices asked for.
        wanted: u64,
    },
    /// The witness has seen these indices spent.
    #[error(
        "it is an older copy, rolled back or restored: it offers index {}, but the indices up to {} \
         are already spent. Use the newest copy; if that is lost, run `hbs key advance` on this one, \
         unless a split that this machine has not seen came after it",
        .0.start, .0.end - 1
    )]
    RolledBack(Range<u64>),
    /// The witness has seen these indices go to another file.
    #[error(
        "it is an older copy from before a split: its indices {} to {} were moved to another key \
         file. Use the newest copy; if that is lost, run `hbs key advance` on this one, unless a \
         split that this machine has not seen came after it",
        .0.start, .0.end - 1
    )]
    Moved(Range<u64>),
    /// The witness bars every index that the file offers.
    #[error("the witness has seen all its indices used up or moved; sign with another key file")]
    AllBarred,
    /// A released signature has an index that the file counts as unused.
    #[error(
        "it is an older copy, rolled back or restored: it offers index {next}, but a released \
         signature has index {released}. Use the newest copy; if that is lost, and no part was \
         split off since this copy was made, run `hbs key advance --to {}` on this one",
        .released + 1
    )]
    NotPast {
        /// The file's next index.
        next: u64,
        /// The signature's index.
        released: u64,
    },
    /// The witness has seen an imported key go past the original's index.
    #[error("this key was imported before and has been used since; sign with that key file")]
    AlreadyImported,
    /// The file has this many names. Replacing it would leave the old state under the others.
    #[error(
        "it has {0} hard links, and signing would leave a stale key under the others; remove them, \
         or use symbolic links"
    )]
    HardLinks(u64),
    /// A shared key's store may have forgotten spent indices.
    #[error(transparent)]
    Doubted(Doubt),
    /// A shared key's store has no index left.
    #[error("its database has no index left; add some with `hbs key share`")]
    NoneShared,
    /// The indices to be shared overlap this range, which the store holds or has held.
    #[error(
        "it is an older copy from before a share: the database has already held the indices {} to \
         {}. Use the newest copy",
        .0.start, .0.end - 1
    )]
    AlreadyShared(Range<u64>),
    /// The store was recovered while these indices were on their way to it.
    #[error(
        "the database was recovered during the share, so the indices {} to {} are lost; share again",
        .0.start, .0.end - 1
    )]
    RecoveredMeanwhile(Range<u64>),
    /// The parent leaf above these indices has signed another child tree than this signer built.
    #[error(
        "the parent leaf of the indices {} to {} has signed another tree than this machine built, \
         so one of two signers is faulty. Those indices are given up; check the machines, and sign \
         again",
        .0.start, .0.end - 1
    )]
    OtherChild(Range<u64>),
}

/// Why an operation on keys failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The key may not sign.
    #[error("{path} may not sign: {why}")]
    Refused {
        /// The key file.
        path: PathBuf,
        /// The reason.
        why: Refusal,
    },
    /// A signature is not authentic.
    #[error(transparent)]
    Rejected(#[from] Rejection),
    /// A file operation failed.
    #[error("cannot {action} {path}")]
    Io {
        /// The operation, as a verb.
        action: &'static str,
        /// Its object.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// A key file or its witness is no longer the file that was read, so it was not written.
    #[error(
        "{0} was replaced, changed, renamed or deleted while it was in use, and is left as it is; \
         run the command again"
    )]
    Changed(PathBuf),
    /// Another file took the place of a key file or its witness just as that was written, and could
    /// not be put back.
    #[error(
        "{path} was replaced just as it was written; the file that replaced it is now {kept_as}. \
         Look at both with `hbs inspect`"
    )]
    Displaced {
        /// The key file or the witness.
        path: PathBuf,
        /// Where the other file is now.
        kept_as: PathBuf,
    },
    /// Another process kept the key for longer than [`Custody::lock_timeout`] allows.
    ///
    /// [`Custody::lock_timeout`]: crate::Custody::lock_timeout
    #[error(
        "another signer still has {path} after {waited:?}; nothing was changed. Try again, or \
         allow more time with --lock-timeout"
    )]
    Busy {
        /// The key file.
        path: PathBuf,
        /// The limit.
        waited: Duration,
    },
    /// A key file's folder cannot be written.
    #[error(
        "the folder of {path} is read-only. A signing key records each index that it spends, so \
         move it to a writable folder that persists; do not sign with a copy"
    )]
    ReadOnly {
        /// The key file.
        path: PathBuf,
        /// The operation that failed.
        source: Box<Error>,
    },
    /// A key file is mounted on its own, so no new version can take its place.
    #[error(
        "{0} is a mount point, as a single file that is bind-mounted into a container is. Each \
         signature replaces the key file, so mount its folder instead"
    )]
    MountPoint(PathBuf),
    /// The system did not start a thread for hashing a long message. Nothing was signed.
    #[error("cannot start a thread; raise the limit on processes or on memory")]
    Thread(#[source] io::Error),
    /// The message could not be read to its end. Nothing was signed.
    #[error("cannot read the message")]
    Message(#[source] io::Error),
    /// A split failed after the source had shrunk.
    #[error(
        "the key has given up its indices {} to {}, and they are lost unless the new file exists; \
         do not restore an older copy",
        .indices.start, .indices.end - 1
    )]
    SplitCut {
        /// What was to be moved.
        indices: Range<u64>,
        /// The cause.
        source: Box<Error>,
    },
    /// A new file's name is taken.
    #[error("{0} already exists, and is never overwritten; choose another name")]
    Exists(PathBuf),
    /// A path cannot take a signature.
    #[error("cannot write to {path}: {why}; choose another output")]
    Output {
        /// The path.
        path: PathBuf,
        /// The reason.
        why: &'static str,
    },
    /// A file is something else than a key file.
    #[error(
        "{0} is not a signing key, or its start is damaged; name the .key file, or take over \
         another tool's key with `hbs key import`"
    )]
    NotAKey(PathBuf),
    /// A key was given through a pipe or a device.
    #[error(
        "{0} is not a regular file. A signing key records each index that it spends, so it cannot \
         come from a pipe or a secret store; keep it on a disk"
    )]
    NotAFile(PathBuf),
    /// A key file is damaged.
    #[error(
        "{path} is damaged: {why}. Do not repair it or restore an older copy; sign with a part \
         that was split off, or with a new key"
    )]
    Damaged {
        /// The key file.
        path: PathBuf,
        /// What is wrong.
        why: &'static str,
    },
    /// A key file or a witness is from a later release.
    #[error("{path} has format version {version}, which this release cannot read; upgrade")]
    Version {
        /// The file.
        path: PathBuf,
        /// Its version.
        version: u8,
    },
    /// Another tool's key cannot be taken over.
    #[error("cannot import {path}: {why}")]
    Import {
        /// The other tool's file.
        path: PathBuf,
        /// The reason.
        why: crate::ImportError,
    },
    /// No folder for witnesses is known.
    #[error("there is no home folder to keep the witness in; set HBS_STATE_DIR")]
    NoStateFolder,
    /// The witness cannot be read or written.
    #[error("nothing is signed without the witness; repair its folder, or set HBS_STATE_DIR")]
    Witness(#[source] Box<Error>),
    /// The witness is damaged.
    #[error(
        "the witness {0} is damaged; make sure that the key file is the newest copy, and then \
         delete the witness"
    )]
    WitnessDamaged(PathBuf),
    /// The seed is encrypted, and no passphrase was given.
    #[error("{0} is encrypted; give its passphrase")]
    PassphraseNeeded(PathBuf),
    /// The passphrase does not open the seed.
    #[error("that is not the passphrase of {0}")]
    WrongPassphrase(PathBuf),
    /// There is no room to derive the key from a passphrase.
    #[error("the passphrase needs {0} MiB of memory, which the system did not give")]
    Memory(u32),
    /// A passphrase of no bytes.
    #[error("the passphrase is empty")]
    EmptyPassphrase,
    /// A request that this key cannot meet, and why.
    #[error("{0}")]
    Request(String),
    /// The system's random number generator failed.
    #[error("the system gave no random numbers")]
    Random(#[source] io::Error),
    /// The signer or its engine failed.
    #[error("{0}")]
    Signer(String),
    /// A shared key's store failed, or does not know the key. The text has no credentials.
    #[error("{0}")]
    Store(String),
    /// A share failed after the key file had shrunk.
    #[error(
        "the key has given up its indices {} to {}, and the share did not finish; run the same \
         command again, and do not restore an older copy",
        .indices.start, .indices.end - 1
    )]
    ShareCut {
        /// What was to be moved.
        indices: Range<u64>,
        /// The cause.
        source: Box<Error>,
    },
    /// A key file was needed, and this is a shared key.
    #[error("{0} is a shared key, which has no indices of its own; name the key file it came from")]
    Shared(PathBuf),
    /// A shared key was needed, and this is something else.
    #[error(
        "{0} is not a shared key. Only the key that `hbs key share` writes can come from a pipe or \
         a variable; a key file must be on a disk"
    )]
    NotShared(PathBuf),
    /// A shared key's text is damaged.
    #[error("{0} is damaged or cut short; copy it again, or let `hbs key share` write it anew")]
    SharedKeyDamaged(PathBuf),
    /// The record beside the witness cannot be read or written.
    #[error("the key's record cannot be used; repair the state folder, or set HBS_STATE_DIR")]
    Record(#[source] Box<Error>),
    /// A signature was made, and could not be put on record.
    #[error("index {index} is spent and its signature lost, as the record failed; sign again")]
    Withheld {
        /// The signature's index.
        index: u64,
        /// The cause.
        source: Box<Error>,
    },
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }

    pub(crate) fn random(error: getrandom::Error) -> Self {
        Self::Random(error.into())
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { source, .. } if source.kind() == io::ErrorKind::NotFound)
    }

    /// Names the cause, if this error comes from where the key file at `key` is kept.
    pub(crate) fn of_key_file(self, key: &Path) -> Self {
        use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
        let Self::Io { action, source, .. } = &self else { return self };
        match (*action, source.kind()) {
            (_, ReadOnlyFilesystem) | ("lock" | "create" | "remove", PermissionDenied) => {
                Self::ReadOnly { path: key.to_owned(), source: Box::new(self) }
            }
            ("replace", ResourceBusy) => Self::MountPoint(key.to_owned()),
            _ => self,
        }
    }

    pub(crate) fn signing<E: Display, S: Display + Into<Self>>(
        path: &Path,
    ) -> impl FnOnce(SignError<E, S>) -> Self {
        move |error| match error {
            SignError::Store(error) => error.into(),
            SignError::Exhausted => Self::Refused { path: path.to_owned(), why: Refusal::UsedUp },
            other => Self::Signer(other.to_string()),
        }
    }
}

impl From<std::convert::Infallible> for Error {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}

impl<E: Display> From<VerifyError<E>> for Error {
    fn from(error: VerifyError<E>) -> Self {
        match error {
            VerifyError::Rejected(why) => Self::Rejected(why),
            other => Self::Signer(other.to_string()),
        }
    }
}
