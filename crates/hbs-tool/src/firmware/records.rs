//! What the text formats share: encodings, line ends, comments and hex digits.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use super::{Format, ti_txt};

/// How much of a file decides its format.
pub const SNIFF_LEN: usize = 64 << 10;
/// A damaged text has at most one stray byte in this many.
const BYTES_PER_STRAY: usize = 64;
/// The digits after the mark in the shortest HEX record or S-record.
const MIN_DIGITS: usize = 8;

/// What a record means for the end of its file.
#[derive(PartialEq)]
pub enum Kind {
    /// More records must follow.
    More,
    /// The file is whole if it ends here.
    MayEnd,
    /// No record may follow.
    End,
}

/// Tells a file of records from a raw binary. It errs towards records: a damaged HEX file must get
/// an error, and never be signed as the text that it is.
pub fn detect(file: &[u8]) -> Option<Format> {
    let has_record = |line: &str, marks: &[char]| {
        line.match_indices(marks).any(|(at, _)| {
            let begins_word = !line[..at].ends_with(char::is_alphanumeric);
            let digits = line[at + 1..].chars().filter(|c| *c != ' ').take(MIN_DIGITS);
            begins_word && digits.filter(char::is_ascii_hexdigit).count() == MIN_DIGITS
        })
    };
    lines(&start_as_text(file)?).find_map(|(_, line)| {
        if has_record(line, &[':']) {
            Some(Format::Hex)
        } else if has_record(line, &['S', 's']) {
            Some(Format::Srec)
        } else {
            ti_txt::address(line).map(|_| Format::TiTxt)
        }
    })
}

/// The start of a file that is text, even if damaged. A binary may hold records as strings, but
/// among much that is not text.
pub fn start_as_text(file: &[u8]) -> Option<String> {
    let start = decode(&file[..file.len().min(SNIFF_LEN)]);
    let text = start.trim_matches('\0');
    let is_stray = |c: &char| *c == '\u{fffd}' || (c.is_control() && !c.is_whitespace());
    let strays = text.chars().filter(is_stray).count();
    (strays <= 1 + text.len() / BYTES_PER_STRAY).then(|| text.to_owned())
}

/// Decodes UTF-8 or UTF-16. A byte-order mark decides, or else the first record's mark.
pub fn decode(file: &[u8]) -> Cow<'_, str> {
    let encoding = match file {
        [b':' | b'S' | b'@', 0, b'0'..=b'9' | b'A'..=b'F', 0, ..] => UTF_16LE,
        [0, b':' | b'S' | b'@', 0, b'0'..=b'9' | b'A'..=b'F', ..] => UTF_16BE,
        _ => UTF_8,
    };
    encoding.decode(file).0
}

/// The lines that are neither blank nor comments, trimmed, with their numbers.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    // A byte-order mark, the DOS end-of-file mark, and the NUL padding of serial transfers.
    let is_padding = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\x1a' | '\0');
    let is_comment = |line: &str| line.starts_with([';', '#']) || line.starts_with("//");
    (1..)
        .zip(text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r')))
        .map(move |(number, line)| (number, line.trim_matches(is_padding)))
        .filter(move |(_, line)| !line.is_empty() && !is_comment(line))
}

/// Decodes a record that opens with a count and ends with a checksum, and returns what lies between.
/// `uncounted` bytes of it are not in the count, and all its bytes add up to `sum`.
pub fn fields(digits: &str, uncounted: usize, sum: u8) -> Result<Vec<u8>> {
    if let Some(stray) = digits.chars().find(|c| !c.is_ascii_hexdigit()) {
        bail!("{stray:?} is not a hex digit");
    }
    let Ok(bytes) = hex::decode(digits) else {
        bail!("the record has an odd number of digits; it may be cut short");
    };
    let [count, fields @ .., checksum] = &bytes[..] else {
        bail!("the record is cut short");
    };
    let expected = usize::from(*count) + uncounted;
    ensure!(
        bytes.len() == expected,
        "the record has {} bytes, but its count calls for {expected}",
        bytes.len()
    );
    let right = fields.iter().fold(sum.wrapping_sub(*count), |rest, byte| rest.wrapping_sub(*byte));
    ensure!(
        *checksum == right,
        "bad checksum {checksum:02X}, expected {right:02X}; the file is damaged, so export it again"
    );
    Ok(fields.to_vec())
}

/// Passes each record to `read` with its line's number, and checks that the file ends as it should.
pub fn read_all(
    text: &str,
    end_record: &str,
    mut read: impl FnMut(usize, &str) -> Result<Kind>,
) -> Result<()> {
    let mut last_kind = Kind::More;
    let mut last_number = 0;
    for (number, line) in lines(text) {
        ensure!(
            last_kind != Kind::End,
            "line {number} follows the end record on line {last_number}; if files were joined, \
             keep only the last end record"
        );
        last_kind = read(number, line).with_context(|| format!("line {number}"))?;
        last_number = number;
    }
    ensure!(
        last_kind != Kind::More,
        "the end record ({end_record}) is missing after line {last_number}; the file may be cut \
         short"
    );
    Ok(())
}

pub fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
