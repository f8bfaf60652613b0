//! Signing. A [`SigningKey`] holds a seed, a durable state and a cache, and makes sure that no
//! one-time key signs twice.

mod cache;
mod compose;
mod detached;
mod error;
mod indices;
mod message;
mod secret;
mod state;

use cache::Stage;
pub use cache::{Cache, Traversal};
use compose::Composer;
#[doc(hidden)]
pub use detached::{DetachedSigner, MessageHash, TwinCompression};
pub use error::SignError;
#[doc(hidden)]
pub use indices::Indices;
pub use message::{Checker, OtherEngine, SameEngine, Signer};
pub use secret::{SecretKey, SeedLengthError};
pub use state::{State, StateError, StateStore, VolatileStore};

use crate::{HashEngine, Params, PublicKey};

/// What every stateful signer offers, in software or in hardware.
pub trait Sign {
    /// Why it did not sign.
    type Error;

    /// The key that verifies its signatures.
    fn public_key(&self) -> &PublicKey;

    /// The signatures that it can still make.
    fn remaining(&self) -> u64;

    /// Spends an index, durably, and then writes a signature of `message` to the start of `out`.
    /// Returns its length, which is [`Params::signature_len`].
    fn sign(&mut self, message: &[u8], out: &mut [u8]) -> Result<usize, Self::Error>;
}

type Checked<E, S, B, C> = SigningKey<E, S, B, OtherEngine<C>>;
type Error<E, S> = SignError<<E as HashEngine>::Error, <S as StateStore>::Error>;

/// A key that signs, on engine `E`, through store `S`, with its cache in `B`.
///
/// It cannot be cloned. It writes no byte of a signature before the store has made the next index
/// durable, and it verifies each signature before it returns.
pub struct SigningKey<E, S, B, C = SameEngine> {
    secret: SecretKey,
    public: PublicKey,
    engine: E,
    checker: C,
    cache: Cache<B>,
    indices: Indices<S>,
}

impl<E: HashEngine, S: StateStore, B: AsRef<[u8]> + AsMut<[u8]>> SigningKey<E, S, B> {
    /// Makes a key from a seed that has never signed: builds its first trees, and writes its first
    /// state to `store`, which must be empty.
    pub fn generate(
        secret: SecretKey,
        mut engine: E,
        mut store: S,
        mut cache: Cache<B>,
    ) -> Result<Self, Error<E, S>> {
        Self::check_parts(&secret, &engine, &mut cache)?;
        Indices::ensure_empty(&mut store)?;
        let params = secret.params();
        engine.expect_secrets();
        for level in 0..params.levels() {
            cache.seek(&mut engine, &secret, level, 0).map_err(SignError::Engine)?;
        }
        let public = PublicKey::from_root(params, secret.id(), cache.level(params, 0).root())
            .map_err(|_| SignError::WrongPublicKey)?;
        let indices = Indices::create(store, params.capacity())?;
        Ok(Self { secret, public, engine, checker: SameEngine, cache, indices })
    }

    /// Resumes a key at the state in `store`. Whatever the cache lacks is rebuilt on first use.
    pub fn open(
        secret: SecretKey,
        public: PublicKey,
        engine: E,
        store: S,
        mut cache: Cache<B>,
    ) -> Result<Self, Error<E, S>> {
        Self::check_parts(&secret, &engine, &mut cache)?;
        let expected =
            PublicKey::from_root(secret.params(), secret.id(), public.verifying_key().root());
        if expected.as_ref() != Ok(&public) {
            return Err(SignError::WrongPublicKey);
        }
        let indices = Indices::open(store, secret.params())?;
        Ok(Self { secret, public, engine, checker: SameEngine, cache, indices })
    }

    /// Checks that the engine and the cache suit the key.
    fn check_parts(
        secret: &SecretKey,
        engine: &E,
        cache: &mut Cache<B>,
    ) -> Result<(), Error<E, S>> {
        served(engine, secret.params())?;
        if !engine.takes_secrets() {
            return Err(SignError::SecretsRefused);
        }
        cache.load(secret).map_err(|needed| SignError::BufferTooSmall { needed })
    }

    /// Checks signatures on `checker` and not on the engine that made them, which also catches a
    /// fault that repeats. The checker sees no secret.
    pub fn with_checker<C: HashEngine>(
        self,
        checker: C,
    ) -> Result<Checked<E, S, B, C>, Error<E, S>> {
        served(&checker, self.secret.params())?;
        let Self { secret, public, engine, cache, indices, .. } = self;
        Ok(SigningKey { secret, public, engine, checker: OtherEngine(checker), cache, indices })
    }
}

fn served<E, S>(engine: &impl HashEngine, params: &Params) -> Result<(), SignError<E, S>> {
    let mut trees = (0..params.levels()).map(|level| params.tree(level));
    trees
        .find(|&tree| !engine.serves(tree))
        .map_or(Ok(()), |tree| Err(SignError::Unsupported(tree)))
}

impl<E, S, B, C> SigningKey<E, S, B, C>
where
    E: HashEngine,
    S: StateStore,
    B: AsRef<[u8]> + AsMut<[u8]>,
    C: Checker<E>,
{
    /// The parameter set.
    pub fn params(&self) -> &Params {
        self.secret.params()
    }

    /// The key that verifies its signatures.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// The index that the next signature will use.
    pub fn next_index(&self) -> u64 {
        self.indices.next()
    }

    /// The signatures that the key can still make.
    pub fn remaining(&self) -> u64 {
        self.indices.remaining()
    }

    /// The unused indices that the store already counts as spent.
    pub fn reserved(&self) -> u64 {
        self.indices.reserved()
    }

    /// Spends the next `count` indices in one write, so that signing with them writes again only
    /// on entering another tree. Those still unused when the key is dropped are lost. If fewer
    /// remain, it spends none and fails with [`SignError::Exhausted`].
    pub fn reserve(&mut self, count: u64) -> Result<(), Error<E, S>> {
        self.indices.reserve(count)
    }

    /// The engine that signs.
    pub fn engine_mut(&mut self) -> &mut E {
        &mut self.engine
    }

    /// The store.
    pub fn store(&self) -> &S {
        self.indices.store()
    }

    /// The store, for what it does besides keeping the state.
    pub fn store_mut(&mut self) -> &mut S {
        self.indices.store_mut()
    }

    /// Reads the state from the store again, and keeps the cache. This is for a store that hands
    /// out one range of indices after another. Indices that were reserved and unused are lost.
    pub fn reload(&mut self) -> Result<(), Error<E, S>> {
        self.indices.reload(self.secret.params())
    }

    /// Whether the cache's authentication tag (its HMAC) is up to date. Right after
    /// [`open`](SigningKey::open), true means that the saved cache was authentic. Later it means
    /// that the cache need not be saved again.
    pub fn cache_is_sealed(&self) -> bool {
        self.cache.tag_is_current()
    }

    /// Writes the cache's authentication tag, an HMAC under the seed, and returns the cache for
    /// saving. It holds no secret. Losing it or restoring an old copy costs only time.
    pub fn seal_cache(&mut self) -> &[u8] {
        self.cache.authenticate(&self.secret)
    }

    /// Computes the next signature's authentication paths now, for example in idle time. Otherwise
    /// signing does this first.
    ///
    /// After a fault in the engine, a parent leaf may have signed a child tree that the seed does
    /// not give. That leaf must not sign again, so this skips all indices under it.
    pub fn prepare(&mut self) -> Result<(), Error<E, S>> {
        let params = *self.params();
        let mut rebuilt = None;
        self.engine.expect_secrets();
        while self.remaining() > 0 {
            let Some(level) = self.seek_or_find_conflict()? else { break };
            // The fault may lie in this build and not in the one that was signed.
            if rebuilt.replace(level) != Some(level) {
                self.cache.level_mut(&params, level).clear();
            } else {
                rebuilt = None;
                let next_tree = params.tree_number(level, self.indices.next()) + 1;
                let next = params.first_index(level, next_tree).unwrap_or(u64::MAX);
                self.indices.skip_to(next);
                self.indices.reserve(0)?;
            }
        }
        Ok(())
    }

    /// Moves the cache to the next index from the top down. Stops at the first level whose parent
    /// leaf has signed another child than the cached one, and returns that level.
    fn seek_or_find_conflict(&mut self) -> Result<Option<usize>, Error<E, S>> {
        let Self { secret, engine, cache, indices, .. } = self;
        let params = secret.params();
        let index = indices.next();
        cache.seek(engine, secret, 0, index).map_err(SignError::Engine)?;
        if cache.level(params, 0).root() != self.public.verifying_key().root() {
            cache.clear(params);
            return Err(SignError::WrongPublicKey);
        }
        for level in 1..params.levels() {
            cache.seek(engine, secret, level, index).map_err(SignError::Engine)?;
            let child = cache.level(params, level);
            if child.stage() < Stage::Digested {
                let digest = Composer { engine: &mut *engine, secret, index }
                    .child_digest(level, child.root())
                    .map_err(SignError::Engine)?;
                cache.level_mut(params, level).set_digest(&digest[..params.tree(level).n()]);
            }
            let digest = cache.level(params, level).digest();
            let commitment = indices.state().commitment(params, level, index);
            if commitment.is_some_and(|signed| signed != digest) {
                return Ok(Some(level));
            }
        }
        Ok(None)
    }

    /// Spends an index, durably, and then writes a signature of `message` to the start of `out`.
    /// Returns its length, which is [`Params::signature_len`].
    pub fn sign(&mut self, message: &[u8], out: &mut [u8]) -> Result<usize, Error<E, S>> {
        let mut signer = self.begin()?;
        signer.update(message);
        signer.finish(out)
    }
}

impl<E, S, B, C> Sign for SigningKey<E, S, B, C>
where
    E: HashEngine,
    S: StateStore,
    B: AsRef<[u8]> + AsMut<[u8]>,
    C: Checker<E>,
{
    type Error = Error<E, S>;

    fn public_key(&self) -> &PublicKey {
        &self.public
    }

    fn remaining(&self) -> u64 {
        Self::remaining(self)
    }

    fn sign(&mut self, message: &[u8], out: &mut [u8]) -> Result<usize, Self::Error> {
        Self::sign(self, message, out)
    }
}
