//! Hands out a key's indices, and lets none be used before the store counts it as spent.

use super::{SignError, State, StateStore};
use crate::Params;

/// A key's store, its state, and the next index to sign with.
///
/// The indices from [`next`](Self::next) up to [`stored_next`](Self::stored_next) are reserved: the
/// store counts them as spent, and they have not signed yet.
#[doc(hidden)]
pub struct Indices<S> {
    store: S,
    state: State,
    /// Whether the store is known to hold `state`.
    durable: bool,
    next: u64,
}

type Outcome<T, E, S> = Result<T, SignError<E, <S as StateStore>::Error>>;

impl<S> Indices<S> {
    /// The index of the next signature.
    pub fn next(&self) -> u64 {
        self.next
    }

    /// The first index that the state does not count as spent. After a failed write, the store may
    /// hold a lower one.
    pub fn stored_next(&self) -> u64 {
        self.state.next()
    }

    /// One past the last index.
    pub fn end(&self) -> u64 {
        self.state.end()
    }

    /// The signatures that the key can still make.
    pub fn remaining(&self) -> u64 {
        self.state.end() - self.next
    }

    /// The indices that can sign without a write to the store.
    pub fn reserved(&self) -> u64 {
        if self.durable { self.state.next() - self.next } else { 0 }
    }

    pub fn store(&self) -> &S {
        &self.store
    }

    pub(super) fn store_mut(&mut self) -> &mut S {
        &mut self.store
    }

    /// Gives up the indices below `index`, without a write. It never goes back, nor past the end.
    pub fn skip_to(&mut self, index: u64) {
        self.next = index.clamp(self.next, self.state.end());
        self.count_as_spent(self.next);
    }

    fn count_as_spent(&mut self, bound: u64) {
        if bound > self.state.next() {
            self.state.advance_to(bound);
            self.durable = false;
        }
    }

    pub(super) fn state(&self) -> &State {
        &self.state
    }

    /// Records what the parent leaves above the next index sign. The next `reserve` stores it.
    pub(super) fn set_commitments<'a>(&mut self, digests: impl Iterator<Item = &'a [u8]>) {
        self.state.set_commitments(self.next, digests);
        self.durable = false;
    }
}

impl<S: StateStore> Indices<S> {
    /// Fails if `store` holds a state. Call it before the work of making a key.
    pub fn ensure_empty<E>(store: &mut S) -> Outcome<(), E, S> {
        match store.load().map_err(SignError::Store)? {
            Some(_) => Err(SignError::StoreInUse),
            None => Ok(()),
        }
    }

    /// Writes a new key's first state to `store`, which has passed
    /// [`ensure_empty`](Self::ensure_empty).
    pub fn create<E>(store: S, capacity: u64) -> Outcome<Self, E, S> {
        let mut indices = Self { store, state: State::new(0..capacity), durable: false, next: 0 };
        indices.reserve(0)?;
        Ok(indices)
    }

    /// Continues from the state in `store`, which must fit `params`.
    pub fn open<E>(mut store: S, params: &Params) -> Outcome<Self, E, S> {
        let state = Self::load(&mut store, params)?;
        Ok(Self { store, next: state.next(), state, durable: true })
    }

    /// Replaces the state by the one in the store. The reserved indices are lost.
    pub(super) fn reload<E>(&mut self, params: &Params) -> Outcome<(), E, S> {
        self.state = Self::load(&mut self.store, params)?;
        self.next = self.state.next();
        self.durable = true;
        Ok(())
    }

    fn load<E>(store: &mut S, params: &Params) -> Outcome<State, E, S> {
        let state = store.load().map_err(SignError::Store)?.ok_or(SignError::StoreEmpty)?;
        state.check(params)?;
        Ok(state)
    }

    /// Returns once the store durably counts the next `count` indices, and all before them, as
    /// spent. If fewer remain, it spends none.
    pub fn reserve<E>(&mut self, count: u64) -> Outcome<(), E, S> {
        if count > self.remaining() {
            return Err(SignError::Exhausted);
        }
        self.count_as_spent(self.next + count);
        if !self.durable {
            self.store.store(&self.state).map_err(SignError::Store)?;
            self.durable = true;
        }
        Ok(())
    }
}
