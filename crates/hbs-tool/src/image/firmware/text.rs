//! What Intel HEX and S-record files share: encodings, line ends, comments and hex digits.

use std::borrow::Cow;

use anyhow::{Result, bail, ensure};

/// How much of a file decides its format.
pub const SNIFF: usize = 64 << 10;

pub enum Format {
    IntelHex,
    SRecord,
}

/// Tells a file of records from a raw binary. It errs towards records: a damaged HEX file must get
/// an error, and never be signed as the text that it is.
pub fn detect(file: &[u8]) -> Option<Format> {
    let start = decode(&file[..file.len().min(SNIFF)]);
    let text = start.trim_matches('\0');
    // A binary may hold records as strings, but among much that is not text.
    let is_binary = |c: &char| *c == '\u{fffd}' || c.is_control() && !c.is_whitespace();
    if text.chars().filter(is_binary).count() > 1 + text.len() / 64 {
        return None;
    }
    // The shortest record of either format has eight digits after its mark.
    let follows = |line: &str, mark: &[char]| {
        line.match_indices(mark).any(|(at, _)| {
            let begins_word = !line[..at].ends_with(char::is_alphanumeric);
            let digits = line[at + 1..].chars().filter(|c| *c != ' ');
            begins_word && digits.take(8).filter(char::is_ascii_hexdigit).count() == 8
        })
    };
    lines(text).find_map(|(_, line)| {
        let intel = follows(line, &[':']).then_some(Format::IntelHex);
        intel.or_else(|| follows(line, &['S', 's']).then_some(Format::SRecord))
    })
}

/// Decodes UTF-8, or UTF-16 as PowerShell writes it.
pub fn decode(file: &[u8]) -> Cow<'_, str> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        Cow::Owned(String::from_utf16_lossy(&units))
    };
    match file {
        [0xff, 0xfe, ..] | [b':' | b'S', 0, b'0'..=b'9', 0, ..] => utf16(file, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, b':' | b'S', 0, b'0'..=b'9', ..] => utf16(file, u16::from_be_bytes),
        _ => String::from_utf8_lossy(file),
    }
}

/// The lines that are neither blank nor comments, trimmed, with their numbers.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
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
pub fn record(digits: &str, uncounted: usize, sum: u8) -> Result<Vec<u8>> {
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

/// Passes each record to `read`, which says whether it was the end record.
pub fn read_records(
    text: &str,
    end_record: &str,
    mut read: impl FnMut(usize, &str) -> Result<bool>,
) -> Result<()> {
    let (mut end, mut last) = (None, 0);
    for (number, line) in lines(text) {
        if let Some(end) = end {
            bail!(
                "line {number} follows the end record on line {end}; if files were joined, keep \
                 only the last end record"
            );
        }
        if read(number, line).map_err(|error| error.context(format!("line {number}")))? {
            end = Some(number);
        }
        last = number;
    }
    ensure!(
        end.is_some(),
        "the end record ({end_record}) is missing after line {last}; the file may be cut short"
    );
    Ok(())
}

pub fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
