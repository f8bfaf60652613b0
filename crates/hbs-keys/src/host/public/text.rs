//! Keys as text: PEM, hex and Base64.

use base64ct::{Base64, Encoding};
use hbs_core::PublicKey;

use super::{DecodeError, to_der};

const LABELS: [&str; 3] = ["PUBLIC KEY", "CERTIFICATE", "X509 CERTIFICATE"];

/// The key as a PEM `PUBLIC KEY` (RFC 7468).
pub fn to_pem(key: &PublicKey) -> String {
    let lines: Vec<_> = to_der(key).chunks(48).map(Base64::encode_string).collect();
    format!("-----BEGIN PUBLIC KEY-----\n{}\n-----END PUBLIC KEY-----\n", lines.join("\n"))
}

/// The binary blocks in a text, or `None` if the input is binary itself.
///
/// PEM parsers keep to the RFC's strict grammar, which a key pasted into a mail or a YAML file no
/// longer meets, so this finds the blocks itself.
pub(super) fn unwrap(input: &[u8]) -> Result<Option<Vec<Vec<u8>>>, DecodeError> {
    let text = match input {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        // Every raw key, and so every DER form of one, has a zero byte.
        _ if input.contains(&0) => return Ok(None),
        _ => String::from_utf8_lossy(input).into_owned(),
    };
    let text = text.trim_start_matches('\u{FEFF}');
    if text.contains("-----BEGIN ") {
        return pem(text).map(Some);
    }
    let words = text.split(|c: char| c.is_whitespace() || c == ':' || c == ',');
    let digits: String =
        words.map(|w| w.trim_start_matches("0x").trim_start_matches("0X")).collect();
    let bytes = if digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        hex::decode(digits).map_err(|_| DecodeError::Text("it has an odd number of hex digits"))?
    } else {
        match base64(text) {
            Some(bytes) => bytes,
            None => return Ok(None),
        }
    };
    Ok(Some(vec![bytes]))
}

fn pem(text: &str) -> Result<Vec<Vec<u8>>, DecodeError> {
    let mut blocks = Vec::new();
    for block in text.split("-----BEGIN ").skip(1) {
        let Some((label, rest)) = block.split_once("-----") else { continue };
        if LABELS.contains(&label) {
            let end = rest.split_once(&format!("-----END {label}-----"));
            let (body, _) = end.ok_or(DecodeError::Text("its PEM block has no END line"))?;
            blocks.push(base64(body).ok_or(DecodeError::Text("its PEM block is not Base64"))?);
        }
    }
    if blocks.is_empty() {
        return Err(DecodeError::Text("it has no PEM block of a PUBLIC KEY or a CERTIFICATE"));
    }
    Ok(blocks)
}

fn base64(text: &str) -> Option<Vec<u8>> {
    Base64::decode_vec(&text.split_whitespace().collect::<String>()).ok()
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(&units)
}
