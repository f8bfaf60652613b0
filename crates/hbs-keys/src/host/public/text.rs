//! Keys and signatures as text: PEM, hex and Base64.

use base64ct::{Base64, Base64Unpadded, Encoding};
use hbs_core::PublicKey;

use super::{DecodeError, to_der};

/// The bytes in one line of PEM, which has 64 characters (RFC 7468, section 2).
const PEM_LINE_BYTES: usize = 48;
const PEM_BEGIN: &str = "-----BEGIN ";

/// The key as a PEM `PUBLIC KEY` (RFC 7468).
pub fn to_pem(key: &PublicKey) -> String {
    let lines: Vec<_> = to_der(key).chunks(PEM_LINE_BYTES).map(Base64::encode_string).collect();
    format!("-----BEGIN PUBLIC KEY-----\n{}\n-----END PUBLIC KEY-----\n", lines.join("\n"))
}

/// The bytes that a text spells: each PEM block that has one of `labels`, or else the whole text as
/// hex or Base64. `None` means that the input is none of these, as a binary file is.
///
/// The text may be UTF-8 or UTF-16, and may have been pasted into a mail, YAML or JSON. PEM parsers
/// keep to the RFC's strict grammar, which such a text no longer meets.
pub fn unwrap_text(input: &[u8], labels: &[&str]) -> Result<Option<Vec<Vec<u8>>>, DecodeError> {
    let (text, ..) = encoding_rs::UTF_8.decode(input);
    // Every raw key and signature, and so every DER form of one, has a zero byte.
    if text.contains('\0') {
        return Ok(None);
    }
    if text.contains(PEM_BEGIN) {
        return pem(&text, labels).map(Some);
    }
    let text = text.trim().trim_matches(['"', '\'']);
    let words = text.split(|c: char| c.is_whitespace() || c == ':' || c == ',');
    let digits: String =
        words.map(|word| word.trim_start_matches("0x").trim_start_matches("0X")).collect();
    if !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Ok(base64(text).map(|bytes| vec![bytes]));
    }
    let odd = DecodeError::Text("it has an odd number of hex digits");
    Ok(Some(vec![hex::decode(digits).map_err(|_| odd)?]))
}

/// The label of each PEM block, and the text after its BEGIN line.
pub(super) fn pem_blocks(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split(PEM_BEGIN).skip(1).filter_map(|block| block.split_once("-----"))
}

fn pem(text: &str, labels: &[&str]) -> Result<Vec<Vec<u8>>, DecodeError> {
    let decode = |(label, rest): (&str, &str)| {
        let end = rest.split_once(&format!("-----END {label}-----"));
        let (body, _) = end.ok_or(DecodeError::Text("its PEM block has no END line"))?;
        base64(body).ok_or(DecodeError::Text("its PEM block is not Base64"))
    };
    pem_blocks(text).filter(|(label, _)| labels.contains(label)).map(decode).collect()
}

/// Decodes either alphabet of RFC 4648, with or without padding. Line ends may be spelled out, as in
/// a JSON string.
fn base64(text: &str) -> Option<Vec<u8>> {
    let text = text.replace("\\r", "").replace("\\n", "").replace('-', "+").replace('_', "/");
    let digits: String = text.split_whitespace().collect();
    Base64Unpadded::decode_vec(digits.trim_end_matches('=')).ok()
}
