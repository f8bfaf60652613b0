//! Signing with a key file.

use std::fmt::{self, Display};
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use hbs_core::sign::Cache;
use hbs_core::{HashEngine, PublicKey, SigningKey, SoftEngine, State, StateStore};

use super::{Custody, KeyFile, Notice, cache_path};
use crate::host::contents;
use crate::host::disk::{self, Access, Staged};
use crate::host::stream::{self, HostKey};
use crate::record::Description;
use crate::record::file::{Line, Writer};
use crate::{Error, KeyInfo, Passphrase, Refusal, Result, Signed};

/// A key file that signs on engine `E`. Each signature is checked in software before it is returned.
pub struct FileSigner<E> {
    key: HostKey<E, Store>,
}

impl<E> fmt::Debug for FileSigner<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileSigner").finish_non_exhaustive()
    }
}

struct Store(KeyFile);

impl StateStore for Store {
    type Error = Error;

    fn load(&mut self) -> Result<Option<State>> {
        Ok(Some(self.0.contents.state.clone()))
    }

    fn store(&mut self, state: &State) -> Result<()> {
        let mut contents = self.0.contents.clone();
        contents.state = state.clone();
        self.0.save(contents)
    }
}

impl KeyFile {
    /// Readies the key for signing, unless it is used up or an older copy. It rebuilds a missing or
    /// damaged cache, and spends nothing.
    pub fn signer<E: HashEngine<Error: Display>>(
        self,
        engine: E,
        passphrase: Option<&Passphrase>,
    ) -> Result<FileSigner<E>> {
        self.check()?;
        // A record that cannot be written shows itself here, while that still costs nothing.
        Writer::open(&self.custody, &self.contents.public)?;
        let custody = self.custody.clone();
        let path = self.path.clone();
        let secret = self.contents.secret(passphrase, &path)?;
        let public = self.contents.public.clone();
        let traversal = contents::traversal(secret.params(), self.contents.cache_levels)?;
        let mut buffer = vec![0; traversal.cache_len(secret.params())];
        let read = disk::read_exact(&cache_path(&path), &mut buffer);

        let cache = Cache::new(traversal, buffer);
        let key = SigningKey::open(secret, public, engine, Store(self), cache)
            .and_then(|key| key.with_checker(SoftEngine::new()))
            .map_err(Error::signing(&path))?;
        let mut signer = FileSigner { key };
        if !signer.key.cache_is_sealed() {
            custody.notice(match read {
                Err(error) if error.is_not_found() => Notice::CacheMissing(cache_path(&path)),
                _ => Notice::CacheDamaged(cache_path(&path)),
            });
            signer.key.prepare().map_err(Error::signing(&path))?;
            signer.save_cache();
        }
        Ok(signer)
    }
}

impl<E: HashEngine<Error: Display>> FileSigner<E> {
    /// The key that verifies its signatures.
    pub fn public_key(&self) -> &PublicKey {
        self.key.public_key()
    }

    /// The key as it stands; indices that are reserved and unused count as remaining.
    pub fn info(&self) -> KeyInfo {
        KeyInfo { next_index: self.key.next_index(), ..self.file().contents.info() }
    }

    /// The engine that signs.
    pub fn engine_mut(&mut self) -> &mut E {
        self.key.engine_mut()
    }

    /// The indices that the key file counts as spent, and that have not signed. They are lost when
    /// the signer is dropped.
    pub fn reserved(&self) -> Range<u64> {
        self.key.next_index()..self.file().contents.state.next()
    }

    /// Spends `count` indices in one write, or none if fewer remain. Those that have not signed when
    /// the signer is dropped are lost.
    pub fn reserve(&mut self, count: u64) -> Result<()> {
        let remaining = self.key.remaining();
        if count > remaining {
            return Err(self.file().refused(Refusal::TooFew { remaining, wanted: count }));
        }
        let reserved = self.key.reserve(count);
        reserved.map_err(Error::signing(&self.file().path))
    }

    /// Reads `message` to its end, spends an index in the key file and the witness, and only then
    /// makes the signature and puts it on record. If reading fails, nothing is spent.
    pub fn sign(&mut self, message: impl Read) -> Result<Vec<u8>> {
        self.sign_message(message, &Description::named("")).map(|signed| signed.signature)
    }

    /// As [`sign`](Self::sign), with a description for the [record](crate::record). It also returns
    /// the index and the message's SHA-256.
    pub fn sign_message(&mut self, message: impl Read, about: &Description) -> Result<Signed> {
        let path = self.file().path.clone();
        // A failed self-check discards the cache, and the saved one must not bring it back.
        let signed =
            stream::sign(&mut self.key, message, &path).inspect_err(|_| self.save_cache())?;
        // It is opened anew, since it may have been deleted or replaced while the message was read.
        Writer::open(&self.file().custody, self.public_key())
            .and_then(|mut record| record.append(&Line::Signature(about.entry(&signed))))
            .map_err(|source| Error::Withheld { index: signed.index, source: Box::new(source) })?;
        Ok(signed)
    }

    /// Saves the cache, and warns if a tenth or less of the file's range is left, and at most 1,000.
    /// Dropping the signer instead is safe, and may leave the next one more work.
    pub fn close(mut self) {
        self.save_cache();
        let info = self.file().contents.info();
        if contents::is_low(info.remaining(), &info.range) {
            self.file().custody.notice(Notice::RunningLow(info.remaining()));
        }
    }

    fn save_cache(&mut self) {
        if !self.key.cache_is_sealed() {
            let custody = self.file().custody.clone();
            let path = self.file().path.clone();
            custody.save_cache(&path, self.key.seal_cache());
        }
    }

    fn file(&self) -> &KeyFile {
        &self.key.store().0
    }
}

impl Custody {
    /// Writes the cache of a key file that the caller has locked.
    pub(super) fn save_cache(&self, key: &Path, cache: &[u8]) {
        let staged = Staged::locked(&cache_path(key), Access::Owner);
        if let Err(error) = staged.and_then(|staged| staged.fill(cache)?.replace()) {
            self.notice(Notice::CacheNotSaved(error));
        }
    }
}
