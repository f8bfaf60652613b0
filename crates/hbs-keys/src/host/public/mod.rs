//! Public keys as people have them, and as other tools want them.
//!
//! ```
//! let hex = "00000001 00000005 00000004".to_owned() + &"ab".repeat(48);
//! let key = hbs_keys::public::decode(hex.as_bytes(), None)?;
//! let pem = hbs_keys::public::to_pem(&key);
//! assert_eq!(hbs_keys::public::decode(pem.as_bytes(), None)?, key);
//! # Ok::<(), hbs_keys::public::DecodeError>(())
//! ```

mod misfit;
mod nonstandard;
mod text;
mod x509;

use std::collections::HashSet;

use hbs_core::{KeyError, PublicKey, Scheme};
use sha2::{Digest, Sha256};

pub use self::text::{to_pem, unwrap_text};
pub use self::x509::to_der;

/// The longest input that is searched for a key.
pub const MAX_LEN: usize = 4 << 20;

/// The PEM blocks that hold a key. MCUboot's proposal for LMS puts a bare LMS key under the last.
const PEM_LABELS: [&str; 4] =
    ["PUBLIC KEY", "CERTIFICATE", "X509 CERTIFICATE", "MCUBOOT LMS PUBLIC KEY"];
/// The first byte of any DER form of a key.
const DER_SEQUENCE: u8 = 0x30;
/// The lengths of the standard sets' raw keys: LMS and HSS with n = 24 and 32, then XMSS, whose key
/// has 52 bytes too for n = 24.
const RAW_LENS: [usize; 6] = [48, 52, 56, 60, 68, 132];

/// Why no public key could be read.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The input is longer than [`MAX_LEN`].
    #[error("it is larger than 4 MiB, so it is no public key or certificate")]
    TooLong,
    /// The input has no bytes.
    #[error("it is empty")]
    Empty,
    /// The input is in none of the known forms.
    #[error("it is no public key in PEM, DER, hex or raw form, and no X.509 certificate")]
    Unknown,
    /// The text around the key is broken.
    #[error("{0}; copy the key again from its source")]
    Text(&'static str),
    /// The DER is broken.
    #[error("its DER is damaged or cut short ({0}); copy the key again from its source")]
    Der(String),
    /// A key of another algorithm.
    #[error("its algorithm, {}, is not HSS, XMSS or XMSS^MT", misfit::algorithm_name(.0))]
    Algorithm(String),
    /// An intact file of another kind, such as a CMS signature or a private key.
    #[error("it is {0}; give the public key or its certificate")]
    OtherKind(&'static str),
    /// PEM text with more than one key.
    #[error("it holds {0} different keys; put the one that you mean in a file of its own")]
    Several(usize),
    /// The key is not of the scheme asked for.
    #[error("it is an {found} key, which cannot be used as {wanted}")]
    OtherScheme {
        /// What the input says.
        found: Scheme,
        /// What the caller said.
        wanted: Scheme,
    },
    /// A raw key that XMSS and XMSS^MT both accept.
    #[error(
        "these bytes are a key of both XMSS and XMSS^MT; say which with --scheme xmss or xmssmt"
    )]
    Ambiguous,
    /// The key itself is malformed.
    #[error(transparent)]
    Key(#[from] KeyError),
}

/// Reads a key from PEM, DER, an X.509 certificate, hex, Base64 or its raw wire format.
///
/// `scheme` says what a raw key is. It also turns a one-level HSS key into a bare LMS key, or back.
pub fn decode(input: &[u8], scheme: Option<Scheme>) -> Result<PublicKey, DecodeError> {
    let [key] = readings(input, scheme)?.try_into().map_err(|_| DecodeError::Ambiguous)?;
    Ok(key)
}

/// As [`decode`], but gives both readings of a raw key that is valid as XMSS and as XMSS^MT. A
/// signature's length then tells them apart.
pub fn readings(input: &[u8], scheme: Option<Scheme>) -> Result<Vec<PublicKey>, DecodeError> {
    if input.is_empty() {
        return Err(DecodeError::Empty);
    }
    if input.len() > MAX_LEN {
        return Err(DecodeError::TooLong);
    }
    let Some(blocks) = unwrap_text(input, &PEM_LABELS)? else { return binary(input, scheme) };
    if blocks.is_empty() {
        let no_block = DecodeError::Text("it has no PEM block of a PUBLIC KEY or a CERTIFICATE");
        return Err(misfit::pem_kind(input).map_or(no_block, DecodeError::OtherKind));
    }
    let mut found = HashSet::new();
    // A bundle may also hold certificates of other algorithms.
    let mut foreign = DecodeError::Unknown;
    for block in blocks {
        match binary(&block, scheme) {
            Ok(keys) => found.extend([keys]),
            Err(error @ DecodeError::Algorithm(_)) => foreign = error,
            Err(error) => return Err(error),
        }
    }
    if found.len() > 1 {
        return Err(DecodeError::Several(found.len()));
    }
    found.into_iter().next().ok_or(foreign)
}

fn binary(bytes: &[u8], scheme: Option<Scheme>) -> Result<Vec<PublicKey>, DecodeError> {
    let keys = match bytes.first() {
        Some(&DER_SEQUENCE) => vec![der(bytes)?],
        Some(0) => raw(bytes, scheme)?,
        _ => return Err(DecodeError::Unknown),
    };
    let Some(wanted) = scheme else { return Ok(keys) };
    let key = keys.iter().find_map(|key| convert(key, wanted));
    Ok(vec![key.ok_or(DecodeError::OtherScheme { found: keys[0].scheme(), wanted })?])
}

fn der(bytes: &[u8]) -> Result<PublicKey, DecodeError> {
    if let Some(kind) = misfit::der_kind(bytes) {
        return Err(DecodeError::OtherKind(kind));
    }
    x509::decode(bytes).or_else(|error| nonstandard::decode(bytes).unwrap_or(Err(error)))
}

fn raw(bytes: &[u8], scheme: Option<Scheme>) -> Result<Vec<PublicKey>, KeyError> {
    let schemes = [Scheme::Hss, Scheme::Lms, Scheme::Xmss, Scheme::XmssMt];
    let keys: Vec<_> = schemes.iter().filter_map(|&s| PublicKey::new(s, bytes).ok()).collect();
    match (keys.is_empty(), scheme, bytes.len()) {
        (false, ..) => Ok(keys),
        (true, Some(scheme), _) => PublicKey::new(scheme, bytes).map(|key| vec![key]),
        (true, None, len) if RAW_LENS.contains(&len) => Err(KeyError::Typecode),
        (true, None, _) => Err(KeyError::Length),
    }
}

fn convert(key: &PublicKey, scheme: Scheme) -> Option<PublicKey> {
    const ONE_LEVEL: &[u8] = &[0, 0, 0, 1];
    match (key.scheme(), scheme) {
        (Scheme::Lms, Scheme::Hss) => PublicKey::new(scheme, &[ONE_LEVEL, key.as_bytes()].concat()),
        (Scheme::Hss, Scheme::Lms) => {
            PublicKey::new(scheme, key.as_bytes().strip_prefix(ONE_LEVEL)?)
        }
        (from, to) => return (from == to).then(|| key.clone()),
    }
    .ok()
}

/// The SHA-256 of the key's DER, in hex. It names the key's witness file, and differs from the key
/// hash in a firmware image.
pub fn fingerprint(key: &PublicKey) -> String {
    hex::encode(Sha256::digest(to_der(key)))
}
