//! The indices that a store holds for one key, and the rules for changing them.

use std::ops::Range;

use crate::Refusal;
use crate::record::Label;

/// One key's indices in a store.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Account {
    /// A random number that tells this account from others. Each recovery draws a new one.
    pub epoch: u64,
    /// Every range that the store has held, oldest first. None is ever removed.
    pub ranges: Vec<SharedRange>,
    /// Why the account may have forgotten spent indices. Nothing is leased while there is a doubt.
    pub doubt: Option<Doubt>,
    /// Whether the store takes no writes. It may then be a replica that merely lags.
    pub read_only: bool,
}

/// The indices of one `share`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SharedRange {
    /// The indices, spent or not.
    pub indices: Range<u64>,
    /// The first one that has not been leased. It only grows.
    pub next: u64,
    /// Whether a recovery has given up the rest.
    pub retired: bool,
    /// Its label, if it was given one.
    pub label: Option<Label>,
}

/// A sign that a store has gone back in time. Each holds the evidence, as a clause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Doubt {
    /// The content was copied here, as from a dump.
    #[error(
        "its database was restored or copied ({0}), and may have forgotten spent indices. {RETIRE}"
    )]
    Restored(String),
    /// A replica has taken over, or the store was recovered to a point in time.
    #[error(
        "its database has had a failover or a point-in-time recovery ({0}), and may have forgotten \
         spent indices. {RETIRE}. After a failover to a synchronous replica, `hbs key recover \
         --vouch` keeps the indices"
    )]
    Failover(String),
    /// A signer knows of a spent index that the store has forgotten. The store keeps this doubt.
    #[error("its database has gone back in time ({0}). {RETIRE}")]
    Behind(String),
}

const RETIRE: &str = "Run `hbs key recover --retire`, and then `hbs key share` for new indices";

impl SharedRange {
    /// A range that has not signed.
    pub fn new(indices: Range<u64>) -> Self {
        Self { next: indices.start, indices, retired: false, label: None }
    }

    /// The indices that can still be leased.
    pub fn unused(&self) -> Range<u64> {
        if self.retired { self.indices.end..self.indices.end } else { self.next..self.indices.end }
    }

    /// How many indices can still be leased.
    pub fn remaining(&self) -> u64 {
        self.indices.end.saturating_sub(self.unused().start)
    }
}

impl Account {
    /// An account with no indices.
    pub fn new(epoch: u64) -> Self {
        Self { epoch, ranges: Vec::new(), doubt: None, read_only: false }
    }

    /// How many indices can still be leased.
    pub fn remaining(&self) -> u64 {
        self.ranges.iter().map(SharedRange::remaining).fold(0, u64::saturating_add)
    }

    /// The range that the next lease is taken from: the oldest one with an unused index.
    pub fn current(&self) -> Option<&SharedRange> {
        self.ranges.iter().find(|range| range.remaining() > 0)
    }

    /// Why the account gives no index, if it gives none.
    pub fn refusal(&self) -> Option<Refusal> {
        self.check_doubt().err().or((self.remaining() == 0).then_some(Refusal::NoneShared))
    }

    /// Takes up to `count` indices from the current range.
    pub(super) fn lease(&mut self, count: u64) -> Result<Lease, Refusal> {
        self.check_doubt()?;
        let range = self.ranges.iter_mut().find(|range| range.remaining() > 0);
        let range = range.ok_or(Refusal::NoneShared)?;
        let start = range.next;
        range.next += count.min(range.remaining());
        Ok(Lease { indices: start..range.next, range_start: range.indices.start })
    }

    /// Fails unless the account can take these indices.
    pub(super) fn admit(&self, indices: &Range<u64>) -> Result<(), Refusal> {
        self.check_doubt()?;
        let mut held = self.ranges.iter().map(|range| &range.indices);
        let overlap = held.find(|held| held.start < indices.end && indices.start < held.end);
        overlap.map_or(Ok(()), |held| Err(Refusal::AlreadyShared(held.clone())))
    }

    /// Gives up the unused ones among `indices`, if the next lease of their range would be there.
    pub(super) fn skip(&mut self, indices: &Range<u64>) -> Result<(), Refusal> {
        self.check_doubt()?;
        for range in self.ranges.iter_mut().filter(|range| indices.contains(&range.next)) {
            range.next = indices.end.min(range.indices.end);
        }
        Ok(())
    }

    pub(super) fn check_doubt(&self) -> Result<(), Refusal> {
        self.doubt.clone().map_or(Ok(()), |doubt| Err(Refusal::Doubted(doubt)))
    }

    /// Whether the ranges are in order within themselves, within the key, and apart.
    pub(super) fn is_sound(&self, capacity: u64) -> bool {
        let mut ranges: Vec<_> = self.ranges.iter().collect();
        ranges.sort_by_key(|range| range.indices.start);
        let marks = ranges.iter().flat_map(|it| [it.indices.start, it.next, it.indices.end]);
        marks.chain([capacity]).is_sorted()
    }
}

/// Indices that one signer has to itself.
pub(super) struct Lease {
    pub indices: Range<u64>,
    /// The first index of the range that they came from. All from there up to these are spent.
    pub range_start: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn account() -> Account {
        Account { ranges: [8..12, 2..4].map(SharedRange::new).into(), ..Account::new(0) }
    }

    #[test]
    fn leases_give_each_index_once() {
        let mut account = account();
        let leases = std::iter::from_fn(|| Some(account.lease(3).ok()?.indices));
        assert_eq!(leases.collect::<Vec<_>>(), [8..11, 11..12, 2..4]);
        assert_eq!(account.refusal(), Some(Refusal::NoneShared));
    }

    #[test]
    fn a_range_that_touches_a_held_index_is_refused_even_after_retirement() {
        let mut account = account();
        account.ranges[0].retired = true;
        for indices in (0..14).flat_map(|start| (start + 1..15).map(move |end| start..end)) {
            let is_held = indices.clone().any(|index| matches!(index, 2..4 | 8..12));
            assert_eq!(account.admit(&indices).is_err(), is_held, "{indices:?}");
        }
    }

    #[test]
    fn ranges_that_overlap_or_pass_the_key_are_not_sound() {
        let mut account = account();
        assert!(account.is_sound(12) && !account.is_sound(11));
        account.ranges.push(SharedRange::new(3..5));
        assert!(!account.is_sound(12));
    }
}
