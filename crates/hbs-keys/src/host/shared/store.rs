//! What a database must do to keep a shared key's indices.

use std::ops::Range;

use hbs_core::PublicKey;

use super::Account;
use crate::Result;
use crate::record::Entry;

/// Storage that all signers of a key can reach. It only stores, and it is never given a seed.
///
/// A method that writes returns `Ok` only when the write is durable. After an error the write may
/// or may not have happened. Every method ends within a bounded time, and reports a failure of its
/// own as [`Error::Store`](crate::Error::Store).
pub trait SharedStore: Send {
    /// Names the store in a message, as in "the database keys at db.example.com". It holds no
    /// credentials.
    fn name(&self) -> String;

    /// Opens an empty account with this epoch, unless the key has one.
    fn enrol(&mut self, key: &PublicKey, epoch: u64) -> Result<()>;

    /// The key's account, if it has one.
    fn account(&mut self, key: &PublicKey) -> Result<Option<Account>>;

    /// Reads the account, calls `change` once, and stores the result. No other update of the
    /// account comes in between. If `change` fails, nothing is stored.
    ///
    /// The store looks anew for signs that it has gone back in time, and sets [`Account::doubt`].
    /// If `change` clears the doubt, the store takes its present content as complete.
    fn update(
        &mut self,
        key: &PublicKey,
        change: &mut dyn FnMut(&mut Account) -> Result<()>,
    ) -> Result<()>;

    /// Stores what a parent leaf signs for the tree that serves `indices`, unless a digest is
    /// stored for that tree. Returns whether the stored digest equals this one.
    fn commit_child(&mut self, key: &PublicKey, indices: Range<u64>, digest: &[u8])
    -> Result<bool>;

    /// Adds an entry to the record, unless its index has one. Returns whether it was added.
    fn record(&mut self, key: &PublicKey, entry: &Entry) -> Result<bool>;

    /// The entries for these indices.
    fn entries(&mut self, key: &PublicKey, indices: Range<u64>) -> Result<Vec<Entry>>;

    /// The cache that was saved last.
    fn cache(&mut self, key: &PublicKey) -> Result<Option<StoredCache>>;

    /// Replaces the cache.
    fn save_cache(&mut self, key: &PublicKey, cache: &StoredCache) -> Result<()>;
}

/// A key's public tree nodes. They are authenticated under the seed, so a store need not be trusted
/// with them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredCache {
    /// The number of the bottom tree that it has signed with, if that is known.
    pub tree: Option<u64>,
    /// The content of a [`hbs_core::sign::Cache`].
    pub bytes: Vec<u8>,
}

impl StoredCache {
    /// A cache with these fields.
    pub fn new(tree: Option<u64>, bytes: Vec<u8>) -> Self {
        Self { tree, bytes }
    }
}
