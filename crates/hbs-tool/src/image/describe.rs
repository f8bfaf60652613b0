//! What `hbs inspect` says about an image.

use std::fmt::Write;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hbs_boot::build::Image;
use hbs_boot::format::{flag, tlv};
use hbs_core::{Scheme, SignatureInfo};
use serde_json::json;

use super::firmware::{DEFAULT_MAX_GAP, Firmware};
use super::parse_firmware;
use crate::output::Output;

const FLAGS: [(u32, &str); 5] = [
    (flag::ENCRYPTED, "encrypted"),
    (flag::NOT_BOOTABLE, "not bootable"),
    (flag::RAM_LOAD, "RAM load"),
    (flag::ROM_FIXED, "fixed ROM address"),
    (flag::COMPRESSED, "compressed"),
];

/// Longer values, which are signatures as a rule, are shown by their length alone.
const MAX_SHOWN: usize = 64;

/// Describes the image in `source`, which is the content of `path`.
pub fn inspect(path: &Path, source: impl Read, out: &Output) -> Result<()> {
    let Firmware { address, bytes } = parse_firmware(path, source, DEFAULT_MAX_GAP)?;
    let image = Image::parse(&bytes).with_context(|| path.display().to_string())?;
    let header = image.header();
    let flags: Vec<_> =
        FLAGS.iter().filter(|(bits, _)| header.flags & bits != 0).map(|(_, name)| *name).collect();
    let counter = protected_word(&image, tlv::SECURITY_COUNTER)?;
    let (size, digest) = (image.as_bytes().len(), hex::encode(image.digest()));

    let mut text = "MCUboot image (not verified)".to_owned();
    let mut line = |name: &str, value: String| write!(text, "\n{name:<18}{value}");
    line("version", header.version.to_string())?;
    line("security counter", counter.map_or("none".into(), |counter| counter.to_string()))?;
    line(
        "size",
        format!("{size} bytes: header {}, body {}", header.header_size, header.body_size),
    )?;
    line("load address", format!("{:#010x}", header.load_address))?;
    line("flags", format!("{:#x} {}", header.flags, flags.join(", ")).trim_end().into())?;
    line("digest", digest.clone())?;

    let mut entries = Vec::new();
    let protected = image.protected().map(|entry| (true, entry));
    for (is_protected, (tag, value)) in protected.chain(image.plain().map(|entry| (false, entry))) {
        let name = entry_name(tag).unwrap_or("unknown");
        let shown = (value.len() <= MAX_SHOWN).then(|| hex::encode(value));
        let summary = shown.clone().unwrap_or_else(|| format!("{} bytes", value.len()));
        let index = claimed_index(tag, value);
        let summary = index.map_or(summary.clone(), |index| format!("{summary}, index {index}"));
        let area = if is_protected { "protected entry" } else { "plain entry" };
        line(area, format!("{tag:#06x} {name}: {summary}"))?;
        entries.push(json!({
            "type": tag, "name": name, "protected": is_protected, "length": value.len(), "value": shown,
            "index": index,
        }));
    }
    let value = json!({
        "kind": "image",
        "version": header.version.to_string(),
        "security_counter": counter,
        "size": size,
        "header_size": header.header_size,
        "body_size": header.body_size,
        "address": address,
        "load_address": header.load_address,
        "flags": header.flags,
        "digest": digest,
        "entries": entries,
    });
    out.result(text, value)
}

/// The index that a hash-based signature says it has.
fn claimed_index(tag: u16, value: &[u8]) -> Option<u64> {
    let scheme = match tag {
        tlv::HSS => Scheme::Hss,
        tlv::XMSS => Scheme::Xmss,
        tlv::XMSS_MT => Scheme::XmssMt,
        // The type of an LMS entry can be chosen.
        _ => Scheme::Lms,
    };
    let claim = SignatureInfo::readings(value).find(|claim| claim.params.scheme() == scheme);
    claim.map(|claim| claim.index)
}

/// The value of a protected entry that is one `u32`, and that may appear once.
pub fn protected_word(image: &Image, tag: u16) -> Result<Option<u32>> {
    let mut values = image.protected().filter(|entry| entry.0 == tag);
    let Some((_, value)) = values.next() else { return Ok(None) };
    ensure!(values.next().is_none(), "the image has two protected entries of type {tag:#x}");
    let word = value.try_into().with_context(|| format!("the entry {tag:#x} must have 4 bytes"))?;
    Ok(Some(u32::from_le_bytes(word)))
}

pub fn entry_name(tag: u16) -> Option<&'static str> {
    Some(match tag {
        tlv::KEY_HASH => "key hash",
        tlv::PUBLIC_KEY => "public key",
        tlv::SHA256 => "SHA-256 digest",
        tlv::SHA384 => "SHA-384 digest",
        tlv::SHA512 => "SHA-512 digest",
        0x20 | 0x23 => "RSA signature",
        0x22 => "ECDSA signature",
        0x24 => "Ed25519 signature",
        0x25 => "pure signature marker",
        tlv::LMS => "LMS signature",
        0x30..=0x34 => "encryption key",
        0x40 => "dependency",
        tlv::SECURITY_COUNTER => "security counter",
        0x60 => "boot record",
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
