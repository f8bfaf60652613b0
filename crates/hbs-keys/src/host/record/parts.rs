//! The parts into which a key has been split, and their labels.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::str::FromStr;

use super::file::{self, Line};
use crate::host::witness::{LockedWitness, Witness};
use crate::shared::Pool;
use crate::{Custody, Error, KeyInfo, Result};

const MAX_LABEL_LEN: usize = 200;

/// A part's name for people: 1 to 200 characters, with no control character.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label(String);

impl Label {
    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Label {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let fits = (1..=MAX_LABEL_LEN).contains(&text.chars().count());
        if !fits || text.contains(char::is_control) {
            return Err(Error::Request(format!(
                "a label is one line of 1 to {MAX_LABEL_LEN} characters"
            )));
        }
        Ok(Self(text.to_owned()))
    }
}

/// A range of a key's indices that is kept in one place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// The indices, spent or not.
    pub indices: Range<u64>,
    /// Its label, if it was given one.
    pub label: Option<Label>,
    /// The key file or the store that it was last seen in, if that is known.
    pub place: Option<String>,
    /// How many of the indices are not known to be spent. A part that signs elsewhere has fewer.
    pub remaining: u64,
}

impl Custody {
    /// The parts of a key that this custody knows of, and those in `pool`, in rising order.
    /// Together they cover the whole key. `key` was read from `path`.
    pub fn parts(&self, key: &KeyInfo, path: &Path, pool: Option<&mut Pool>) -> Result<Vec<Part>> {
        // A split takes from the top of a part, so a part keeps its first index for life.
        let mut known: BTreeMap<u64, Part> = BTreeMap::new();
        let mut learn = |mut part: Part| {
            let earlier = known.remove(&part.indices.start);
            part.label = part.label.or(earlier.and_then(|earlier| earlier.label));
            known.insert(part.indices.start, part);
        };
        file::read(self, &key.public, |line| {
            if let Line::Part { indices, place, label } = line {
                learn(Part::unspent(indices, Some(place), label));
            }
        })?;
        if !key.range.is_empty() {
            let part = Part::unspent(key.range.clone(), Some(place_of(path)), None);
            learn(Part { remaining: key.remaining(), ..part });
        }
        if let Some(pool) = pool {
            for range in pool.ranges()? {
                let remaining = range.remaining();
                let part = Part::unspent(range.indices, Some(pool.store_name()), range.label);
                learn(Part { remaining, ..part });
            }
        }

        let witness = Witness::read(&self.folder, &key.public)?;
        let mut borders = BTreeSet::from([0, key.params.capacity()]);
        borders.extend(known.values().flat_map(|part| [part.indices.start, part.indices.end]));
        borders.extend(witness.moved().map(|range| range.end));
        let borders: Vec<_> = borders.range(..=key.params.capacity()).copied().collect();
        let parts = borders.array_windows().map(|&[start, end]| {
            let part = known.remove(&start).unwrap_or(Part::unspent(start..end, None, None));
            let spent: u64 = witness.spent(start..end).map(|it| it.end - it.start).sum();
            Part { indices: start..end, remaining: part.remaining.min(end - start - spent), ..part }
        });
        Ok(parts.collect())
    }

    /// Puts on record where a key file lies, and its label. Without one, it keeps any that it has.
    pub fn label(&self, key_file: &Path, label: Option<Label>) -> Result<()> {
        let key = KeyInfo::read(key_file)?;
        if key.range.is_empty() {
            return Err(Error::Request("this key file has no indices to label".into()));
        }
        let _locked =
            LockedWitness::acquire(&self.folder, &key.public, &mut self.wait_for(key_file))?;
        let line = Line::Part { indices: key.range, place: place_of(key_file), label };
        file::Writer::open(self, &key.public)?.append(&line)
    }
}

impl Part {
    fn unspent(indices: Range<u64>, place: Option<String>, label: Option<Label>) -> Self {
        Self { remaining: indices.end - indices.start, indices, label, place }
    }
}

fn place_of(path: &Path) -> String {
    std::path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().into_owned()
}
