//! The part of a key that must never go back, and the store that keeps it.

use core::ops::Range;

use crate::Params;
use crate::params::{MAX_LEVELS, MAX_N};

const VERSION: u8 = 1;
const HEAD_LEN: usize = 25;
const MAX_PINS_LEN: usize = (MAX_LEVELS - 1) * MAX_N;

/// Keeps a key's [`State`] across crashes and power cuts.
///
/// Once `store` has returned `Ok`, `load` must never return an earlier state: if it cannot tell, it
/// fails. After a failed or interrupted `store` it may return the old state or the new one. One
/// store serves one signer at a time; locking is the store's job.
pub trait StateStore {
    /// Why the storage failed.
    type Error;

    /// The newest state, or `None` if none was ever stored.
    fn load(&mut self) -> Result<Option<State>, Self::Error>;

    /// Returns only when `state` is durable.
    fn store(&mut self, state: &State) -> Result<(), Self::Error>;
}

impl<S: StateStore + ?Sized> StateStore for &mut S {
    type Error = S::Error;

    fn load(&mut self) -> Result<Option<State>, S::Error> {
        S::load(self)
    }

    fn store(&mut self, state: &State) -> Result<(), S::Error> {
        S::store(self, state)
    }
}

/// A store that forgets, for keys that die with the program: tests, benchmarks and demonstrations.
/// A key whose seed is kept anywhere must never sign through it.
#[derive(Debug, Default)]
pub struct VolatileStore(Option<State>);

impl VolatileStore {
    /// An empty store.
    pub const fn new() -> Self {
        Self(None)
    }
}

impl StateStore for VolatileStore {
    type Error = core::convert::Infallible;

    fn load(&mut self) -> Result<Option<State>, Self::Error> {
        Ok(self.0.clone())
    }

    fn store(&mut self, state: &State) -> Result<(), Self::Error> {
        self.0 = Some(state.clone());
        Ok(())
    }
}

/// Why a state was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum StateError {
    /// It was written by a later release.
    #[error("the key's state has format version {0}, which this release cannot read; upgrade")]
    Version(u8),
    /// Its length or one of its fields is impossible for the key.
    #[error("the key's state has a field that is out of range; it is damaged or another key's")]
    Range,
}

/// A key's durable state: its unused indices, and what each current parent leaf has signed. It
/// holds no secret.
///
/// The encoding is `u8 version (1) ‖ u64 next ‖ u64 end ‖ u64 pinned index ‖ pins`, big-endian. The
/// pins are absent until a key of several levels first signs. Then there is one for each level but
/// the top: the `n`-byte digest that its parent leaf signed for the pinned index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    next: u64,
    end: u64,
    pinned: u64,
    pins: heapless::Vec<u8, MAX_PINS_LEN>,
}

impl State {
    /// The most bytes in an encoding.
    pub const MAX_LEN: usize = HEAD_LEN + MAX_PINS_LEN;

    /// The state of a key that may use these indices. In a key of several levels, no parent leaf
    /// above them may have signed under another state.
    pub fn new(unused: Range<u64>) -> Self {
        let next = unused.start.min(unused.end);
        Self { next, end: unused.end, pinned: 0, pins: heapless::Vec::new() }
    }

    /// The first unused index.
    pub fn next(&self) -> u64 {
        self.next
    }

    /// One past the last index that this state may use.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// The number of unused indices.
    pub fn remaining(&self) -> u64 {
        self.end - self.next
    }

    /// Gives up the indices below `next`. It never goes back, nor past the end.
    pub fn advance_to(&mut self, next: u64) {
        self.next = next.clamp(self.next, self.end);
    }

    /// Gives up the indices from `end` on. It never grows, nor ends before the next index.
    pub fn truncate(&mut self, end: u64) {
        self.end = end.clamp(self.next, self.end);
    }

    /// Checks that a key of this set can be in this state.
    pub fn check(&self, params: &Params) -> Result<(), StateError> {
        let pins_fit = self.pins.is_empty() || HEAD_LEN + self.pins.len() == Self::max_len(params);
        if self.end <= params.capacity() && pins_fit { Ok(()) } else { Err(StateError::Range) }
    }

    /// The most bytes in an encoding for this set.
    pub const fn max_len(params: &Params) -> usize {
        HEAD_LEN + (params.levels() - 1) * params.tree(0).n()
    }

    /// Encodes the state in `buffer`, and returns the part that it takes.
    pub fn encode<'a>(&self, buffer: &'a mut [u8; Self::MAX_LEN]) -> &'a [u8] {
        let len = HEAD_LEN + self.pins.len();
        let numbers = [self.next, self.end, self.pinned].map(u64::to_be_bytes);
        buffer[0] = VERSION;
        buffer[1..HEAD_LEN].copy_from_slice(numbers.as_flattened());
        buffer[HEAD_LEN..len].copy_from_slice(&self.pins);
        &buffer[..len]
    }

    /// Reads an encoding. It has no checksum: that is the store's job.
    pub fn decode(bytes: &[u8]) -> Result<Self, StateError> {
        let (&version, rest) = bytes.split_first().ok_or(StateError::Range)?;
        if version != VERSION {
            return Err(StateError::Version(version));
        }
        let (numbers, pins) = rest.split_at_checked(HEAD_LEN - 1).ok_or(StateError::Range)?;
        let [next, end, pinned] = [0, 1, 2].map(|at| u64::from_be_bytes(numbers.as_chunks().0[at]));
        let pins = heapless::Vec::from_slice(pins).map_err(|_| StateError::Range)?;
        let pinned_is_spent = if pins.is_empty() { pinned == 0 } else { pinned < next };
        if next > end || !pinned_is_spent {
            return Err(StateError::Range);
        }
        Ok(Self { next, end, pinned, pins })
    }

    /// What the current parent leaves sign, top first: for each tree below the top, the indices that
    /// it serves and its digest. There are none until a key of several levels first signs.
    pub fn child_commitments<'a>(
        &'a self,
        params: &'a Params,
    ) -> impl Iterator<Item = (Range<u64>, &'a [u8])> {
        let digests = self.pins.chunks(params.tree(0).n());
        (1..params.levels()).zip(digests).map(|(level, digest)| {
            let tree = params.tree_number(level, self.pinned);
            let start = params.first_index(level, tree).unwrap_or(0);
            let end = params.first_index(level, tree + 1).unwrap_or(u64::MAX);
            (start..end, digest)
        })
    }

    /// What the parent leaf of the tree at `level` that serves `index` has signed, if it has.
    pub(super) fn pin(&self, params: &Params, level: usize, index: u64) -> Option<&[u8]> {
        let n = params.tree(0).n();
        let same_tree = params.tree_number(level, self.pinned) == params.tree_number(level, index);
        self.pins.get((level - 1) * n..level * n).filter(|_| same_tree)
    }

    /// Records what the parent leaves above `index` sign, top first.
    pub(super) fn set_pins<'a>(&mut self, index: u64, digests: impl Iterator<Item = &'a [u8]>) {
        (self.pinned, self.pins) = (index, digests.flatten().copied().collect());
    }
}
