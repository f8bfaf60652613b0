//! A key file that this process has to itself.

use std::fmt::{self, Display};
use std::io::Read;
use std::path::{Path, PathBuf};

use hbs_core::{HashEngine, SignatureInfo, State};

use super::{Custody, Notice, cache_path};
use crate::host::contents::{self, Contents};
use crate::host::disk::{self, Access, Lock, Staged};
use crate::host::witness::Witness;
use crate::{Error, KeyInfo, Passphrase, Refusal, Result};

/// A locked key file with its witness. Other signers of this key wait until it is dropped.
///
/// ```no_run
/// let mut file = hbs_keys::Custody::from_env()?.open("release.key".as_ref())?;
/// let reserve = file.split(512, "reserve.key".as_ref())?;
/// assert_eq!(file.info().range.end, reserve.range.start);
/// # Ok::<(), hbs_keys::Error>(())
/// ```
pub struct KeyFile {
    pub(super) custody: Custody,
    /// With symbolic links followed: renaming over a link would leave its target behind.
    pub(super) path: PathBuf,
    pub(super) contents: Contents,
    witness: Witness,
    _locks: [Lock; 2],
}

impl Custody {
    /// Waits until no other process has this key file or a copy of it, and reads it.
    pub fn open(&self, path: &Path) -> Result<KeyFile> {
        // No lock file is left beside something that is not a key.
        Contents::read(path)?;
        let path = disk::resolve(path)?;
        let waiting = || self.notice(Notice::Waiting(path.clone()));
        // The first lock also holds between users who have different witnesses.
        let file_lock = Lock::acquire(&path, waiting)?;
        if disk::stat(&path)?.links > 1 {
            // Where a new file is published by linking, a kill can leave its temporary name.
            disk::remove_staged(&path)?;
        }
        let contents = Contents::read(&path)?;
        let (witness, witness_lock) = Witness::lock(&self.folder, &contents.public, waiting)?;

        if !witness.exists() {
            self.notice(Notice::NoWitness(witness.path().to_owned()));
        }
        if disk::resolve(&self.folder)?.starts_with(disk::folder_of(&path)) {
            self.notice(Notice::WitnessBesideKey(self.folder.clone()));
        }
        if disk::stat(&path)?.exposed {
            self.notice(Notice::Exposed(path.clone()));
        }
        let _locks = [witness_lock, file_lock];
        Ok(KeyFile { custody: self.clone(), path, contents, witness, _locks })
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
        crate::verify(engine, &self.contents.public, message, signature)?;
        let mut readings = SignatureInfo::readings(signature);
        let index =
            readings.find(|info| info.params == self.contents.params).map(|info| info.index);
        let (range, next) = (self.contents.info().range, self.contents.state.next());
        let Some(released) = index.filter(|index| range.contains(index)) else { return Ok(false) };
        if released >= next {
            // Unless the key was split since this copy, all below is spent too. Barring too many
            // indices is the lesser harm, and `advance` then knows how far to go.
            self.witness.learn_spent(range.start..released + 1);
            self.witness.save()?;
            return Err(self.refused(Refusal::NotPast { next, released }));
        }
        Ok(true)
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
            start = contents::border(&self.contents.params, start);
        }
        // A slip of the finger must not destroy a key.
        if start >= free.end && next != free.end {
            return Err(Error::Request(format!(
                "that would skip all that is left, so nothing was changed; to retire the key, \
                 advance it to exactly {}",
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

    /// Moves the top `count` unused indices to a new key file at `to`, under the same passphrase.
    ///
    /// This file shrinks first, so a crash halfway may lose those indices and never doubles them.
    pub fn split(&mut self, count: u64, to: &Path) -> Result<KeyInfo> {
        self.check()?;
        if self.contents.generation + 1 == u32::MAX {
            return Err(Error::Request("this part has been split too often to split again".into()));
        }
        let (start, end) = (self.split_point(count)?, self.contents.state.end());
        let _lock = self.custody.claim(to)?;
        let staged = Staged::locked(to, Access::Owner)?;

        let (mut kept, mut moved) = (self.contents.clone(), self.contents.clone());
        kept.state.truncate(start);
        (moved.state, moved.origin) = (State::new(start..end), start..end);
        moved.generation += 1;
        let bytes = moved.encode();
        // A full or failing disk shows itself here, while that still costs nothing.
        Staged::new(to, Access::Owner)?.fill(&vec![0; bytes.len()])?;
        let witness = self.witness.stage()?;
        // The witness comes last, so that trouble with it cannot cost the indices.
        let done = self
            .save_file(kept)
            .and_then(|()| staged.fill(&bytes)?.create_new())
            .and_then(|()| self.witness.commit(witness));
        done.map_err(|source| match Contents::read(&self.path) {
            Ok(now) if now.state.end() == end => source,
            _ => Error::SplitCut { indices: start..end, source: Box::new(source) },
        })?;

        // Without a cache the new file would first have to build its top tree.
        let length =
            contents::traversal(&moved.params, moved.cache_levels)?.cache_len(&moved.params);
        if let Ok(cache) = disk::read_public(&cache_path(&self.path), length) {
            self.custody.save_cache(to, &cache);
        }
        Ok(moved.info())
    }

    fn split_point(&self, count: u64) -> Result<u64> {
        let (params, unused) = (&self.contents.params, self.contents.unused());
        let remaining = self.contents.state.remaining();
        if count == 0 || count > remaining {
            return Err(Error::Request(format!(
                "the count must be from 1 to {remaining}, the number of unused indices"
            )));
        }
        let start = unused.end - count;
        let above = contents::border(params, start);
        if above == start {
            return Ok(start);
        }
        let below = params.top_leaf_span().map(|span| start - start % span);
        let nearest: Vec<_> = [Some(above), below]
            .into_iter()
            .flatten()
            .filter(|at| unused.contains(at))
            .map(|at| (unused.end - at).to_string())
            .collect();
        let remedy = match nearest.is_empty() {
            true => "no unused one is left".to_owned(),
            false => format!("move {} indices", nearest.join(" or ")),
        };
        Err(Error::Request(format!(
            "a key of several levels splits only between top-level leaves; {remedy}"
        )))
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
    pub(super) fn check(&self) -> Result<()> {
        self.check_links()?;
        let used_up = (self.contents.state.remaining() == 0).then_some(Refusal::UsedUp);
        let objection = self.witness.objection(&self.contents).or(used_up);
        objection.map_or(Ok(()), |why| Err(self.refused(why)))
    }

    fn check_links(&self) -> Result<()> {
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
    pub(super) fn save(&mut self, contents: Contents) -> Result<()> {
        let witness = self.witness.stage()?;
        self.save_file(contents)?;
        self.witness.commit(witness)
    }

    fn save_file(&mut self, contents: Contents) -> Result<()> {
        self.check_links()?;
        Staged::locked(&self.path, Access::Owner)?.fill(&contents.encode())?.replace()?;
        self.contents = contents;
        self.witness.learn(&self.contents);
        Ok(())
    }
}
