//! TI-TXT: lines of bytes in hex, `@ADDRESS` before each run of them, and `q` at the end.

use anyhow::{Context, Result};

use super::records;
use super::segments::{Origin, Segments};

pub fn read(file: &str) -> Result<Segments> {
    let mut segments = Segments::default();
    let mut next_address = None;
    records::read_all(file, "q", |number, line| {
        if line.eq_ignore_ascii_case("q") {
            return Ok(records::Kind::End);
        }
        if line.starts_with('@') {
            next_address = Some(address(line).context("an address is '@' and 1 to 8 hex digits")?);
            return Ok(records::Kind::More);
        }
        let address = next_address.context("TI-TXT starts with an address, such as @8000")?;
        let data = line.split_whitespace().map(byte).collect::<Option<Vec<_>>>();
        let data =
            data.context("a line of TI-TXT holds pairs of hex digits, with spaces between")?;
        segments.add(address, &data, Origin::Line(number))?;
        next_address = Some(address + data.len() as u64);
        Ok(records::Kind::More)
    })?;
    Ok(segments)
}

/// The address that a line sets, if it is such a line.
pub fn address(line: &str) -> Option<u64> {
    let digits = line.strip_prefix('@').filter(|digits| !digits.starts_with('+'))?;
    u32::from_str_radix(digits, 16).ok().map(u64::from)
}

fn byte(digits: &str) -> Option<u8> {
    let mut byte = [0];
    hex::decode_to_slice(digits, &mut byte).ok()?;
    Some(byte[0])
}
