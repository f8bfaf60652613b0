//! New key files: from the system's randomness, or from another tool's key.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use hbs_core::sign::{Cache, VolatileStore};
use hbs_core::{HashEngine, Params, SecretKey, SigningKey};
use zeroize::Zeroizing;

use super::{Custody, Notice};
use crate::host::contents::{self, Contents};
use crate::host::disk::{self, Access, Lock, Staged};
use crate::host::witness::{LockedWitness, Witness};
use crate::{Error, ForeignKey, ImportError, KeyInfo, Passphrase, Refusal, Result, public};

/// The lowest levels of a tree, which the default cache leaves out.
const UNCACHED_LEVELS: u8 = 6;
const MIN_DEFAULT_CACHE_LEVELS: u8 = 10;
const MAX_DEFAULT_CACHE_LEVELS: u8 = 16;

/// Where a new key goes, and how it is kept.
#[derive(Debug)]
#[non_exhaustive]
pub struct NewKey {
    /// The key file. It must not exist.
    pub path: PathBuf,
    /// A file for the public key, as PEM. It must not exist.
    pub public_path: Option<PathBuf>,
    /// Encrypts the seed.
    pub passphrase: Option<Passphrase>,
    /// The upper levels of each tree to cache; each one more doubles the cache and halves the
    /// leaves that a signature may have to compute. By default, six less than the tallest tree's
    /// height, from 10 to 16.
    pub cache_levels: Option<u8>,
}

impl NewKey {
    /// A key file at `path`, with no passphrase and no file for the public key.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), public_path: None, passphrase: None, cache_levels: None }
    }
}

impl Custody {
    /// Makes a key. All paths are checked before the long work begins.
    pub fn generate<E: HashEngine<Error: Display>>(
        &self,
        params: Params,
        new: &NewKey,
        engine: E,
    ) -> Result<KeyInfo> {
        let mut seed = Zeroizing::new(vec![0; params.seed_len()]);
        getrandom::fill(&mut seed).map_err(Error::random)?;
        let secret = SecretKey::new(params, &seed).expect("the seed has the set's length");
        let (contents, cache) = self.build(&secret, new, engine)?;
        self.install(&contents, &cache, new)
    }

    /// Takes over another tool's key at its present index, after checking that the seed gives its
    /// public key. A key of several levels moves on to its next unused top-level leaf.
    ///
    /// The original must never sign again; nothing here can stop it.
    pub fn import<E: HashEngine<Error: Display>>(
        &self,
        foreign: &ForeignKey,
        new: &NewKey,
        engine: E,
    ) -> Result<KeyInfo> {
        let params = foreign.secret.params();
        let next = contents::top_leaf_boundary(params, foreign.next_index());
        if next == params.capacity() {
            return Err(Error::Refused { path: foreign.path.clone(), why: Refusal::UsedUp });
        }
        let (mut contents, cache) = self.build(&foreign.secret, new, engine)?;
        if contents.public != foreign.public {
            return Err(ImportError::NotAPair.at(&foreign.path));
        }
        contents.state.advance_to(next);
        self.install(&contents, &cache, new)
    }

    /// Builds the first trees. Returns the key file's content, and the cache.
    fn build<E: HashEngine<Error: Display>>(
        &self,
        secret: &SecretKey,
        new: &NewKey,
        engine: E,
    ) -> Result<(Contents, Vec<u8>)> {
        let params = *secret.params();
        let tallest = (0..params.levels()).map(|level| params.tree(level).height()).max();
        let usual = tallest.unwrap_or(0).saturating_sub(UNCACHED_LEVELS);
        let usual = usual.clamp(MIN_DEFAULT_CACHE_LEVELS, MAX_DEFAULT_CACHE_LEVELS);
        let levels = new.cache_levels.unwrap_or(usual);
        let traversal = contents::traversal(&params, levels)?;
        [&new.path].into_iter().chain(&new.public_path).try_for_each(|p| disk::check_new(p))?;
        Witness::check_folder(&self.folder)?;
        if contents::is_indivisible(&params) {
            self.notice(Notice::Indivisible);
        }

        let mut cache = vec![0; traversal.cache_len(&params)];
        let copy = SecretKey::new(params, secret.expose_seed()).expect("it is a seed of this set");
        // This key never signs, so its store may forget.
        let store = VolatileStore::new();
        let mut key = SigningKey::generate(copy, engine, store, Cache::new(traversal, &mut cache))
            .map_err(Error::signing(&new.path))?;
        key.seal_cache();
        let mut contents = Contents::new(secret, key.public_key().clone(), levels);
        drop(key);
        contents.protect(secret, new.passphrase.as_ref())?;
        Ok((contents, cache))
    }

    fn install(&self, contents: &Contents, cache: &[u8], new: &NewKey) -> Result<KeyInfo> {
        let mut wait = self.wait_for(&new.path);
        let mut witness = LockedWitness::acquire(&self.folder, &contents.public, &mut wait)?;
        if witness.objection(contents).is_some() {
            return Err(Error::Refused { path: new.path.clone(), why: Refusal::AlreadyImported });
        }
        let _lock = self.claim(&new.path)?;
        (self.before_write)();
        let staged = witness.stage(contents)?;
        Staged::locked(&new.path, Access::Owner)?.fill(&contents.encode())?.create_new()?;
        witness.commit(staged)?;
        if let Some(path) = &new.public_path {
            let pem = public::to_pem(&contents.public);
            Staged::new(path, Access::Shared)?.fill(pem.as_bytes())?.create_new()?;
        }
        self.save_cache(&new.path, cache);
        Ok(contents.info())
    }

    /// Locks the path of a key file that does not exist yet.
    pub(super) fn claim(&self, path: &Path) -> Result<Lock> {
        // Checked first too, since the lock of an existing file may be this very process's.
        disk::check_new(path)?;
        let lock = Lock::acquire(path, &mut self.wait_for(path))?;
        disk::check_new(path).map(|()| lock)
    }
}
