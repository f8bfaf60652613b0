//! Distinguished names.

use std::fmt::{self, Write};
use std::str::FromStr;

use const_oid::ObjectIdentifier;
use const_oid::db::rfc4519::{
    COMMON_NAME, COUNTRY_NAME, ORGANIZATION_NAME, ORGANIZATIONAL_UNIT_NAME,
};
use der::asn1::{BmpString, Ia5StringRef, PrintableStringRef};
use der::{Any, Tag, Tagged};
use x509_cert::attr::AttributeTypeAndValue;
use x509_cert::name::{RdnSequence, RelativeDistinguishedName};

use crate::{Error, Result};

/// The longest name that is read from text, in bytes.
const MAX_TEXT_LEN: usize = 4096;
/// RFC 5280, appendix A, bounds the values of these attributes to `MAX_VALUE_CHARS`.
const BOUNDED: [ObjectIdentifier; 3] = [COMMON_NAME, ORGANIZATION_NAME, ORGANIZATIONAL_UNIT_NAME];
const MAX_VALUE_CHARS: usize = 64;

/// A distinguished name. Its text is that of RFC 4514: `CN=Release key,O=Example\, Inc.,C=DE`.
///
/// It is displayed as one line, in which a character that could steer a terminal is escaped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name(pub(crate) x509_cert::name::Name);

impl Name {
    /// Whether both name the same entity (RFC 5280, section 7.1): the string type, the case and
    /// extra spaces do not count. Unicode's normal forms are not applied.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        self == other || self.0.iter_rdn().map(folded).eq(other.0.iter_rdn().map(folded))
    }
}

/// An attribute's value, as it is compared.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Folded<'a> {
    Words(Vec<String>),
    Other(&'a Any),
}

fn folded(rdn: &RelativeDistinguishedName) -> Vec<(ObjectIdentifier, Folded<'_>)> {
    let mut attributes = Vec::new();
    for AttributeTypeAndValue { oid, value } in rdn.iter() {
        let value = match text_of(value) {
            Some(text) => Folded::Words(text.split_whitespace().map(str::to_lowercase).collect()),
            None => Folded::Other(value),
        };
        attributes.push((*oid, value));
    }
    attributes.sort();
    attributes
}

/// The text of a value that is a valid string of its type.
fn text_of(value: &Any) -> Option<String> {
    match value.tag() {
        Tag::Utf8String => value.decode_as().ok(),
        Tag::PrintableString => Some(PrintableStringRef::try_from(value).ok()?.to_string()),
        Tag::Ia5String => Some(Ia5StringRef::try_from(value).ok()?.to_string()),
        Tag::BmpString => Some(value.decode_as::<BmpString>().ok()?.to_string()),
        _ => None,
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() > MAX_TEXT_LEN {
            return Err(Error::Limit(format!("a name may have {MAX_TEXT_LEN} bytes at most")));
        }
        if text.starts_with('/') {
            return Err(not_a_name("its parts are joined by commas, not by slashes"));
        }
        let mut sequence = RdnSequence::default();
        // RFC 4514, section 2.1: the text starts with the last part.
        for part in split_unescaped(text, ',').into_iter().rev() {
            let attributes = split_unescaped(part, '+').into_iter().map(attribute);
            let attributes = attributes.collect::<Result<Vec<_>>>()?;
            sequence.push(attributes.try_into().map_err(Error::encoding)?);
        }
        Ok(Self(x509_cert::name::Name::hazmat_from_rdn_sequence(sequence)))
    }
}

fn not_a_name(cause: &str) -> Error {
    Error::Malformed(format!(
        "{cause}; write a name as `CN=Release key,O=Example,C=DE`, with a backslash before each \
         comma, plus sign or backslash inside a value"
    ))
}

fn split_unescaped(text: &str, separator: char) -> Vec<&str> {
    let mut is_escaped = false;
    let separates = |character| {
        let separates = character == separator && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        separates
    };
    text.split(separates).collect()
}

fn ends_in_escape(text: &str) -> bool {
    text.chars().rev().take_while(|&character| character == '\\').count() % 2 == 1
}

/// Reads `TYPE=value`. Spaces around either half do not count, unless they are escaped.
fn attribute(text: &str) -> Result<AttributeTypeAndValue> {
    let (kind, padded) = text.split_once('=').ok_or_else(|| not_a_name("a part has no `=`"))?;
    let kind = kind.trim();
    let refuse = |cause: &str| not_a_name(&format!("`{}` {cause}", kind.escape_debug()));
    let value = match padded.trim() {
        "" => return Err(refuse("has no value")),
        value if !ends_in_escape(value) => value.to_owned(),
        value if padded.trim_start()[value.len()..].starts_with(' ') => format!("{value} "),
        _ => return Err(refuse("ends in a lone backslash")),
    };
    if AttributeTypeAndValue::from_str(&format!("{kind}=any")).is_err() {
        return Err(refuse("is no known attribute"));
    }
    // The parser would drop half of a hex escape at the end.
    let is_cut = value.strip_suffix(|it: char| it.is_ascii_hexdigit()).is_some_and(ends_in_escape);
    let attribute = AttributeTypeAndValue::from_str(&format!("{kind}={value}")).ok();
    let attribute = attribute
        .filter(|_| !is_cut)
        .ok_or_else(|| refuse("has a backslash or a leading `#` that is not escaped"))?;
    let length = text_of(&attribute.value)
        .ok_or_else(|| refuse("has a character that this attribute cannot hold"))?
        .chars()
        .count();
    if attribute.oid == COUNTRY_NAME && length != 2 {
        return Err(refuse("takes a country's two letters"));
    }
    if BOUNDED.contains(&attribute.oid) && length > MAX_VALUE_CHARS {
        return Err(refuse(&format!("may have {MAX_VALUE_CHARS} characters at most")));
    }
    Ok(attribute)
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for character in self.0.to_string().chars() {
            if steers_a_terminal(character) {
                // RFC 4514, section 2.4, lets any character be escaped, byte by byte.
                character.to_string().bytes().try_for_each(|byte| write!(f, "\\{byte:02x}"))?;
            } else {
                f.write_char(character)?;
            }
        }
        Ok(())
    }
}

/// Control characters, line separators, and the invisible marks that reorder or hide text.
fn steers_a_terminal(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61C}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{206F}' | '\u{FEFF}'
        )
}
