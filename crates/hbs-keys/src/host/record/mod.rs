//! The record of a key's signatures. A key file's record lies beside its witness, and a shared
//! key's is in its store. An entry is durable before its signature is returned.

pub(crate) mod file;
mod parts;

use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use self::file::Line;
pub use self::parts::{Label, Part};
use crate::{Custody, KeyInfo, Result, Signed};

/// The most characters of a name that go on record.
const MAX_TEXT_LEN: usize = 1024;

/// What the record is to say about a message.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Description {
    /// What is signed, such as a file's name.
    pub name: String,
    /// Who signs. By default it is `user@host`.
    pub signer: String,
}

impl Description {
    /// A message with this name, signed by this user on this machine.
    pub fn named(name: impl Into<String>) -> Self {
        let user = whoami::username().unwrap_or_default();
        let host = whoami::hostname().unwrap_or_default();
        Self { name: name.into(), signer: format!("{user}@{host}") }
    }

    /// The entry for a signature that was made just now.
    pub(crate) fn entry(&self, signed: &Signed) -> Entry {
        Entry {
            name: storable(&self.name),
            signer: storable(&self.signer),
            ..Entry::new(signed.index, signed.sha256, Sha256::digest(&signed.signature).into())
        }
    }
}

/// Cuts a text to the limit, and replaces NUL, which databases do not store.
fn storable(text: &str) -> String {
    let replace = |c| if c == '\0' { char::REPLACEMENT_CHARACTER } else { c };
    text.chars().take(MAX_TEXT_LEN).map(replace).collect()
}

/// One signature on record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The signature's index.
    pub index: u64,
    /// The message's SHA-256.
    pub digest: [u8; 32],
    /// The SHA-256 of the signature in its wire format.
    pub signature_digest: [u8; 32],
    /// When it went on record. It is kept to the second.
    pub time: SystemTime,
    /// What was signed. It may hold control characters.
    pub name: String,
    /// Who signed, in the signer's own words. It may hold control characters.
    pub signer: String,
}

impl Entry {
    /// An entry with the present time and no names.
    pub fn new(index: u64, digest: [u8; 32], signature_digest: [u8; 32]) -> Self {
        let time = SystemTime::now();
        Self { index, digest, signature_digest, time, name: String::new(), signer: String::new() }
    }

    /// Whether this is the entry of `signature`.
    pub fn is_of(&self, signature: &[u8]) -> bool {
        self.signature_digest[..] == Sha256::digest(signature)[..]
    }
}

/// Indices that can no longer sign, and have no entry.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// The indices.
    pub indices: Range<u64>,
    /// Whether a recovery retired them. If not, a signer took them or they were skipped.
    pub retired: bool,
}

/// All that is on record for a key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record {
    /// The signatures, by rising index.
    pub entries: Vec<Entry>,
    /// The burnt indices, in rising order.
    pub gaps: Vec<Gap>,
}

impl Record {
    /// `spent` has all the indices that can no longer sign. The entries are taken out of it.
    pub(crate) fn new(mut entries: Vec<Entry>, mut spent: Vec<Gap>) -> Self {
        entries.sort_by_key(|entry| entry.index);
        spent.sort_by_key(|gap| gap.indices.start);
        let mut gaps = Vec::new();
        for Gap { indices, retired } in spent {
            let mut start = indices.start;
            for entry in within(&entries, &indices) {
                gaps.extend(
                    (start < entry.index).then_some(Gap { indices: start..entry.index, retired }),
                );
                start = entry.index + 1;
            }
            gaps.extend(
                (start < indices.end).then_some(Gap { indices: start..indices.end, retired }),
            );
        }
        Self { entries, gaps }
    }

    /// The entries for an index. There are several only if a one-time key has signed twice.
    pub fn at(&self, index: u64) -> &[Entry] {
        within(&self.entries, &(index..index.saturating_add(1)))
    }
}

fn within<'a>(sorted: &'a [Entry], indices: &Range<u64>) -> &'a [Entry] {
    let below = |bound| sorted.partition_point(|entry| entry.index < bound);
    &sorted[below(indices.start)..below(indices.end)]
}

impl Custody {
    /// What any part of this key file's key has signed under this custody, and the gaps in this
    /// file's own range. It does not wait for a signer.
    pub fn record(&self, key_file: &Path) -> Result<Record> {
        let key = KeyInfo::read(key_file)?;
        let mut entries = Vec::new();
        file::read(self, &key.public, |line| {
            if let Line::Signature(entry) = line {
                entries.push(entry);
            }
        })?;
        let spent = Gap { indices: key.range.start..key.next_index, retired: false };
        Ok(Record::new(entries, vec![spent]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gaps_are_the_spent_indices_without_an_entry() {
        for signed in 0..1u32 << 8 {
            let is_signed = |index: &u64| signed >> index & 1 == 1;
            let entries = (0..8).rev().filter(is_signed).map(|it| Entry::new(it, [0; 32], [0; 32]));
            let spent = [(4..7, true), (1..3, false), (3..3, true)];
            let spent = spent.map(|(indices, retired)| Gap { indices, retired });
            let record = Record::new(entries.collect(), spent.into());

            let found: Vec<_> = record.gaps.iter().flat_map(|gap| gap.indices.clone()).collect();
            let expected: Vec<_> =
                [1, 2, 4, 5, 6].into_iter().filter(|it| !is_signed(it)).collect();
            assert_eq!(found, expected);
            assert!(record.gaps.iter().all(|gap| gap.retired == (gap.indices.start >= 4)));
            assert!(record.gaps.iter().all(|gap| !gap.indices.is_empty()));
        }
    }
}
