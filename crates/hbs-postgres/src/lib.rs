//! Keeps the indices of a shared signing key in PostgreSQL, so that many machines can sign at once.
//!
//! [`Database`] is a [`SharedStore`]. It only stores: the rules of leasing and recovery are in
//! [`hbs_keys::shared`]. It never sees a seed.
//!
//! ```no_run
//! use hbs_core::SoftEngine;
//! use hbs_keys::Custody;
//! use hbs_keys::record::Description;
//! use hbs_keys::shared::SharedKey;
//!
//! let database = hbs_postgres::Database::new("postgresql://ci@db.example.com/keys")?;
//! let key = SharedKey::read("ci.key".as_ref())?;
//! let pool = Custody::from_env()?.pool(&key.info().public, "ci.key".as_ref(), database);
//! let mut signer = pool.signer(&key, SoftEngine::new(), None)?;
//! let signed = signer.sign(&b"firmware"[..], &Description::named("firmware.bin"))?;
//! println!("index {} made {} bytes", signed.index, signed.signature.len());
//! signer.close();
//! # Ok::<(), hbs_keys::Error>(())
//! ```

mod account;
mod connection;
mod options;
mod schema;
mod server;
mod tls;
mod transaction;

use std::fmt;
use std::ops::Range;
use std::time::{Duration, UNIX_EPOCH};

use hbs_core::PublicKey;
use hbs_keys::Result;
use hbs_keys::public::fingerprint;
use hbs_keys::record::Entry;
use hbs_keys::shared::{Account, SharedStore, StoredCache};
use postgres::Row;

use crate::connection::Connection;
use crate::server::Server;
use crate::transaction::{Access, Transaction};

/// The entries that one transaction reads, so that a long record keeps within the time limit.
const PAGE_LEN: u64 = 10_000;

/// A PostgreSQL database, of version 13 or later.
///
/// Every transaction ends within `connect_timeout`, which is 10 seconds by default. If the server
/// is silent for longer, a thread stays behind until the connection breaks.
pub struct Database {
    server: Server,
    idle: Option<Connection>,
    /// Whether the tables have been seen, in this release's version.
    has_schema: bool,
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Database").field(&self.server.name()).finish()
    }
}

impl Database {
    /// Takes a `postgresql://` URL or `keyword=value` pairs, as libpq does. `PGPASSWORD` and its
    /// relatives give what the string leaves out. It connects on first use.
    pub fn new(connection_string: &str) -> Result<Self> {
        Ok(Self { server: Server::new(connection_string)?, idle: None, has_schema: false })
    }

    fn transact<T>(
        &mut self,
        access: Access,
        work: impl FnOnce(&Transaction) -> Result<T>,
    ) -> Result<T> {
        let transaction = Transaction::begin(&self.server, self.idle.take(), access)?;
        let result = work(&transaction)?;
        self.idle = Some(transaction.commit()?);
        Ok(result)
    }
}

impl SharedStore for Database {
    fn name(&self) -> String {
        self.server.name()
    }

    fn enrol(&mut self, key: &PublicKey, epoch: u64) -> Result<()> {
        self.transact(Access::Write, |transaction| {
            schema::create(transaction)?;
            account::enrol(transaction, &fingerprint(key), epoch)
        })
    }

    fn account(&mut self, key: &PublicKey) -> Result<Option<Account>> {
        let has_schema = self.has_schema;
        let account = self.transact(Access::Read, |transaction| {
            match has_schema || schema::exists(transaction)? {
                true => account::read(transaction, &fingerprint(key)),
                false => Ok(None),
            }
        })?;
        self.has_schema |= account.is_some();
        Ok(account)
    }

    fn update(
        &mut self,
        key: &PublicKey,
        change: &mut dyn FnMut(&mut Account) -> Result<()>,
    ) -> Result<()> {
        let key = fingerprint(key);
        self.transact(Access::Write, |transaction| {
            let old = account::lock(transaction, &key)?;
            let old = old.ok_or_else(|| transaction.server.error("no longer knows this key"))?;
            let mut new = old.clone();
            change(&mut new)?;
            account::write(transaction, &key, &old, &new)
        })
    }

    fn commit_child(
        &mut self,
        key: &PublicKey,
        indices: Range<u64>,
        digest: &[u8],
    ) -> Result<bool> {
        let key = fingerprint(key);
        let values = || [key[..].into(), indices.start.into(), indices.end.into(), digest.into()];
        self.transact(Access::Write, |transaction| {
            transaction.query(
                "INSERT INTO hbs.child_commitments (fingerprint, first_index, end_index, digest)
                 VALUES ($1, $2::numeric, $3::numeric, $4) ON CONFLICT DO NOTHING",
                values(),
            )?;
            // The insert has waited for any rival, and this statement sees the winner's row.
            let equal = transaction.query(
                "SELECT FROM hbs.child_commitments
                 WHERE fingerprint = $1 AND first_index = $2::numeric AND end_index = $3::numeric
                       AND digest = $4",
                values(),
            )?;
            Ok(!equal.is_empty())
        })
    }

    fn record(&mut self, key: &PublicKey, entry: &Entry) -> Result<bool> {
        let values = [
            fingerprint(key)[..].into(),
            entry.index.into(),
            entry.digest[..].into(),
            entry.signature_digest[..].into(),
            entry.name[..].into(),
            entry.signer[..].into(),
        ];
        let insert = "INSERT INTO hbs.signatures
                          (fingerprint, index, digest, signature_digest, name, signer)
                      VALUES ($1, $2::numeric, $3, $4, $5, $6)
                      ON CONFLICT DO NOTHING RETURNING true";
        self.transact(Access::Write, |transaction| {
            Ok(!transaction.query(insert, values)?.is_empty())
        })
    }

    fn entries(&mut self, key: &PublicKey, mut indices: Range<u64>) -> Result<Vec<Entry>> {
        let select = "SELECT index::text, digest, signature_digest, name, signer,
                             floor(extract(epoch FROM time))::text AS time
                      FROM hbs.signatures
                      WHERE fingerprint = $1 AND index >= $2::numeric AND index < $3::numeric
                      ORDER BY signatures.index LIMIT $4::bigint";
        let key = fingerprint(key);
        let mut entries = Vec::new();
        while !indices.is_empty() {
            let values =
                [key[..].into(), indices.start.into(), indices.end.into(), PAGE_LEN.into()];
            let page: Vec<_> = self.transact(Access::Read, |transaction| {
                let rows = transaction.query(select, values)?;
                rows.iter().map(|row| read_entry(transaction, row)).collect()
            })?;
            indices.start =
                page.get(PAGE_LEN as usize - 1).map_or(indices.end, |last| last.index + 1);
            entries.extend(page);
        }
        Ok(entries)
    }

    fn cache(&mut self, key: &PublicKey) -> Result<Option<StoredCache>> {
        let select = "SELECT tree::text, cache FROM hbs.caches WHERE fingerprint = $1";
        self.transact(Access::Read, |transaction| {
            let Some(row) = transaction.query(select, [fingerprint(key)[..].into()])?.pop() else {
                return Ok(None);
            };
            let tree: Option<String> = transaction.get(&row, "tree")?;
            let tree = tree.and_then(|tree| tree.parse().ok());
            Ok(Some(StoredCache::new(tree, transaction.get(&row, "cache")?)))
        })
    }

    fn save_cache(&mut self, key: &PublicKey, cache: &StoredCache) -> Result<()> {
        let upsert =
            "INSERT INTO hbs.caches (fingerprint, tree, cache) VALUES ($1, $2::numeric, $3)
                      ON CONFLICT (fingerprint)
                      DO UPDATE SET tree = excluded.tree, cache = excluded.cache";
        let tree = cache.tree.map(|tree| tree.to_string());
        let values = [fingerprint(key)[..].into(), tree.as_deref().into(), cache.bytes[..].into()];
        self.transact(Access::Write, |transaction| transaction.query(upsert, values).map(drop))
    }
}

fn read_entry(transaction: &Transaction, row: &Row) -> Result<Entry> {
    let digest = |column| {
        let bytes: Vec<u8> = transaction.get(row, column)?;
        bytes.try_into().map_err(|_| transaction.damaged(column))
    };
    let index = transaction.number(row, "index")?;
    let mut entry = Entry::new(index, digest("digest")?, digest("signature_digest")?);
    let time = UNIX_EPOCH.checked_add(Duration::from_secs(transaction.number(row, "time")?));
    entry.time = time.ok_or_else(|| transaction.damaged("time"))?;
    entry.name = transaction.get(row, "name")?;
    entry.signer = transaction.get(row, "signer")?;
    Ok(entry)
}
