//! What the entries (TLVs) of an MCUboot image mean.

use anyhow::{Result, bail};
use hbs_boot::build::Image;
use hbs_boot::format::{DIGEST_LEN, Header, flag, tlv};
use sha2::{Digest, Sha256, Sha384, Sha512};

const RSA_2048: u16 = 0x20;
const RSA_3072: u16 = 0x23;
const PURE_MARKER: u16 = 0x25;
const FIRST_ENCRYPTION_KEY: u16 = 0x30;
const LAST_ENCRYPTION_KEY: u16 = 0x34;

pub fn name(tag: u16) -> Option<&'static str> {
    Some(match tag {
        tlv::KEY_HASH => "key hash",
        tlv::PUBLIC_KEY => "public key",
        tlv::SHA256 => "SHA-256 digest",
        tlv::SHA384 => "SHA-384 digest",
        tlv::SHA512 => "SHA-512 digest",
        RSA_2048 | RSA_3072 => "RSA signature",
        tlv::MCUBOOT_ALLOWED => "hash-based signature for MCUboot",
        tlv::ECDSA => "ECDSA signature",
        tlv::ED25519 => "Ed25519 signature",
        PURE_MARKER => "pure signature marker",
        tlv::LMS => "LMS signature",
        FIRST_ENCRYPTION_KEY..=LAST_ENCRYPTION_KEY => "encryption key",
        0x40 => "dependency",
        tlv::SECURITY_COUNTER => "security counter",
        tlv::BOOT_RECORD => "boot record",
        0x70..=0x73 => "compression data",
        0x74 => "vendor UUID",
        0x75 => "class UUID",
        tlv::HSS => "HSS signature",
        tlv::XMSS => "XMSS signature",
        tlv::XMSS_MT => "XMSS^MT signature",
        tlv::REVOKE => "revoked keys",
        _ => return None,
    })
}

/// Whether MCUboot itself checks a signature of this type.
pub fn is_classical_signature(tag: u16) -> bool {
    matches!(tag, RSA_2048 | RSA_3072 | tlv::ECDSA | tlv::ED25519)
}

/// The first type in the plain area that MCUboot refuses when its allow list is on.
pub fn outside_allow_list(image: &Image) -> Option<u16> {
    let is_allowed = |tag: &u16| {
        matches!(
            *tag,
            tlv::KEY_HASH
                | tlv::PUBLIC_KEY
                | tlv::SHA256..=tlv::SHA512
                | RSA_2048..=PURE_MARKER
                | FIRST_ENCRYPTION_KEY..=LAST_ENCRYPTION_KEY
        )
    };
    image.plain().map(|(tag, _)| tag).find(|tag| !is_allowed(tag))
}

/// Whether an entry states the digest of `hashed`. `None` means that it is no digest.
pub fn states_digest(tag: u16, value: &[u8], hashed: &[u8]) -> Option<bool> {
    match tag {
        tlv::SHA256 => Some(Sha256::digest(hashed)[..] == *value),
        tlv::SHA384 => Some(Sha384::digest(hashed)[..] == *value),
        tlv::SHA512 => Some(Sha512::digest(hashed)[..] == *value),
        _ => None,
    }
}

pub fn is_encrypted(header: &Header) -> bool {
    header.flags & flag::ENCRYPTED != 0
}

/// The digest that a signature covers. That of an encrypted image is over the plain firmware, so it
/// comes from the image's SHA-256 entry.
pub fn signed_digest<'a>(
    header: &Header,
    hashed: &[u8],
    mut plain: impl Iterator<Item = (u16, &'a [u8])>,
) -> [u8; DIGEST_LEN] {
    let stated = plain.find(|&(tag, _)| tag == tlv::SHA256 && is_encrypted(header));
    let stated = stated.and_then(|(_, value)| value.try_into().ok());
    stated.unwrap_or_else(|| Sha256::digest(hashed).into())
}

/// The value of a protected entry that is one `u32`, and that may appear once.
pub fn word<'a>(protected: impl Iterator<Item = (u16, &'a [u8])>, tag: u16) -> Result<Option<u32>> {
    let values: Vec<_> = protected.filter(|entry| entry.0 == tag).map(|entry| entry.1).collect();
    let meaning = match tag {
        tlv::REVOKE => "hbs uses this type for key revocation",
        _ => "this type is the security counter",
    };
    match values[..] {
        [] => Ok(None),
        [&[a, b, c, d]] => Ok(Some(u32::from_le_bytes([a, b, c, d]))),
        [odd] => bail!("the entry {tag:#x} has {} bytes, but {meaning}, which has 4", odd.len()),
        _ => bail!("the entry {tag:#x} is repeated, but {meaning}, which may appear once"),
    }
}
