//! The file `FINGERPRINT.record` beside the witness. `docs/key-formats.md` has the layout.
//!
//! It only grows, a line at a time. Each line has its own checksum, so a line that a crash tore
//! costs no other.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use hbs_core::PublicKey;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use sha2::{Digest, Sha256};

use super::{Entry, Label, storable};
use crate::host::disk::{self, Appender};
use crate::{Custody, Error, Notice, Result, public};

const MAGIC: &str = "hbs record ";
const VERSION: u8 = 1;
/// Two texts of the greatest length, with every byte escaped, fit well within this.
const MAX_LINE_LEN: u64 = 32 << 10;
/// The bytes of a line's SHA-256 that close it.
const CHECK_LEN: usize = 8;
/// These are written as `%XX`, like all that is not ASCII.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Line {
    Signature(Entry),
    /// Where some indices went. It updates earlier lines with the same first index.
    Part {
        indices: Range<u64>,
        place: String,
        label: Option<Label>,
    },
    /// Indices have left their key file for the account with this epoch. The `Part` line that
    /// follows says that they have arrived.
    Sharing {
        indices: Range<u64>,
        epoch: u64,
    },
}

impl Line {
    fn encode(&self) -> String {
        let escape = |text: &str| utf8_percent_encode(&storable(text), ESCAPED).to_string();
        let body = match self {
            Self::Signature(entry) => format!(
                "signature {} {} {} {} {} {}",
                entry.index,
                entry.time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
                hex::encode(entry.digest),
                hex::encode(entry.signature_digest),
                escape(&entry.name),
                escape(&entry.signer),
            ),
            Self::Part { indices: Range { start, end }, place, label } => {
                let label = label.as_ref().map_or("", Label::as_str);
                format!("part {start} {end} {} {}", escape(place), escape(label))
            }
            Self::Sharing { indices: Range { start, end }, epoch } => {
                format!("sharing {start} {end} {epoch}")
            }
        };
        format!("{body} {}\n", check(&body))
    }

    fn decode(line: &str) -> Option<Self> {
        let (body, _) = line.rsplit_once(' ').filter(|(body, found)| check(body) == *found)?;
        let text = |field| Some(percent_decode_str(field).decode_utf8().ok()?.into_owned());
        let digest = |field| hex::FromHex::from_hex(field).ok();
        let range = |start: &str, end: &str| {
            Some(start.parse().ok()?..end.parse().ok()?).filter(|it: &Range<u64>| !it.is_empty())
        };
        Some(match body.split(' ').collect::<Vec<_>>()[..] {
            ["signature", index, time, message, signature, name, signer] => {
                Self::Signature(Entry {
                    index: index.parse().ok()?,
                    digest: digest(message)?,
                    signature_digest: digest(signature)?,
                    time: UNIX_EPOCH.checked_add(Duration::from_secs(time.parse().ok()?))?,
                    name: text(name)?,
                    signer: text(signer)?,
                })
            }
            ["part", start, end, place, label] => Self::Part {
                indices: range(start, end)?,
                place: text(place)?,
                label: text(label)?.parse().ok(),
            },
            ["sharing", start, end, epoch] => {
                Self::Sharing { indices: range(start, end)?, epoch: epoch.parse().ok()? }
            }
            _ => return None,
        })
    }
}

fn check(body: &str) -> String {
    hex::encode(&Sha256::digest(body)[..CHECK_LEN])
}

/// Whether a file that starts with these bytes claims to be a record.
pub(crate) fn recognizes(start: &[u8]) -> bool {
    start.starts_with(MAGIC.as_bytes())
}

fn path_of(custody: &Custody, key: &PublicKey) -> PathBuf {
    custody.folder.join(public::fingerprint(key)).with_extension("record")
}

fn unusable(error: Error) -> Error {
    Error::Record(Box::new(error))
}

/// Whether `line` is the file's first. Fails if it is that of another version.
fn is_header(line: &str, path: &Path) -> Result<bool> {
    match line.strip_prefix(MAGIC).and_then(|version| version.parse().ok()) {
        Some(VERSION) => Ok(true),
        Some(version) => Err(Error::Version { path: path.to_owned(), version }),
        None => Ok(false),
    }
}

/// Reads a line without its end, and without the byte-order mark that an editor may have added.
fn next_line(reader: &mut impl BufRead, path: &Path) -> Result<Option<String>> {
    let mut line = Vec::new();
    let read = reader.take(MAX_LINE_LEN).read_until(b'\n', &mut line);
    let length = read.map_err(Error::io("read", path)).map_err(unusable)?;
    let text = String::from_utf8_lossy(&line);
    Ok((length > 0).then(|| text.trim_start_matches('\u{FEFF}').trim_end().to_owned()))
}

/// Shows `take` each whole line, oldest first. A key without a file has none.
pub(crate) fn read(custody: &Custody, key: &PublicKey, mut take: impl FnMut(Line)) -> Result<()> {
    let path = path_of(custody, key);
    let mut reader = match disk::open(&path) {
        Err(error) if error.is_not_found() => return Ok(()),
        opened => BufReader::new(opened.map_err(unusable)?),
    };
    let mut damaged = 0;
    while let Some(text) = next_line(&mut reader, &path)? {
        match Line::decode(&text) {
            Some(line) => take(line),
            None if text.is_empty() || is_header(&text, &path)? => {}
            None => damaged += 1,
        }
    }
    if damaged > 0 {
        custody.notice(Notice::RecordDamaged { path, lines: damaged });
    }
    Ok(())
}

/// A record that is open for more lines. Its user holds the witness's lock.
pub(crate) struct Writer {
    file: Appender,
    is_empty: bool,
}

impl Writer {
    /// Call it before spending anything: it shows that the record may be written.
    pub fn open(custody: &Custody, key: &PublicKey) -> Result<Self> {
        let path = path_of(custody, key);
        let file = Appender::open(&path).map_err(unusable)?;
        let first = next_line(&mut BufReader::new(file.reader()), &path)?;
        first.as_ref().map(|first| is_header(first, &path)).transpose()?;
        Ok(Self { file, is_empty: first.is_none() })
    }

    /// Returns when the line is on the disk.
    pub fn append(&mut self, line: &Line) -> Result<()> {
        let header = if self.is_empty { format!("{MAGIC}{VERSION}\n") } else { String::new() };
        self.file.append_lines(&(header + &line.encode())).map_err(unusable)?;
        self.is_empty = false;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples() -> [Line; 4] {
        let entry = Entry {
            time: UNIX_EPOCH + Duration::from_secs(1),
            name: "a b%20\n\u{1b}é".into(),
            ..Entry::new(u64::MAX, [1; 32], [2; 32])
        };
        [
            Line::Signature(entry),
            Line::Part { indices: 1..2, place: "a b".into(), label: "the vault".parse().ok() },
            Line::Part { indices: 1..2, place: String::new(), label: None },
            Line::Sharing { indices: 1..2, epoch: u64::MAX },
        ]
    }

    #[test]
    fn a_line_reads_back_and_any_damage_is_seen() {
        for line in samples() {
            let text = line.encode().trim_end().to_owned();
            assert!(text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()));
            assert_eq!(Line::decode(&text), Some(line));
            for at in 0..text.len() {
                let mut flipped = text.clone().into_bytes();
                flipped[at] ^= 1;
                assert_eq!(Line::decode(str::from_utf8(&flipped).unwrap()), None);
                assert_eq!(Line::decode(&text[..at]), None);
            }
        }
    }

    #[test]
    fn the_longest_line_can_be_read() {
        let long = "\u{10FFFF}".repeat(5000);
        let entry = Entry { name: long.clone(), signer: long, ..Entry::new(0, [0; 32], [0; 32]) };
        assert!(Line::Signature(entry).encode().len() < MAX_LINE_LEN as usize);
    }
}
