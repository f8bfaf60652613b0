//! Moving indices from a key file into a store.
//!
//! | Step | If it is the last before a failure |
//! |---|---|
//! | 1. Open the account, upload the cache, write the shared key | no index has moved |
//! | 2. Shrink the key file | the indices are lost |
//! | 3. Note in the record that they are on their way | the next `share` delivers them |
//! | 4. Add them to the account | the next `share` sees that they have arrived |
//! | 5. Note in the record that they have arrived | the next `share` moves further indices |
//!
//! The note of step 3 comes after the shrinking, or it could name indices that the file went on to
//! use. It holds the account's epoch, so the indices never go to another store, nor to one that has
//! been recovered and may have forgotten them.

use std::ops::Range;
use std::path::Path;

use super::{Account, Pool, SharedKey, SharedRange, SharedStore, StoredCache};
use crate::host::disk::{self, Access, Staged};
use crate::record::Label;
use crate::record::file::{self, Line};
use crate::{Error, KeyFile, Notice, Refusal, Result};

impl KeyFile {
    /// Moves the top `count` unused indices into `store`, and returns them. It writes the shared
    /// key to `to`, under the same passphrase, unless that file already is this key's shared key.
    ///
    /// This file shrinks first, so a failure never doubles an index. After a failure of the store,
    /// the same call delivers the indices that have left this file, and moves no others.
    pub fn share(
        &mut self,
        count: u64,
        to: &Path,
        label: Option<Label>,
        store: impl SharedStore + 'static,
    ) -> Result<Range<u64>> {
        let needs_key = self.needs_shared_key(to)?;
        let mut pool = self.custody.pool(&self.contents.public, &self.path, store);
        let mut record = file::Writer::open(&self.custody, &pool.public)?;
        let write_key = |file: &Self| match needs_key {
            true => Staged::new(to, Access::Owner)?
                .fill(&SharedKey::encode(&file.contents))?
                .create_new(),
            false => Ok(()),
        };

        let account = pool.store.account(&pool.public)?;
        if let Some(cut_short) = self.undelivered(account.as_ref())? {
            cut_short.deliver(&mut pool, &mut record, label.clone())?;
            self.custody.notice(Notice::ShareResumed(cut_short.indices.clone()));
            if cut_short.indices.end - cut_short.indices.start == count {
                return write_key(self).map(|()| cut_short.indices);
            }
        }

        self.check()?;
        let indices = self.split_point(count)?..self.contents.state.end();
        pool.store.enrol(&pool.public, getrandom::u64().map_err(Error::random)?)?;
        let account = pool.account()?;
        account.admit(&indices).map_err(|why| pool.refused(why))?;
        // Without a cache the first signer would have to build the top tree.
        if let Some(bytes) = self.read_cache()
            && pool.store.cache(&pool.public)?.is_none()
        {
            pool.store.save_cache(&pool.public, &StoredCache::new(None, bytes))?;
        }
        write_key(self)?;

        let transfer = Transfer { indices: indices.clone(), epoch: account.epoch };
        self.give_up(&transfer, &mut record)?;
        transfer.deliver(&mut pool, &mut record, label).map_err(|source| match source {
            Error::Refused { .. } => source,
            _ => Error::ShareCut { indices: indices.clone(), source: Box::new(source) },
        })?;
        Ok(indices)
    }

    /// Shrinks this file, and notes where the indices are going.
    fn give_up(&mut self, transfer: &Transfer, record: &mut file::Writer) -> Result<()> {
        let indices = transfer.indices.clone();
        let mut kept = self.contents.clone();
        kept.state.truncate(indices.start);
        let done = self.save_before_witness(kept).and_then(|witness| {
            record.append(&Line::Sharing { indices: indices.clone(), epoch: transfer.epoch })?;
            self.witness.commit(witness)
        });
        done.map_err(|source| match self.contents.state.end() == indices.start {
            true => Error::ShareCut { indices, source: Box::new(source) },
            false => source,
        })
    }

    /// Whether `to` must be written. Fails if it is taken by anything but this key's shared key.
    fn needs_shared_key(&self, to: &Path) -> Result<bool> {
        let is_ours = |key: SharedKey| key.contents.public == self.contents.public;
        if to.is_file() && SharedKey::read(to).is_ok_and(is_ours) {
            return Ok(false);
        }
        disk::check_new(to).map(|()| true)
    }

    /// Indices that have left this file for this account, and are not known to have arrived.
    fn undelivered(&self, account: Option<&Account>) -> Result<Option<Transfer>> {
        let Some(account) = account else { return Ok(None) };
        let given_up = self.contents.state.end()..self.contents.origin.end;
        let mut open: Vec<Transfer> = Vec::new();
        file::read(&self.custody, &self.contents.public, |line| match line {
            Line::Sharing { indices, epoch } => open.push(Transfer { indices, epoch }),
            Line::Part { indices, .. } => open.retain(|it| it.indices.start != indices.start),
            Line::Signature(_) => {}
        })?;
        open.retain(|it| it.epoch == account.epoch && given_up.contains(&it.indices.start));
        Ok(open.pop())
    }
}

/// Indices that are in no key file any more, and the epoch of the only account that may have them.
struct Transfer {
    indices: Range<u64>,
    epoch: u64,
}

impl Transfer {
    /// Adds the indices to the account, unless they are there.
    fn deliver(
        &self,
        pool: &mut Pool,
        record: &mut file::Writer,
        label: Option<Label>,
    ) -> Result<()> {
        pool.update(|account| {
            if account.epoch != self.epoch {
                return Err(Refusal::RecoveredMeanwhile(self.indices.clone()));
            }
            match account.admit(&self.indices) {
                Err(Refusal::AlreadyShared(held)) if held == self.indices => return Ok(()),
                admitted => admitted?,
            }
            let range = SharedRange::new(self.indices.clone());
            account.ranges.push(SharedRange { label: label.clone(), ..range });
            Ok(())
        })?;
        record.append(&Line::Part {
            indices: self.indices.clone(),
            place: pool.store_name(),
            label,
        })
    }
}
