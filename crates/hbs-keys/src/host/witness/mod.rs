//! What this machine remembers of a public key, apart from any key file.

mod fates;

use std::ops::Range;
use std::path::{Path, PathBuf};

use hbs_core::PublicKey;

use self::fates::{Fate, Fates};
use crate::host::contents::Contents;
use crate::host::disk::{self, Access, Lock, Staged};
use crate::{Error, Refusal, Result, public};

const MAX_LEN: usize = 4 << 20;

/// One public key's witness. It only ever learns what a key file on the disk, or a verified
/// signature, already says, so it is never ahead of the newest copy.
pub(crate) struct Witness {
    path: PathBuf,
    fingerprint: String,
    fates: Fates,
    /// What the disk holds; `None` while there is no file.
    saved: Option<Fates>,
}

fn unusable(error: Error) -> Error {
    Error::Witness(Box::new(error))
}

impl Witness {
    /// Fails unless witnesses can be written in `folder`, which it makes if need be.
    pub fn check_folder(folder: &Path) -> Result<()> {
        let probe = || Staged::new(&folder.join("witness"), Access::Owner).map(drop);
        disk::create_folder(folder).and_then(|()| probe()).map_err(unusable)
    }

    /// Takes the lock that all copies of a key share, and reads the witness.
    pub fn lock(folder: &Path, key: &PublicKey, on_wait: impl FnOnce()) -> Result<(Self, Lock)> {
        disk::create_folder(folder).map_err(unusable)?;
        let lock = Lock::acquire(&Self::path_of(folder, key), on_wait).map_err(unusable)?;
        Ok((Self::read(folder, key)?, lock))
    }

    pub fn read(folder: &Path, key: &PublicKey) -> Result<Self> {
        let (path, fingerprint) = (Self::path_of(folder, key), public::fingerprint(key));
        let saved = match disk::read_public(&path, MAX_LEN) {
            Ok(bytes) => Some(Fates::decode(&bytes, &fingerprint).ok_or_else(|| {
                let path = path.clone();
                match Fates::other_version(&bytes) {
                    Some(version) => Error::Version { path, version },
                    None => Error::WitnessDamaged(path),
                }
            })?),
            Err(error) if error.is_not_found() => None,
            Err(error) => return Err(unusable(error)),
        };
        Ok(Self { path, fingerprint, fates: saved.clone().unwrap_or_default(), saved })
    }

    fn path_of(folder: &Path, key: &PublicKey) -> PathBuf {
        folder.join(public::fingerprint(key)).with_extension("witness")
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn exists(&self) -> bool {
        self.saved.is_some()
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

    /// Takes in all that a key file knows, which also makes up for a write lost in a crash.
    pub fn learn(&mut self, contents: &Contents) {
        let Contents { origin, state, generation, .. } = contents;
        self.fates.raise(origin.clone(), Fate::Held(*generation));
        self.fates.raise(state.end()..origin.end, Fate::Held(generation + 1));
        self.learn_spent(origin.start..state.next());
    }

    pub fn learn_spent(&mut self, range: Range<u64>) {
        self.fates.raise(range, Fate::Spent);
    }

    /// Opens the witness's next version, which shows that it can be written.
    pub fn stage(&self) -> Result<Staged> {
        Staged::locked(&self.path, Access::Owner).map_err(unusable)
    }

    pub fn commit(&mut self, staged: Staged) -> Result<()> {
        let text = self.fates.encode(&self.fingerprint);
        staged.fill(text.as_bytes()).and_then(Staged::replace).map_err(unusable)?;
        self.saved = Some(self.fates.clone());
        Ok(())
    }

    /// Writes the witness, if it has learned anything.
    pub fn save(&mut self) -> Result<()> {
        if self.saved.as_ref() == Some(&self.fates) { Ok(()) } else { self.commit(self.stage()?) }
    }
}
