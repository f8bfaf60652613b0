//! Signatures as files hold them: alone in some encoding, or inside an image.

mod unwrap;

use std::path::Path;

use anyhow::{Context, Result};
use hbs_boot::TrustedKey;
use hbs_boot::build::Image;
use hbs_boot::format::DIGEST_LEN;
use hbs_core::{PublicKey, Rejection, Scheme, SignatureInfo};
use hbs_keys::public::{self, DecodeError};

pub use self::unwrap::wire_format;
use crate::firmware::{self, Reader, entries, foreign};
use crate::public_key::{scheme_word, set_name};
use crate::{firmware_file, input};

/// Room for the longest signature, 104,520 bytes, as hex with separators in UTF-16.
const MAX_FILE_LEN: usize = 2 << 20;
/// How an HSS signature of one level starts. The bare LMS signature follows.
const NO_UPPER_LEVELS: [u8; 4] = [0; 4];

/// Reads a signature in any encoding. A file that is too long comes back cut, at a length that no
/// verifier accepts.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    Ok(decode(&input::start(path, MAX_FILE_LEN)?))
}

/// As [`read`], for the bytes of a file.
pub fn decode(file: &[u8]) -> Vec<u8> {
    if file.len() > MAX_FILE_LEN { file.to_vec() } else { wire_format(file) }
}

/// A signature taken from an image, and its message.
pub struct ImageSignature {
    pub digest: [u8; DIGEST_LEN],
    /// In the wire format of the key's scheme.
    pub signature: Vec<u8>,
}

/// Finds `key`'s signature in the image in a file, without verifying it.
pub fn read_from_image(path: &Path, key: &PublicKey) -> Result<ImageSignature> {
    let image = Image::parse(&firmware_file::read(path, &Reader::LENIENT)?.bytes)?;
    Ok(ImageSignature {
        digest: entries::signed_digest(image.header(), image.hashed_bytes(), image.plain()),
        signature: in_image(&image, key).context("the image has no signature by this key")?,
    })
}

/// The signature that an image has by `key`, unchecked, in the wire format of the key's scheme.
pub fn in_image(image: &Image, key: &PublicKey) -> Option<Vec<u8>> {
    let signature = image.signature_by(key)?;
    let is_stored_bare = TrustedKey::from(key).scheme() != key.scheme();
    Some(if is_stored_bare { [&NO_UPPER_LEVELS, signature].concat() } else { signature.to_vec() })
}

/// A signature as an image holds it: that of a single tree is bare.
pub fn for_image(signature: &[u8]) -> &[u8] {
    let is_one_level = SignatureInfo::readings(signature)
        .any(|claim| claim.params.scheme() == Scheme::Hss && claim.params.levels() == 1);
    if is_one_level { &signature[NO_UPPER_LEVELS.len()..] } else { signature }
}

/// What a signature says of itself, if it is of `key`'s scheme and set.
pub fn claim(key: &PublicKey, signature: &[u8]) -> Option<SignatureInfo> {
    let key = key.verifying_key();
    SignatureInfo::readings(signature).find(|SignatureInfo { params, .. }| {
        key.scheme() == params.scheme()
            && key.levels() == params.levels()
            && key.top() == params.tree(0)
    })
}

/// The reason for a rejection, and what the signature seems to be if it does not suit the key.
pub fn explain(why: Rejection, key: &PublicKey, signature: &[u8]) -> String {
    if claim(key, signature).is_some() {
        return why.to_string();
    }
    let Some(SignatureInfo { params, .. }) = SignatureInfo::readings(signature).next() else {
        return other_kind(signature)
            .map_or_else(|| why.to_string(), |kind| format!("the signature's file is {kind}"));
    };
    let ours = key.scheme();
    let theirs = params.scheme();
    let are_single_trees = key.verifying_key().levels() == 1 && params.levels() == 1;
    match (ours, theirs) {
        (Scheme::Hss, Scheme::Lms) | (Scheme::Lms, Scheme::Hss) if are_single_trees => format!(
            "the key is in the {ours} form and the signature in the {theirs} form; verify with \
             --scheme {}",
            scheme_word(theirs)
        ),
        _ => format!(
            "{why}; the key is {ours} with {}, and the signature looks like {theirs} with {params}",
            set_name(key)
        ),
    }
}

/// What a file is that was given as a signature, and is none.
fn other_kind(file: &[u8]) -> Option<&'static str> {
    match public::readings(file, None) {
        Ok(_) | Err(DecodeError::Algorithm(_)) => Some("a public key or a certificate"),
        Err(DecodeError::Empty) => Some("empty, which is no signature's length"),
        Err(DecodeError::OtherKind(kind)) => Some(kind),
        Err(_) if firmware::recognizes(file) => {
            Some("firmware; `hbs image verify` checks an image")
        }
        Err(_) => foreign::never_firmware(file).or_else(|| {
            foreign::is_text(file).then_some(
                "text, but not one whole signature in hex, Base64 or PEM; if it is a service's \
                 JSON answer, give only the signature's field",
            )
        }),
    }
}
