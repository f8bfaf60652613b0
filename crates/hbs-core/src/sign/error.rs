//! Why a key did not sign.

use super::StateError;
use crate::TreeParams;

/// Why a key could not be made, opened or used; `E` is the engine's error and `S` the store's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum SignError<E, S> {
    /// No index is left.
    #[error("the key is used up; make a new one")]
    Exhausted,
    /// The engine does not serve one of the key's trees.
    #[error("this engine does not serve {0}; choose another engine")]
    Unsupported(TreeParams),
    /// The engine's [`takes_secrets`](crate::HashEngine::takes_secrets) is false.
    #[error("this engine may not be given a seed; allow that, or choose another engine")]
    SecretsRefused,
    /// A buffer for a signature or the cache is too small. No index was spent.
    #[error("a buffer is too small; it needs {needed} bytes")]
    BufferTooSmall {
        /// The bytes that it needs.
        needed: usize,
    },
    /// A key was to be made in a store that already holds a state.
    #[error("the store already holds a key's state; open that key, or use an empty store")]
    StoreInUse,
    /// A key was to be opened from an empty store.
    #[error("the store holds no state for this key; without one it must never sign again")]
    StoreEmpty,
    /// The stored state does not fit the key.
    #[error(transparent)]
    State(#[from] StateError),
    /// The seed does not lead to the public key.
    #[error("the seed does not give the public key; they are not a pair, or the engine is faulty")]
    WrongPublicKey,
    /// The new signature did not verify. It was wiped, its index is spent, and the cache will be
    /// rebuilt.
    #[error(
        "the signature failed its self-check and was withheld; sign again, or check the engine"
    )]
    SelfCheck,
    /// The engine that checks signatures failed. The signature was wiped, and its index may be spent.
    #[error("the engine that checks signatures failed, so none was released")]
    Checker,
    /// The engine failed. No signature was released, and an index may be spent.
    #[error("the hash engine failed: {0}")]
    Engine(E),
    /// The store failed. No signature was made.
    #[error("the key's state could not be read or made durable: {0}")]
    Store(S),
}
