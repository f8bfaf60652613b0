//! Signing: a seed, a durable state and a cache, held together so that no one-time key signs twice.

mod cache;
mod compose;
mod error;
mod message;
mod secret;
mod state;

use cache::Stage;
pub use cache::{Cache, Traversal};
use compose::Composer;
pub use error::SignError;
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
    ledger: Ledger<S>,
}

/// The indices: those that are reserved and unused lie between `next` and `state.next()`.
struct Ledger<S> {
    store: S,
    state: State,
    /// Whether the store is known to hold `state`.
    durable: bool,
    next: u64,
}

impl<S: StateStore> Ledger<S> {
    /// Makes sure that the store counts every index below `bound` as spent.
    fn commit(&mut self, bound: u64) -> Result<(), S::Error> {
        if bound > self.state.next() {
            self.state.advance_to(bound);
            self.durable = false;
        }
        if !self.durable {
            self.store.store(&self.state)?;
            self.durable = true;
        }
        Ok(())
    }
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
        Self::admit(&secret, &engine, &mut cache)?;
        if store.load().map_err(SignError::Store)?.is_some() {
            return Err(SignError::StoreInUse);
        }
        let params = secret.params();
        engine.expect_secrets();
        for level in 0..params.levels() {
            cache.seek(&mut engine, &secret, level, 0).map_err(SignError::Engine)?;
        }
        let public = PublicKey::from_root(params, secret.id(), cache.level(params, 0).root())
            .map_err(|_| SignError::WrongPublicKey)?;
        let state = State::new(0..params.capacity());
        let mut ledger = Ledger { store, state, durable: false, next: 0 };
        ledger.commit(0).map_err(SignError::Store)?;
        Ok(Self { secret, public, engine, checker: SameEngine, cache, ledger })
    }

    /// Resumes a key at the state in `store`. Whatever the cache lacks is rebuilt on first use.
    pub fn open(
        secret: SecretKey,
        public: PublicKey,
        engine: E,
        mut store: S,
        mut cache: Cache<B>,
    ) -> Result<Self, Error<E, S>> {
        Self::admit(&secret, &engine, &mut cache)?;
        let expected =
            PublicKey::from_root(secret.params(), secret.id(), public.verifying_key().root());
        if expected.as_ref() != Ok(&public) {
            return Err(SignError::WrongPublicKey);
        }
        let state = store.load().map_err(SignError::Store)?.ok_or(SignError::StoreEmpty)?;
        state.check(secret.params())?;
        let ledger = Ledger { store, next: state.next(), state, durable: true };
        Ok(Self { secret, public, engine, checker: SameEngine, cache, ledger })
    }

    fn admit(secret: &SecretKey, engine: &E, cache: &mut Cache<B>) -> Result<(), Error<E, S>> {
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
        let Self { secret, public, engine, cache, ledger, .. } = self;
        Ok(SigningKey { secret, public, engine, checker: OtherEngine(checker), cache, ledger })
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

    /// The index that the next signature is to use.
    pub fn next_index(&self) -> u64 {
        self.ledger.next
    }

    /// The signatures that the key can still make.
    pub fn remaining(&self) -> u64 {
        self.ledger.state.end() - self.ledger.next
    }

    /// The unused indices that the store already counts as spent.
    pub fn reserved(&self) -> u64 {
        self.ledger.state.next() - self.ledger.next
    }

    /// Spends the next `count` indices in one write, so that signing with them writes again only
    /// on entering another tree. Those still unused when the key is dropped are lost. If fewer
    /// remain, it spends none and fails with [`SignError::Exhausted`].
    pub fn reserve(&mut self, count: u64) -> Result<(), Error<E, S>> {
        if count > self.remaining() {
            return Err(SignError::Exhausted);
        }
        self.ledger.commit(self.ledger.next + count).map_err(SignError::Store)
    }

    /// The engine that signs.
    pub fn engine_mut(&mut self) -> &mut E {
        &mut self.engine
    }

    /// The store.
    pub fn store(&self) -> &S {
        &self.ledger.store
    }

    /// The store, for what it does besides keeping the state.
    pub fn store_mut(&mut self) -> &mut S {
        &mut self.ledger.store
    }

    /// Reads the state from the store again, and keeps the cache. This is for a store that hands
    /// out one range of indices after another. Indices that were reserved and unused are lost.
    pub fn reload(&mut self) -> Result<(), Error<E, S>> {
        let loaded = self.ledger.store.load().map_err(SignError::Store)?;
        let state = loaded.ok_or(SignError::StoreEmpty)?;
        state.check(self.secret.params())?;
        self.ledger.next = state.next();
        self.ledger.state = state;
        self.ledger.durable = true;
        Ok(())
    }

    /// Whether the cache is as it was last sealed. Right after [`open`](SigningKey::open) that tells
    /// whether it was authentic; later, whether saving it again can be skipped.
    pub fn cache_is_sealed(&self) -> bool {
        self.cache.is_sealed()
    }

    /// Authenticates the cache under the seed, and returns it for saving. It holds no secret, and
    /// losing it or restoring an old copy costs only time.
    pub fn seal_cache(&mut self) -> &[u8] {
        self.cache.seal(&self.secret)
    }

    /// Does the traversal's work for the next signature now, in idle time; signing otherwise does
    /// it first. It skips the indices under a parent leaf that has signed another child tree than
    /// the one that the seed gives, which takes a fault in the engine.
    pub fn prepare(&mut self) -> Result<(), Error<E, S>> {
        let params = *self.params();
        let mut rebuilt = None;
        self.engine.expect_secrets();
        while self.remaining() > 0 {
            let Some(level) = self.conflict()? else { break };
            // The fault may lie in this build and not in the one that was signed.
            if rebuilt.replace(level) != Some(level) {
                self.cache.level_mut(&params, level).clear();
            } else {
                rebuilt = None;
                let next_tree = params.tree_number(level, self.ledger.next) + 1;
                let next = params.first_index(level, next_tree).unwrap_or(u64::MAX);
                self.ledger.next = next.min(self.ledger.state.end());
                self.ledger.commit(self.ledger.next).map_err(SignError::Store)?;
            }
        }
        Ok(())
    }

    /// Moves the cache to the next index from the top down. Stops at the first level whose parent
    /// leaf is pinned to another digest, and returns it.
    fn conflict(&mut self) -> Result<Option<usize>, Error<E, S>> {
        let Self { secret, engine, cache, ledger, .. } = self;
        let (params, index) = (secret.params(), ledger.next);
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
            if ledger.state.pin(params, level, index).is_some_and(|pin| pin != digest) {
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
