//! One key's indices in a store: leasing them, and noticing that the store has gone back in time.

use std::fmt::{self, Display};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hbs_core::{HashEngine, PublicKey, SignatureInfo};

use super::account::Lease;
use super::{Account, Doubt, SharedRange, SharedStore};
use crate::host::witness::{LockedWitness, Witness};
use crate::record::{Gap, Record};
use crate::{Custody, Error, Notice, Refusal, Result};

/// A key file's signer on this machine holds the witness while it hashes. A lease is valid without
/// the witness, so it waits only this long, unless the custody has its own limit.
const WITNESS_WAIT: Duration = Duration::from_secs(2);

/// One key's indices and record in a [`SharedStore`]. It holds no seed, and no lock between calls.
pub struct Pool {
    pub(super) custody: Custody,
    pub(super) store: Box<dyn SharedStore>,
    pub(super) public: PublicKey,
    /// What messages call the key.
    pub(super) path: PathBuf,
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("store", &self.store.name()).finish_non_exhaustive()
    }
}

impl Custody {
    /// The indices of `key` in `store`. Messages call the key `name`. Nothing is read yet.
    pub fn pool(&self, key: &PublicKey, name: &Path, store: impl SharedStore + 'static) -> Pool {
        let store = Box::new(store);
        Pool { custody: self.clone(), store, public: key.clone(), path: name.to_owned() }
    }
}

impl Pool {
    /// The account as it stands. Its doubt includes what this machine's witness knows.
    pub fn account(&mut self) -> Result<Account> {
        let witness = self.witness()?;
        let mut account = self.stored_account()?;
        confront(&mut account, witness.as_ref());
        Ok(account)
    }

    /// Every signature on record, and the gaps. Indices that are being used right now show as gaps.
    pub fn record(&mut self) -> Result<Record> {
        let mut spent = Vec::new();
        for range in self.stored_account()?.ranges {
            spent.push(Gap { indices: range.indices.start..range.next, retired: false });
            spent.push(Gap { indices: range.next..range.unused().start, retired: true });
        }
        Ok(Record::new(self.store.entries(&self.public, 0..u64::MAX)?, spent))
    }

    /// Verifies a released signature, and refuses if the store has forgotten it. The store then
    /// refuses every signer until it is recovered.
    ///
    /// Returns whether the index is in a range that the store still trusts; if not, the signature
    /// says nothing about the store.
    pub fn require_after<E: HashEngine<Error: Display>>(
        &mut self,
        engine: &mut E,
        message: impl Read,
        signature: &[u8],
    ) -> Result<bool> {
        crate::verify(engine, &self.public, message, signature)?;
        let account = self.stored_account()?;
        if account.read_only {
            return Err(self.fault("is read-only; name the primary server"));
        }
        let is_trusted = |index: &u64| {
            account.ranges.iter().any(|range| !range.retired && range.indices.contains(index))
        };
        let mut readings = SignatureInfo::readings(signature);
        let reading = readings.find(|reading| reading.params.scheme() == self.public.scheme());
        let Some(index) = reading.map(|it| it.index).filter(is_trusted) else { return Ok(false) };

        let is_offered = account.ranges.iter().any(|range| range.unused().contains(&index));
        let entries = self.store.entries(&self.public, index..index + 1)?;
        if is_offered || !entries.iter().any(|entry| entry.is_of(signature)) {
            return Err(self.accuse(format!("it has forgotten the released signature {index}")));
        }
        Ok(true)
    }

    /// Recovers a store that has gone back in time, or may have: gives up every unused index in
    /// it. Returns how many those were. Signing resumes with the next `share`.
    pub fn retire(&mut self) -> Result<u64> {
        let epoch = getrandom::u64().map_err(Error::random)?;
        self.stored_account()?;
        self.update(|account| {
            let retired = account.remaining();
            account.ranges.iter_mut().for_each(|range| range.retired = true);
            account.epoch = epoch;
            account.doubt = None;
            Ok(retired)
        })
    }

    /// Takes the caller's word that a failover has lost no commit, and keeps the indices. If that
    /// word is wrong, one-time keys sign twice. Any other doubt is still a refusal.
    ///
    /// Returns whether there was a failover to vouch for.
    pub fn vouch(&mut self) -> Result<bool> {
        let witness = self.witness()?;
        self.stored_account()?;
        self.update(|account| {
            confront(account, witness.as_ref());
            let failover = account.doubt.take_if(|doubt| matches!(doubt, Doubt::Failover(_)));
            account.check_doubt().map(|()| failover.is_some())
        })
    }

    /// The ranges that the store has held; none if it does not know the key.
    pub(crate) fn ranges(&mut self) -> Result<Vec<SharedRange>> {
        Ok(self.store.account(&self.public)?.map_or(Vec::new(), |account| account.ranges))
    }

    pub(crate) fn store_name(&self) -> String {
        self.store.name()
    }

    /// Returns the account, if it can give an index.
    pub(super) fn check(&mut self) -> Result<Account> {
        let account = self.account()?;
        match account.refusal() {
            Some(Refusal::Doubted(Doubt::Behind(evidence))) => Err(self.accuse(evidence)),
            Some(why) => Err(self.refused(why)),
            None => Ok(account),
        }
    }

    /// Takes up to `count` indices, durably. Returns them with the account that is left.
    pub(super) fn lease(&mut self, count: u64) -> Result<(Lease, Account)> {
        let witness = self.witness()?;
        (self.custody.before_write)();
        let (lease, account) = self.update(|account| {
            confront(account, witness.as_ref());
            Ok((account.lease(count)?, account.clone()))
        })?;
        if witness.is_some()
            && let Err(error) = self.tell_witness(&lease)
        {
            self.custody.notice(Notice::WithoutWitness(error));
        }
        Ok((lease, account))
    }

    /// Changes the account in one transaction. What `change` did is stored even if it refuses.
    pub(super) fn update<T>(
        &mut self,
        mut change: impl FnMut(&mut Account) -> std::result::Result<T, Refusal>,
    ) -> Result<T> {
        let mut outcome = None;
        self.store.update(&self.public, &mut |account| {
            outcome = Some(change(account));
            Ok(())
        })?;
        let outcome = outcome.ok_or_else(|| self.fault("did not run an update"))?;
        outcome.map_err(|why| self.refused(why))
    }

    /// Tells the store that it has gone back in time, so that it refuses other signers too.
    /// Returns the refusal for this one, which stands even if the store cannot be told.
    pub(super) fn accuse(&mut self, evidence: String) -> Error {
        let doubt = Doubt::Behind(evidence);
        let told = self.update(|account| {
            account.doubt = Some(doubt.clone());
            Ok(())
        });
        if let Err(error) = told {
            self.custody.notice(Notice::OthersNotWarned(error));
        }
        self.refused(Refusal::Doubted(doubt))
    }

    pub(super) fn refused(&self, why: Refusal) -> Error {
        Error::Refused { path: self.path.clone(), why }
    }

    pub(super) fn fault(&self, what: &str) -> Error {
        Error::Store(format!("{} {what}", self.store.name()))
    }

    fn stored_account(&mut self) -> Result<Account> {
        self.store.account(&self.public)?.ok_or_else(|| {
            self.fault(
                "does not know this key; name the database that it was shared into, or run `hbs \
                 key share`",
            )
        })
    }

    /// This machine's witness, unless its folder is out of reach, as it may be on a runner.
    ///
    /// Read it before the account: other signers on this machine tell it of later leases, which
    /// would make an account that was read earlier look as if it had gone back.
    fn witness(&self) -> Result<Option<Witness>> {
        match Witness::read(&self.custody.folder, &self.public) {
            Err(error @ Error::Witness(_)) => {
                self.custody.notice(Notice::WithoutWitness(error));
                Ok(None)
            }
            read => read.map(Some),
        }
    }

    fn tell_witness(&self, lease: &Lease) -> Result<()> {
        let limit = self.custody.lock_timeout.unwrap_or(WITNESS_WAIT);
        let custody = self.custody.clone().lock_timeout(limit);
        let wait = &mut custody.wait_for(&self.path);
        let mut witness = LockedWitness::acquire(&self.custody.folder, &self.public, wait)?;
        witness.save_spent(lease.range_start..lease.indices.end)
    }
}

/// Raises a doubt if the account offers an index that the witness has seen spent.
fn confront(account: &mut Account, witness: Option<&Witness>) {
    let witness = witness.filter(|_| !account.read_only);
    let forgotten = account.ranges.iter().find_map(|range| witness?.spent(range.unused()).next());
    if let Some(spent) = forgotten {
        let evidence = format!("a witness has seen index {} spent, and it has not", spent.end - 1);
        account.doubt = Some(Doubt::Behind(evidence));
    }
}
