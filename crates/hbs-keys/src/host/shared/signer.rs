//! Signing with a shared key.

use std::fmt::{self, Display};
use std::io::Read;
use std::ops::Range;

use hbs_core::sign::Cache;
use hbs_core::{HashEngine, Params, PublicKey, SigningKey, SoftEngine, State, StateStore};

use super::{Account, Pool, SharedKey, StoredCache};
use crate::host::contents;
use crate::host::stream::{self, HostKey};
use crate::record::Description;
use crate::{Error, Notice, Passphrase, Refusal, Result, Signed};

/// A shared key that signs on engine `E`. It holds no lock in the store while it hashes.
///
/// Each signature is checked in software, and is on record, before it is returned.
pub struct SharedSigner<E> {
    key: HostKey<E, LeaseStore>,
    /// The account when this signer last saw it.
    account: Account,
    /// The bottom tree that the store's cache is ready for.
    stored_tree: Option<u64>,
    /// The bottom tree that has signed last.
    used_tree: Option<u64>,
}

impl<E> fmt::Debug for SharedSigner<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedSigner").finish_non_exhaustive()
    }
}

/// The state of the current lease. The shared store already counts all its indices as spent, so
/// only what the parent leaves sign has to be made durable.
struct LeaseStore {
    pool: Pool,
    params: Params,
    state: State,
    /// The child commitments that the shared store has confirmed for the last signature.
    confirmed: Vec<(Range<u64>, Vec<u8>)>,
}

impl StateStore for LeaseStore {
    type Error = Error;

    fn load(&mut self) -> Result<Option<State>> {
        Ok(Some(self.state.clone()))
    }

    fn store(&mut self, state: &State) -> Result<()> {
        let children = state.child_commitments(&self.params);
        let children: Vec<_> =
            children.map(|(indices, digest)| (indices, digest.to_vec())).collect();
        let pool = &mut self.pool;
        for (indices, digest) in children.iter().filter(|child| !self.confirmed.contains(child)) {
            if !pool.store.commit_child(&pool.public, indices.clone(), digest)? {
                // Either build of the tree may be the faulty one, so nobody signs under it again.
                pool.update(|account| account.skip(indices))?;
                return Err(pool.refused(Refusal::OtherChild(indices.clone())));
            }
        }
        self.confirmed = children;
        self.state = state.clone();
        Ok(())
    }
}

impl Pool {
    /// Readies `key` for signing, unless the store has no index left or has gone back in time. It
    /// rebuilds a missing or damaged cache, and spends nothing.
    pub fn signer<E: HashEngine<Error: Display>>(
        mut self,
        key: &SharedKey,
        engine: E,
        passphrase: Option<&Passphrase>,
    ) -> Result<SharedSigner<E>> {
        let params = key.contents.params;
        if key.contents.public != self.public {
            return Err(Error::Request("the shared key and the pool are of different keys".into()));
        }
        let account = self.check()?;
        if !account.is_sound(params.capacity()) {
            return Err(self.fault("holds ranges that hbs did not write"));
        }
        let secret = key.contents.secret(passphrase, &key.path)?;
        let traversal = contents::traversal(&params, key.contents.cache_levels)?;
        let mut stored = self.store.cache(&self.public)?.unwrap_or(StoredCache::new(None, vec![]));
        stored.bytes.resize(traversal.cache_len(&params), 0);

        let public = self.public.clone();
        let store = LeaseStore { pool: self, params, state: State::new(0..0), confirmed: vec![] };
        let key =
            SigningKey::open(secret, public, engine, store, Cache::new(traversal, stored.bytes))
                .and_then(|key| key.with_checker(SoftEngine::new()))
                .map_err(Error::signing(&key.path))?;
        let mut signer = SharedSigner { key, account, stored_tree: stored.tree, used_tree: None };
        if !signer.key.cache_is_sealed() {
            signer.rebuild_cache()?;
        }
        Ok(signer)
    }
}

impl<E: HashEngine<Error: Display>> SharedSigner<E> {
    /// The key that verifies its signatures.
    pub fn public_key(&self) -> &PublicKey {
        self.key.public_key()
    }

    /// The parameter set.
    pub fn params(&self) -> &Params {
        self.key.params()
    }

    /// The unused indices of this signer's lease, and those that the store had when last seen.
    pub fn remaining(&self) -> u64 {
        self.account.remaining().saturating_add(self.key.remaining())
    }

    /// The engine that signs.
    pub fn engine_mut(&mut self) -> &mut E {
        self.key.engine_mut()
    }

    /// Leases up to `count` indices in one transaction, unless some of the last lease are left. It
    /// gets fewer where a range ends.
    pub fn reserve(&mut self, count: u64) -> Result<()> {
        if count == 0 || !self.reserved().is_empty() {
            return Ok(());
        }
        let (lease, account) = self.pool().lease(count)?;
        self.account = account;
        self.switch_to(lease.indices)
    }

    /// The indices that this signer has leased, and that have not signed. They are burnt when the
    /// signer is dropped.
    pub fn reserved(&self) -> Range<u64> {
        self.key.next_index()..self.key.store().state.end()
    }

    /// Signs `message`, and puts the signature on record.
    ///
    /// The message's hash starts with the index, so the lease comes before the message is read.
    pub fn sign(&mut self, message: impl Read, about: &Description) -> Result<Signed> {
        self.reserve(1)?;
        self.sign_leased(message, about).or_else(|error| {
            self.abandon_lease(&error)?;
            Err(error)
        })
    }

    /// Saves the cache if it has moved to another tree, and warns if the store runs low. Dropping
    /// the signer instead is safe, and may leave the next one more work.
    pub fn close(mut self) {
        if self.used_tree.is_some() && self.used_tree != self.stored_tree {
            self.save_cache(self.used_tree);
        }
        let newest = self.account.ranges.last().map_or(0..0, |range| range.indices.clone());
        let remaining = self.account.remaining();
        if contents::is_low(remaining, &newest) {
            self.pool().custody.notice(Notice::PoolRunningLow(remaining));
        }
    }

    fn sign_leased(&mut self, message: impl Read, about: &Description) -> Result<Signed> {
        let path = self.pool().path.clone();
        let signed = stream::sign(&mut self.key, message, &path)?;
        let pool = self.pool();
        let withheld = |source| Error::Withheld { index: signed.index, source: Box::new(source) };
        if !pool.store.record(&pool.public, &about.entry(&signed)).map_err(withheld)? {
            return Err(pool.accuse(format!("it has leased index {} twice", signed.index)));
        }
        let bottom = self.params().tree(self.params().levels() - 1);
        self.used_tree = Some(signed.index >> bottom.height());
        Ok(signed)
    }

    /// After a failure neither the lease nor the cache's newest tree can be trusted.
    fn abandon_lease(&mut self, failure: &Error) -> Result<()> {
        if matches!(failure, Error::Signer(_)) {
            // A failed self-check discards the cache, and the stored one must not bring it back.
            self.save_cache(None);
        }
        self.used_tree = None;
        let burnt = self.reserved();
        if !burnt.is_empty() {
            self.pool().custody.notice(Notice::LeaseBurnt(burnt));
        }
        self.switch_to(0..0)
    }

    /// Builds the trees for the next index before anything is leased, since that can take minutes.
    fn rebuild_cache(&mut self) -> Result<()> {
        let pool = self.pool();
        let path = pool.path.clone();
        pool.custody.notice(Notice::SharedCacheMissing(pool.store_name()));
        // These indices are not leased. `prepare` signs nothing, and they are dropped after it.
        self.switch_to(self.account.current().map_or(0..0, |range| range.unused()))?;
        self.key.prepare().map_err(Error::signing(&path))?;
        self.switch_to(0..0)?;
        self.save_cache(None);
        Ok(())
    }

    /// Makes `indices` the only ones that the key can use.
    fn switch_to(&mut self, indices: Range<u64>) -> Result<()> {
        self.key.store_mut().state = State::new(indices);
        let reloaded = self.key.reload();
        reloaded.map_err(Error::signing(&self.pool().path))
    }

    fn save_cache(&mut self, tree: Option<u64>) {
        self.stored_tree = tree;
        let cache = StoredCache::new(tree, self.key.seal_cache().to_vec());
        let pool = self.pool();
        if let Err(error) = pool.store.save_cache(&pool.public, &cache) {
            pool.custody.notice(Notice::CacheNotSaved(error));
        }
    }

    fn pool(&mut self) -> &mut Pool {
        &mut self.key.store_mut().pool
    }
}
