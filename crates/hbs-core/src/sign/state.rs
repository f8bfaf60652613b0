//! The part of a key that must never go back, and the store that keeps it.

use core::ops::Range;

use crate::Params;
use crate::params::{MAX_LEVELS, MAX_N};

const VERSION: u8 = 1;
/// The version and three indices.
const HEAD_LEN: usize = 1 + 3 * size_of::<u64>();
const MAX_COMMITMENTS_LEN: usize = (MAX_LEVELS - 1) * MAX_N;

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

/// A store in RAM, for keys that end with the program: tests, benchmarks and demonstrations.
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

/// A key's durable state: its unused indices, and its child commitments. It holds no secret.
///
/// A child commitment is the `n`-byte digest that a parent leaf has signed for the tree below it. A
/// key of several levels has one for each level but the top, from its first signature on.
///
/// The encoding is `u8 version (1) ‖ u64 next ‖ u64 end ‖ u64 committed index ‖ commitments`,
/// big-endian. The commitments are those of the trees that sign for the committed index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    next: u64,
    end: u64,
    committed_index: u64,
    commitments: heapless::Vec<u8, MAX_COMMITMENTS_LEN>,
}

impl State {
    /// The most bytes in an encoding.
    pub const MAX_LEN: usize = HEAD_LEN + MAX_COMMITMENTS_LEN;

    /// The state of a key that may use these indices. In a key of several levels, no parent leaf
    /// above them may have signed under another state.
    pub fn new(unused: Range<u64>) -> Self {
        let next = unused.start.min(unused.end);
        Self { next, end: unused.end, committed_index: 0, commitments: heapless::Vec::new() }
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
        let commitments_fit = self.commitments.is_empty()
            || HEAD_LEN + self.commitments.len() == Self::max_len(params);
        if self.end <= params.capacity() && commitments_fit {
            Ok(())
        } else {
            Err(StateError::Range)
        }
    }

    /// The most bytes in an encoding for this set.
    pub const fn max_len(params: &Params) -> usize {
        HEAD_LEN + (params.levels() - 1) * params.tree(0).n()
    }

    /// Encodes the state in `buffer`, and returns the part that it takes.
    pub fn encode<'a>(&self, buffer: &'a mut [u8; Self::MAX_LEN]) -> &'a [u8] {
        let len = HEAD_LEN + self.commitments.len();
        let numbers = [self.next, self.end, self.committed_index].map(u64::to_be_bytes);
        buffer[0] = VERSION;
        buffer[1..HEAD_LEN].copy_from_slice(numbers.as_flattened());
        buffer[HEAD_LEN..len].copy_from_slice(&self.commitments);
        &buffer[..len]
    }

    /// Reads an encoding. It has no checksum: that is the store's job.
    pub fn decode(bytes: &[u8]) -> Result<Self, StateError> {
        let (&version, rest) = bytes.split_first().ok_or(StateError::Range)?;
        if version != VERSION {
            return Err(StateError::Version(version));
        }
        let (numbers, commitments) =
            rest.split_at_checked(HEAD_LEN - 1).ok_or(StateError::Range)?;
        let [next, end, committed_index] =
            [0, 1, 2].map(|at| u64::from_be_bytes(numbers.as_chunks().0[at]));
        let commitments = heapless::Vec::from_slice(commitments).map_err(|_| StateError::Range)?;
        let committed_is_spent =
            if commitments.is_empty() { committed_index == 0 } else { committed_index < next };
        if next > end || !committed_is_spent {
            return Err(StateError::Range);
        }
        Ok(Self { next, end, committed_index, commitments })
    }

    /// What the current parent leaves sign, top first: for each tree below the top, the indices that
    /// it serves and its digest. There are none until a key of several levels first signs.
    pub fn child_commitments<'a>(
        &'a self,
        params: &'a Params,
    ) -> impl Iterator<Item = (Range<u64>, &'a [u8])> {
        let digests = self.commitments.chunks(params.tree(0).n());
        (1..params.levels()).zip(digests).map(|(level, digest)| {
            let tree = params.tree_number(level, self.committed_index);
            let start = params.first_index(level, tree).unwrap_or(0);
            let end = params.first_index(level, tree + 1).unwrap_or(u64::MAX);
            (start..end, digest)
        })
    }

    /// What the parent leaf of the tree at `level` that serves `index` has signed, if it has.
    pub(super) fn commitment(&self, params: &Params, level: usize, index: u64) -> Option<&[u8]> {
        let n = params.tree(0).n();
        let same_tree =
            params.tree_number(level, self.committed_index) == params.tree_number(level, index);
        self.commitments.get((level - 1) * n..level * n).filter(|_| same_tree)
    }

    /// Records what the parent leaves above `index` sign, top first.
    pub(super) fn set_commitments<'a>(
        &mut self,
        index: u64,
        digests: impl Iterator<Item = &'a [u8]>,
    ) {
        self.committed_index = index;
        self.commitments = digests.flatten().copied().collect();
    }
}
