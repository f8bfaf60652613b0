//! What the user should hear of, though the work goes on.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use crate::Error;

pub(super) const INDIVISIBLE: &str = "this key can be neither split nor advanced, because the \
    heights of its levels below the top add up to more than 60";

/// An event that does not stop the operation. Its `Display` is a whole message.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice {
    /// Another process has this key, or a copy of it.
    Waiting(PathBuf),
    /// The witness at this path did not exist, so an older copy of the key would go unnoticed.
    NoWitness(PathBuf),
    /// The witness lies in or below the key's own folder, so restoring that would roll both back.
    WitnessBesideKey(PathBuf),
    /// Other users can read this key file.
    Exposed(PathBuf),
    /// This cache is absent, and is being rebuilt.
    CacheMissing(PathBuf),
    /// This cache is damaged or another key's, and is being rebuilt.
    CacheDamaged(PathBuf),
    /// The cache could not be written, which costs only time.
    CacheNotSaved(Error),
    /// The key file has only this many signatures left.
    RunningLow(u64),
    /// A key is being made that can be neither split nor advanced.
    Indivisible,
    /// A killed signer left another key under a temporary name. It now has this name.
    Recovered(PathBuf),
    /// Lines of a record were skipped.
    RecordDamaged {
        /// The record.
        path: PathBuf,
        /// How many lines are damaged.
        lines: u64,
    },
    /// A shared key signs without this machine's witness, which cannot be read or written.
    WithoutWitness(Error),
    /// A store that has gone back in time could not be told so.
    OthersNotWarned(Error),
    /// These indices of a share that was cut short are now in the store.
    ShareResumed(Range<u64>),
    /// The store with this name has no usable cache, which is being rebuilt.
    SharedCacheMissing(String),
    /// These leased indices were given up after a failure.
    LeaseBurnt(Range<u64>),
    /// A shared key's store has only this many indices left.
    PoolRunningLow(u64),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Waiting(key) => write!(f, "waiting for another signer of {}", key.display()),
            Self::NoWitness(witness) => write!(
                f,
                "there is no witness at {}, so an older copy of this key cannot be told from the \
                 newest; starting one. On a machine that keeps nothing, sign with --after",
                witness.display()
            ),
            Self::WitnessBesideKey(folder) => write!(
                f,
                "the witness, in {}, is within the key's own folder and would be restored along \
                 with it; move the key, or set HBS_STATE_DIR to another place",
                folder.display()
            ),
            Self::Exposed(key) => {
                write!(f, "other users could read {}; keep it at mode 0600", key.display())
            }
            Self::CacheMissing(cache) => {
                write!(f, "the cache {} is missing; rebuilding it", cache.display())
            }
            Self::CacheDamaged(cache) => {
                write!(f, "the cache {} is damaged; rebuilding it", cache.display())
            }
            Self::CacheNotSaved(error) => {
                write!(f, "the cache was not saved, so signing may be slower: {error}")?;
                std::error::Error::source(error).map_or(Ok(()), |cause| write!(f, ": {cause}"))
            }
            Self::Indivisible => write!(
                f,
                "{INDIVISIBLE}. It can have no backup, and an older copy can never sign again; \
                 prefer fewer or lower levels"
            ),
            Self::Recovered(key) => write!(
                f,
                "a signer was killed while its key file was being replaced, and left another key; \
                 that is now {}. Look at it with `hbs inspect`, and keep it unless you have a \
                 newer copy",
                key.display()
            ),
            Self::RecordDamaged { path, lines } => write!(
                f,
                "the record {} has damaged lines, which are skipped: {lines}. A crash can tear a \
                 line, and that line's signature was then never written",
                path.display()
            ),
            Self::WithoutWitness(error) => {
                // Its own message is for key files, which do not sign without a witness.
                let error = if let Error::Witness(cause) = error { cause } else { error };
                write!(f, "going on without a witness; set HBS_STATE_DIR to keep one: {error}")
            }
            Self::OthersNotWarned(error) => {
                write!(f, "stop all other signers of this key, which could not be warned: {error}")
            }
            Self::ShareResumed(Range { start, end }) => write!(
                f,
                "an earlier share was cut short; its indices {start} to {} are now in the database",
                end - 1
            ),
            Self::SharedCacheMissing(store) => {
                write!(f, "the cache in {store} is missing or damaged; rebuilding it")
            }
            Self::LeaseBurnt(Range { start, end }) => {
                write!(f, "the leased indices {start} to {} are burnt", end - 1)
            }
            Self::PoolRunningLow(remaining) => write!(
                f,
                "the database is running low, with {remaining} remaining; add indices with `hbs \
                 key share`"
            ),
            Self::RunningLow(0) => f.write_str("the key is now used up; make a new one"),
            Self::RunningLow(remaining) => {
                write!(
                    f,
                    "the key is running low, with {remaining} remaining; roll out the next one"
                )
            }
        }
    }
}
