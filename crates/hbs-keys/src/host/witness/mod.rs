//! What this machine remembers of a public key, apart from any key file.

mod fates;

use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};

use hbs_core::PublicKey;

pub(crate) use self::fates::Fate;
use self::fates::Fates;
use crate::host::contents::Contents;
use crate::host::disk::{self, Access, Held, Lock, Next, Staged, Wait};
use crate::{Error, Refusal, Result, public};

const MAX_LEN: usize = 4 << 20;

/// One public key's witness. It only ever learns what a key file on the disk, or a verified
/// signature, already says, so it is never ahead of the newest copy.
pub(crate) struct Witness {
    path: PathBuf,
    fingerprint: String,
    fates: Fates,
}

/// A witness that this process has to itself, and may write. All copies of a key share its locks.
pub(crate) struct LockedWitness {
    witness: Witness,
    file: Held,
    _lock: Lock,
}

/// A witness's next version, which is on the disk and not yet in force.
pub(crate) struct StagedWitness {
    fates: Fates,
    next: Next,
}

fn unusable(error: Error) -> Error {
    match error {
        Error::Busy { .. } | Error::Changed(_) | Error::Displaced { .. } => error,
        _ => Error::Witness(Box::new(error)),
    }
}

impl Witness {
    /// Whether a file that starts with these bytes claims to be a witness.
    pub fn recognizes(start: &[u8]) -> bool {
        start.starts_with(fates::MAGIC.as_bytes())
    }

    /// Fails unless witnesses can be written in `folder`, which it makes if need be.
    pub fn check_folder(folder: &Path) -> Result<()> {
        let probe = || Staged::new(&folder.join("witness"), Access::Owner).map(drop);
        disk::create_folder(folder).and_then(|()| probe()).map_err(unusable)
    }

    /// Reads the witness without a lock.
    pub fn read(folder: &Path, key: &PublicKey) -> Result<Self> {
        let path = Self::path_of(folder, key);
        match disk::read_public(&path, MAX_LEN) {
            Ok(bytes) => Self::parse(path, key, Some(&bytes)),
            Err(error) if error.is_not_found() => Self::parse(path, key, None),
            Err(error) => Err(unusable(error)),
        }
    }

    /// Without a file, the witness knows nothing.
    fn parse(path: PathBuf, key: &PublicKey, file: Option<&[u8]>) -> Result<Self> {
        let fingerprint = public::fingerprint(key);
        let Some(bytes) = file else {
            return Ok(Self { path, fingerprint, fates: Fates::default() });
        };
        match (Fates::decode(bytes, &fingerprint), Fates::other_version(bytes)) {
            (Some(fates), _) => Ok(Self { path, fingerprint, fates }),
            (None, Some(version)) => Err(Error::Version { path, version }),
            (None, None) => Err(Error::WitnessDamaged(path)),
        }
    }

    fn path_of(folder: &Path, key: &PublicKey) -> PathBuf {
        folder.join(public::fingerprint(key)).with_extension("witness")
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Why this key file may not use its unused indices, if it may not.
    pub fn objection(&self, contents: &Contents) -> Option<Refusal> {
        let (range, fate) = self.fates.barred(contents.unused(), contents.generation).next()?;
        let rolled_back = fate == Fate::Spent && range.start == contents.state.next();
        Some(if rolled_back { Refusal::RolledBack(range) } else { Refusal::Moved(range) })
    }

    /// The lowest run of its unused indices that this key file may use.
    pub fn first_free(&self, contents: &Contents) -> Range<u64> {
        self.fates.first_free(contents.unused(), contents.generation)
    }

    /// The parts of `range` that are spent, lowest first.
    pub fn spent(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        self.fates.barred(range, u32::MAX).map(|(part, _)| part)
    }

    /// The unused indices that have left the original key file.
    pub fn moved(&self) -> impl Iterator<Item = Range<u64>> {
        let barred = self.fates.barred(0..u64::MAX, 0);
        barred.filter(|(_, fate)| *fate != Fate::Spent).map(|(part, _)| part)
    }

    /// What became of an index, if this key file may not use it.
    pub fn bar(&self, contents: &Contents, index: u64) -> Option<Fate> {
        self.fates.barred(index..index + 1, contents.generation).next().map(|(_, fate)| fate)
    }
}

impl LockedWitness {
    /// Waits for the witness's locks, and reads it.
    pub fn acquire(folder: &Path, key: &PublicKey, wait: &mut Wait) -> Result<Self> {
        let path = Witness::path_of(folder, key);
        disk::create_folder(folder).map_err(unusable)?;
        let lock = Lock::acquire(&path, wait).map_err(unusable)?;
        let file = Held::acquire(&path, MAX_LEN, wait).map_err(unusable)?;
        for leftover in file.leftovers().map_err(unusable)? {
            disk::remove(&leftover).map_err(unusable)?;
        }
        let witness = Witness::parse(path, key, file.bytes())?;
        Ok(Self { witness, file, _lock: lock })
    }

    pub fn exists(&self) -> bool {
        self.file.bytes().is_some()
    }

    /// Prepares a version that takes in all that a key file knows, which also makes up for a write
    /// lost in a crash. A full disk or a changed witness shows here, before the key file is written.
    pub fn stage(&self, contents: &Contents) -> Result<StagedWitness> {
        let Contents { origin, state, generation, .. } = contents;
        let mut fates = self.fates.clone();
        fates.raise(origin.clone(), Fate::Held(*generation));
        fates.raise(state.end()..origin.end, Fate::Held(generation + 1));
        fates.raise(origin.start..state.next(), Fate::Spent);
        self.stage_fates(fates)
    }

    fn stage_fates(&self, fates: Fates) -> Result<StagedWitness> {
        self.file.check().map_err(unusable)?;
        let next = self.file.stage(fates.encode(&self.fingerprint).as_bytes()).map_err(unusable)?;
        Ok(StagedWitness { fates, next })
    }

    pub fn commit(&mut self, staged: StagedWitness) -> Result<()> {
        self.witness.fates = staged.fates;
        self.file.replace(staged.next).map_err(unusable)
    }

    /// Records durably that these indices are spent.
    pub fn save_spent(&mut self, range: Range<u64>) -> Result<()> {
        let mut fates = self.fates.clone();
        fates.raise(range, Fate::Spent);
        self.commit(self.stage_fates(fates)?)
    }
}

impl Deref for LockedWitness {
    type Target = Witness;

    fn deref(&self) -> &Witness {
        &self.witness
    }
}
