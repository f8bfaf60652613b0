//! What `hbs inspect` says about an image.
//!
//! It describes whatever imgtool validates, and marks what a bootloader of ours would refuse.

use std::fmt::Write;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use hbs_boot::Error;
use hbs_boot::build::Image;
use hbs_boot::format::{Area, Header, Prefix, flag, tlv};
use hbs_core::{Scheme, SignatureInfo};
use serde_json::{Value, json};

use super::slot::trailer_of;
use crate::firmware::{Firmware, Reader, entries, foreign};
use crate::firmware_file;
use crate::output::{Output, warn};

const FLAGS: [(u32, &str); 5] = [
    (flag::ENCRYPTED, "encrypted"),
    (flag::NOT_BOOTABLE, "not bootable"),
    (flag::RAM_LOAD, "RAM load"),
    (flag::ROM_FIXED, "fixed ROM address"),
    (flag::COMPRESSED, "compressed"),
];

/// Longer values, which are signatures as a rule, are shown by their length alone.
const MAX_SHOWN: usize = 64;

/// The types and values in an area.
type Entries<'a> = Vec<(u16, &'a [u8])>;

/// An image, as far as it can be read.
struct Parts<'a> {
    header: Header,
    hashed: &'a [u8],
    protected: Entries<'a>,
    plain: Entries<'a>,
    size: usize,
}

/// Describes the image in `source`, which is the content of `path`.
pub fn inspect(path: &Path, source: impl Read, out: &Output) -> Result<()> {
    let firmware = firmware_file::read_from(path, source, &Reader::LENIENT)?;
    let parts = Parts::read(&firmware).with_context(|| path.display().to_string())?;
    let header = &parts.header;
    let flags: Vec<_> =
        FLAGS.iter().filter(|(bits, _)| header.flags & bits != 0).map(|(_, name)| *name).collect();
    let counter = entries::word(parts.protected.iter().copied(), tlv::SECURITY_COUNTER);
    let digest = entries::signed_digest(header, parts.hashed, parts.plain.iter().copied());
    let slot_size = trailer_of(&firmware.tail).map(|(size, _)| size);

    let mut text = "MCUboot image (not verified)".to_owned();
    let mut line = |name: &str, value: String| write!(text, "\n{name:<18}{value}");
    line("version", header.version.to_string())?;
    let counter_text = match counter {
        Ok(Some(counter)) => counter.to_string(),
        Ok(None) => "none".into(),
        Err(_) => "unreadable".into(),
    };
    line("security counter", counter_text)?;
    let sizes = format!("header {}, body {}", header.header_size, header.body_size);
    line("size", format!("{} bytes: {sizes}", parts.size))?;
    if let Some(size) = slot_size {
        line("slot", format!("{size} bytes, with a trailer"))?;
    }
    line("load address", format!("{:#010x}", header.load_address))?;
    line("flags", format!("{:#x} {}", header.flags, flags.join(", ")).trim_end().into())?;
    line("digest", hex::encode(digest))?;

    let mut described = Vec::new();
    for (is_protected, area) in [(true, &parts.protected), (false, &parts.plain)] {
        for &(tag, value) in area {
            let (summary, facts) = parts.describe_entry(is_protected, tag, value);
            line(if is_protected { "protected entry" } else { "plain entry" }, summary)?;
            described.push(facts);
        }
    }
    let value = json!({
        "kind": "image",
        "version": header.version.to_string(),
        "security_counter": counter.ok().flatten(),
        "size": parts.size,
        "header_size": header.header_size,
        "body_size": header.body_size,
        "slot_size": slot_size,
        "address": firmware.address,
        "load_address": header.load_address,
        "flags": header.flags,
        "digest": hex::encode(digest),
        "entries": described,
    });
    out.result(text, value)
}

impl<'a> Parts<'a> {
    /// Reads a well-formed image, or a malformed one that has its right digest, as imgtool does.
    fn read(firmware: &'a Firmware) -> Result<Self> {
        let mut bytes = &firmware.bytes[..];
        if let Some(kind) = foreign::never_firmware(bytes) {
            bail!("this is {kind}, which hbs does not read");
        }
        let header = match Header::read(&mut bytes) {
            Err(why @ Error::NoImage) => {
                bail!("this is {} firmware that is not signed yet: {why}", firmware.format)
            }
            header => header?,
        };
        let parts = Self::walk(bytes, header);
        let Err(why) = Image::parse(bytes) else { return Ok(parts?) };
        let parts = parts.ok().filter(Self::has_right_digest).ok_or(why)?;
        warn(format_args!("{why}, so it cannot be signed; what can be read is shown"));
        Ok(parts)
    }

    fn walk(mut bytes: &'a [u8], header: Header) -> Result<Self, Error> {
        // imgtool takes the protected area's size from the area, and not from the header.
        let prefix = bytes[header.protected().start..].first_chunk();
        let protected_size =
            match prefix.map(|&[a, b, c, d]| [[a, b], [c, d]].map(u16::from_le_bytes)) {
                Some([Prefix::PROTECTED_AREA, size]) => size,
                _ => 0,
            };
        let layout = Header { protected_size, ..header };
        let protected = Area::protected(&mut bytes, &layout)?;
        let plain = Area::plain(&mut bytes, &layout)?;
        let entries = |mut area: Area| {
            let readable = std::iter::from_fn(|| area.next(&mut &bytes[..]).ok()?);
            readable.map(|entry| (entry.prefix.tag, &bytes[entry.value])).collect()
        };
        Ok(Self {
            header,
            hashed: &bytes[..layout.protected().end],
            size: plain.end(),
            protected: entries(protected),
            plain: entries(plain),
        })
    }

    fn has_right_digest(&self) -> bool {
        let mut plain = self.plain.iter();
        plain.find_map(|(tag, value)| entries::states_digest(*tag, value, self.hashed))
            == Some(true)
    }

    /// One line of text, and the same as JSON.
    fn describe_entry(&self, is_protected: bool, tag: u16, value: &[u8]) -> (String, Value) {
        let name = entries::name(tag).unwrap_or("unknown");
        let shown = (value.len() <= MAX_SHOWN).then(|| hex::encode(value));
        let index = claimed_index(tag, value);
        let problem = self.problem(is_protected, tag);
        let mut text = match &shown {
            Some(shown) => format!("{tag:#06x} {name}: {shown}"),
            None => format!("{tag:#06x} {name}: {} bytes", value.len()),
        };
        text.extend(index.map(|index| format!(", index {index}")));
        text.extend(problem.as_ref().map(|problem| format!(" (odd: {problem})")));
        let facts = json!({
            "type": tag,
            "name": name,
            "protected": is_protected,
            "length": value.len(),
            "value": shown,
            "index": index,
            "problem": problem,
        });
        (text, facts)
    }

    fn problem(&self, is_protected: bool, tag: u16) -> Option<String> {
        if ![tlv::SECURITY_COUNTER, tlv::REVOKE].contains(&tag) {
            return None;
        }
        if !is_protected {
            return Some("it counts only in the protected area".into());
        }
        entries::word(self.protected.iter().copied(), tag).err().map(|odd| odd.to_string())
    }
}

/// The index that a hash-based signature says it has.
fn claimed_index(tag: u16, value: &[u8]) -> Option<u64> {
    let scheme = match tag {
        tlv::HSS => Some(Scheme::Hss),
        tlv::XMSS => Some(Scheme::Xmss),
        tlv::XMSS_MT => Some(Scheme::XmssMt),
        tlv::MCUBOOT_ALLOWED => None,
        // The type of an LMS entry can be chosen.
        _ => Some(Scheme::Lms),
    };
    let suits = |claim: &SignatureInfo| scheme.is_none_or(|it| it == claim.params.scheme());
    SignatureInfo::readings(value).find(suits).map(|claim| claim.index)
}
