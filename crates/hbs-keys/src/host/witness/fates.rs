//! Who may still use each index of one public key.

use std::fmt::Write;
use std::ops::Range;

use sha2::{Digest, Sha256};

pub(super) const MAGIC: &str = "hbs witness ";
const VERSION: u8 = 1;

/// What became of an index. A later fate compares as greater, and an index only moves to a later
/// one, so facts can be added in any order and any number of times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fate {
    /// In a key file that is this many splits away from the original.
    Held(u32),
    Spent,
}

/// Disjoint intervals in rising order. An index in none of them is with the original key file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Fates(Vec<(Range<u64>, Fate)>);

impl Fates {
    /// Records that the indices in `range` have come at least as far as `fate`.
    pub fn raise(&mut self, range: Range<u64>, fate: Fate) {
        let mut cuts = vec![range.start, range.end];
        cuts.extend(self.0.iter().flat_map(|(range, _)| [range.start, range.end]));
        cuts.sort_unstable();
        cuts.dedup();
        let mut merged: Vec<(Range<u64>, Fate)> = Vec::new();
        for &[start, end] in cuts.array_windows() {
            let old = self.fate(start);
            let fate = if range.contains(&start) { old.max(fate) } else { old };
            match merged.last_mut() {
                Some((last, same)) if last.end == start && *same == fate => last.end = end,
                _ if fate == Fate::Held(0) => {}
                _ => merged.push((start..end, fate)),
            }
        }
        self.0 = merged;
    }

    fn fate(&self, index: u64) -> Fate {
        let entry = self.0.get(self.0.partition_point(|(range, _)| range.end <= index));
        entry.filter(|(range, _)| range.contains(&index)).map_or(Fate::Held(0), |(_, fate)| *fate)
    }

    /// The parts of `range` that a key file of this generation may not use, lowest first.
    pub fn barred(
        &self,
        range: Range<u64>,
        generation: u32,
    ) -> impl Iterator<Item = (Range<u64>, Fate)> {
        self.0
            .iter()
            .filter(move |(_, fate)| *fate > Fate::Held(generation))
            .map(move |(r, fate)| (r.start.max(range.start)..r.end.min(range.end), *fate))
            .filter(|(part, _)| !part.is_empty())
    }

    /// The lowest run in `range` that a key file of this generation may use; it may be empty.
    pub fn first_free(&self, range: Range<u64>, generation: u32) -> Range<u64> {
        let mut start = range.start;
        for (part, _) in self.barred(range.clone(), generation) {
            if part.start > start {
                return start..part.start;
            }
            start = part.end;
        }
        start..range.end
    }

    /// The text of a witness file. `key` is the public key's fingerprint.
    pub fn encode(&self, key: &str) -> String {
        let mut text = format!("{MAGIC}{VERSION}\nkey {key}\n");
        for (Range { start, end }, fate) in &self.0 {
            match fate {
                Fate::Spent => writeln!(text, "spent {start} {end}"),
                Fate::Held(generation) => writeln!(text, "moved {start} {end} {generation}"),
            }
            .expect("a string takes any text");
        }
        let check = check_line(&text);
        text + &check
    }

    /// The version of an intact witness that is not ours. All versions share the first and last line.
    pub fn other_version(bytes: &[u8]) -> Option<u8> {
        let text = str::from_utf8(bytes).ok()?;
        let (body, check) = text.split_at(text.rfind("sha256 ")?);
        let version = body.lines().next()?.strip_prefix(MAGIC)?.parse().ok()?;
        (version != VERSION && check == check_line(body)).then_some(version)
    }

    /// Accepts only what `encode` writes for this key, which also checks the checksum.
    pub fn decode(bytes: &[u8], key: &str) -> Option<Self> {
        let text = str::from_utf8(bytes).ok()?;
        let mut entries: Vec<(Range<u64>, Fate)> = Vec::new();
        for line in text.lines().skip(2) {
            let (start, end, fate) = match line.split(' ').collect::<Vec<_>>()[..] {
                ["spent", start, end] => (start, end, Fate::Spent),
                ["moved", start, end, to] => (start, end, Fate::Held(to.parse().ok()?)),
                _ => break,
            };
            let range = start.parse().ok()?..end.parse().ok()?;
            if range.is_empty() || entries.last().is_some_and(|(last, _)| last.end > range.start) {
                return None;
            }
            entries.push((range, fate));
        }
        Some(Self(entries)).filter(|fates| fates.encode(key) == text)
    }
}

fn check_line(body: &str) -> String {
    format!("sha256 {}\n", hex::encode(Sha256::digest(body)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Fates {
        let mut fates = Fates::default();
        fates.raise(16..32, Fate::Held(1));
        fates.raise(0..3, Fate::Spent);
        fates.raise(16..18, Fate::Spent);
        fates
    }

    #[test]
    fn agrees_with_a_table_of_every_index() {
        let ranges: Vec<_> = (0..5).flat_map(|a| (a..5).map(move |b| a..b)).collect();
        let kinds = [Fate::Held(0), Fate::Held(1), Fate::Spent];
        let facts: Vec<_> = ranges.iter().flat_map(|r| kinds.map(|f| (r.clone(), f))).collect();
        for (a, b) in facts.iter().flat_map(|a| facts.iter().map(move |b| (a, b))) {
            for c in &facts {
                let mut fates = Fates::default();
                let mut table = [Fate::Held(0); 5];
                for (range, fate) in [a, b, c] {
                    fates.raise(range.clone(), *fate);
                    range.clone().for_each(|i| table[i as usize] = table[i as usize].max(*fate));
                }
                assert_eq!([0, 1, 2, 3, 4].map(|index| fates.fate(index)), table);
            }
        }
    }

    #[test]
    fn an_old_copy_keeps_only_what_no_other_file_has() {
        assert_eq!(sample().first_free(0..32, 0), 3..16);
        assert_eq!(sample().first_free(16..32, 1), 18..32);
        assert!(sample().first_free(16..32, 0).is_empty());
    }

    #[test]
    fn version_1_reads_back_and_any_damage_is_seen() {
        let body = "hbs witness 1\nkey ab\nspent 0 3\nspent 16 18\nmoved 18 32 1\n";
        let text = format!("{body}sha256 {}\n", hex::encode(Sha256::digest(body))).into_bytes();
        assert_eq!(Fates::decode(&text, "ab"), Some(sample()));
        assert_eq!(Fates::decode(&text, "cd"), None);
        for at in 0..text.len() {
            let mut flipped = text.clone();
            flipped[at] ^= 1;
            assert_eq!(Fates::decode(&flipped, "ab"), None);
            assert_eq!(Fates::decode(&text[..at], "ab"), None);
            assert_eq!(Fates::other_version(&flipped), None);
        }
        let later = "hbs witness 2\nanything\n";
        assert_eq!(
            Fates::other_version((later.to_owned() + &check_line(later)).as_bytes()),
            Some(2)
        );
    }
}
