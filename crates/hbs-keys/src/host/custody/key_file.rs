//! A key file that this process has to itself.

use std::fmt::{self, Display};
use std::io::Read;
use std::path::{Path, PathBuf};

use hbs_core::{HashEngine, SignatureInfo};

use super::notice::INDIVISIBLE;
use super::{Custody, Notice};
use crate::host::contents::{self, Contents};
use crate::host::disk::{self, Held, Lock};
use crate::host::witness::{Fate, LockedWitness, StagedWitness};
use crate::{Error, KeyInfo, Passphrase, Refusal, Result};

/// A locked key file with its witness. Other signers of this key wait until it is dropped.
///
/// Each write fails with [`Error::Changed`] unless both are still the files that were read.
///
/// ```no_run
/// let mut file = hbs_keys::Custody::from_env()?.open("release.key".as_ref())?;
/// let reserve = file.split(512, "reserve.key".as_ref())?;
/// assert_eq!(file.info().range.end, reserve.range.start);
/// # Ok::<(), hbs_keys::Error>(())
/// ```
pub struct KeyFile {
    pub(crate) custody: Custody,
    /// With symbolic links followed: renaming over a link would leave its target behind.
    pub(crate) path: PathBuf,
    pub(crate) contents: Contents,
    pub(crate) witness: LockedWitness,
    /// The highest index of a verified signature that the file still offered.
    released: Option<u64>,
    file: Held,
    _lock: Lock,
}

impl Custody {
    /// Waits until no other process has this key file or a copy of it, and reads it.
    ///
    /// Get the message and the passphrase first, so that other signers do not wait for a pipe or
    /// for a user.
    pub fn open(&self, path: &Path) -> Result<KeyFile> {
        // No lock file is left beside something that is not a key.
        Contents::read(path)?;
        let path = &disk::resolve(path)?;
        let wait = &mut self.wait_for(path);
        // The key file's locks also hold between users who have different witnesses.
        let lock = Lock::acquire(path, wait).map_err(|error| error.of_key_file(path))?;
        let file = Held::acquire(path, contents::MAX_LEN, wait)?;
        let bytes = file.bytes().ok_or_else(|| Error::Changed(path.clone()))?;
        let contents = Contents::parse(bytes, path)?;
        self.clear_leftovers(path, &file, &contents).map_err(|error| error.of_key_file(path))?;
        let witness = LockedWitness::acquire(&self.folder, &contents.public, wait)?;

        if !witness.exists() {
            self.notice(Notice::NoWitness(witness.path().to_owned()));
        }
        if disk::resolve(&self.folder)?.starts_with(disk::folder_of(path)) {
            self.notice(Notice::WitnessBesideKey(self.folder.clone()));
        }
        if disk::stat(path)?.exposed {
            self.notice(Notice::Exposed(path.clone()));
        }
        let custody = self.clone();
        let path = path.clone();
        Ok(KeyFile { custody, path, contents, witness, released: None, file, _lock: lock })
    }

    /// Removes what killed processes left of this key file, so that old copies do not pile up.
    fn clear_leftovers(&self, path: &Path, file: &Held, contents: &Contents) -> Result<()> {
        // Where a new file is published by linking, this name is a second link to the key.
        if disk::sibling(path, "tmp").exists() {
            disk::remove_staged(path)?;
        }
        for leftover in file.leftovers()? {
            match Contents::read(&leftover) {
                Ok(found) if found.is_same_part(contents) => {
                    // It is a spare only while the held file still has its own name.
                    file.check()?;
                    disk::remove(&leftover)?;
                }
                // The process was killed while it wrote this.
                Err(Error::Damaged { .. }) => disk::remove(&leftover)?,
                Err(error @ Error::Io { .. }) => return Err(error),
                _ => self.notice(Notice::Recovered(file.set_aside(&leftover)?)),
            }
        }
        Ok(())
    }
}

impl fmt::Debug for KeyFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyFile").field("path", &self.path).finish_non_exhaustive()
    }
}

impl KeyFile {
    /// What the file says, and what the witness says of it.
    pub fn info(&self) -> KeyInfo {
        KeyInfo { refusal: self.witness.objection(&self.contents), ..self.contents.info() }
    }

    /// Verifies a released signature, and refuses if this file still offers its index. This stands
    /// in for the witness on a machine that keeps nothing between runs.
    ///
    /// Returns whether the index is one of this file's; if not, it says nothing about this file.
    pub fn require_after<E: HashEngine<Error: Display>>(
        &mut self,
        engine: &mut E,
        message: impl Read,
        signature: &[u8],
    ) -> Result<bool> {
        self.check()?;
        let index = self.learn_released(engine, message, signature)?;
        self.check().map(|()| index.is_some())
    }

    /// Verifies a released signature, and tells the witness if this file still offers its index.
    /// The file then neither signs nor splits until it is [advanced](Self::advance).
    ///
    /// Returns the index, unless it belongs to another part of the key.
    pub fn learn_released<E: HashEngine<Error: Display>>(
        &mut self,
        engine: &mut E,
        message: impl Read,
        signature: &[u8],
    ) -> Result<Option<u64>> {
        crate::verify(engine, &self.contents.public, message, signature)?;
        let range = self.contents.info().range;
        let reading = SignatureInfo::readings(signature)
            .find(|info| info.params == self.contents.params && range.contains(&info.index));
        let Some(SignatureInfo { index, .. }) = reading else { return Ok(None) };
        match self.witness.bar(&self.contents, index) {
            Some(Fate::Held(_)) => return Ok(None),
            None if index >= self.contents.state.next() => {
                // Unless the key was split since this copy, all below is spent too. Barring too
                // many indices is the lesser harm, and `advance` then knows how far to go.
                self.released = self.released.max(Some(index));
                self.witness.save_spent(range.start..index + 1)?;
            }
            _ => {}
        }
        Ok(Some(index))
    }

    /// Gives up the indices below `next`, and all that the witness knows to be spent or moved.
    ///
    /// A key of several levels goes on to the start of a top-level leaf, since another copy may have
    /// used the parent leaves above the indices that it skips.
    pub fn advance(&mut self, next: u64) -> Result<()> {
        let unused = self.contents.unused();
        if next < unused.start {
            return Err(Error::Request(format!(
                "the key is at index {}, and nothing goes back to {next}",
                unused.start
            )));
        }
        let free = self.witness.first_free(&self.contents);
        if free.is_empty() {
            let why = if unused.is_empty() { Refusal::UsedUp } else { Refusal::AllBarred };
            return Err(self.refused(why));
        }
        let mut start = next.max(free.start);
        if start > unused.start {
            start = contents::top_leaf_boundary(&self.contents.params, start);
        }
        // A slip of the finger must not destroy a key.
        if start >= free.end && next != free.end {
            let cause = match contents::is_indivisible(&self.contents.params) {
                true => INDIVISIBLE,
                false => "that would skip all that is left",
            };
            return Err(Error::Request(format!(
                "{cause}, so nothing was changed; to retire the key, advance it to exactly {}",
                free.end
            )));
        }
        let mut contents = self.contents.clone();
        contents.state.truncate(free.end);
        contents.state.advance_to(start);
        self.save(contents)
    }

    /// Gives up all that the witness knows to be spent or moved, and `count` indices beyond that, as
    /// [`advance`](Self::advance) does.
    pub fn skip(&mut self, count: u64) -> Result<()> {
        self.advance(self.witness.first_free(&self.contents).start.saturating_add(count))
    }

    /// Encrypts the seed under `new`, or stores it in the clear. Other copies keep the old one.
    pub fn change_passphrase(
        &mut self,
        old: Option<&Passphrase>,
        new: Option<&Passphrase>,
    ) -> Result<()> {
        let mut contents = self.contents.clone();
        contents.protect(&self.contents.secret(old, &self.path)?, new)?;
        self.save(contents)
    }

    /// Fails if the file may not sign.
    pub(crate) fn check(&self) -> Result<()> {
        self.check_names()?;
        let next = self.contents.state.next();
        if let Some(released) = self.released.filter(|&released| released >= next) {
            return Err(self.refused(Refusal::NotPast { next, released }));
        }
        let used_up = (self.contents.state.remaining() == 0).then_some(Refusal::UsedUp);
        let objection = self.witness.objection(&self.contents).or(used_up);
        objection.map_or(Ok(()), |why| Err(self.refused(why)))
    }

    /// Fails unless the path, and no other name, leads to the file that was read.
    fn check_names(&self) -> Result<()> {
        self.file.check()?;
        match disk::stat(&self.path)?.links {
            0 | 1 => Ok(()),
            links => Err(self.refused(Refusal::HardLinks(links))),
        }
    }

    pub(super) fn refused(&self, why: Refusal) -> Error {
        Error::Refused { path: self.path.clone(), why }
    }

    /// Makes `contents` durable: first in the key file, then in the witness. A crash in between leaves
    /// the witness behind, which refuses nothing, and no signature has left by then.
    pub(crate) fn save(&mut self, contents: Contents) -> Result<()> {
        let witness = self.save_before_witness(contents)?;
        self.witness.commit(witness)
    }

    /// The first half of [`save`](Self::save). Returns the witness that is to be committed.
    pub(crate) fn save_before_witness(&mut self, contents: Contents) -> Result<StagedWitness> {
        (self.custody.before_write)();
        self.check_names()?;
        let witness = self.witness.stage(&contents)?;
        let bytes = contents.encode();
        let saved = self.file.stage(&bytes).and_then(|next| self.file.replace(next));
        // The new version is in place even if only its folder failed to sync.
        if self.file.bytes() == Some(&bytes) {
            self.contents = contents;
        }
        saved.map(|()| witness).map_err(|error| error.of_key_file(&self.path))
    }
}
