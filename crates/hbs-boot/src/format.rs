//! The MCUboot image format: a header, the body, a protected area and a plain area.
//!
//! Nothing here is authenticated. Use it to build or describe an image; to trust one, use
//! [`verify`](crate::verify).

use core::fmt;
use core::ops::Range;
use core::str::FromStr;

use hbs_core::Source;

use crate::Error;

/// The size of an image's digest and of a key's hash, both SHA-256.
pub const DIGEST_LEN: usize = 32;

/// The bits of [`Header::flags`].
pub mod flag {
    /// The body is encrypted with AES-128 or AES-256.
    pub const ENCRYPTED: u32 = 0x0c;
    /// The image is data.
    pub const NOT_BOOTABLE: u32 = 0x10;
    /// The image must be copied to its load address in RAM.
    pub const RAM_LOAD: u32 = 0x20;
    /// The image runs only from the slot at its load address.
    pub const ROM_FIXED: u32 = 0x100;
    /// The body is compressed.
    pub const COMPRESSED: u32 = 0xe00;
}

/// The types of the entries in an image's two areas.
pub mod tlv {
    /// The SHA-256 hash of the key that verifies the next signature.
    pub const KEY_HASH: u16 = 0x01;
    /// The whole key that verifies the next signature.
    pub const PUBLIC_KEY: u16 = 0x02;
    /// The image's SHA-256 digest.
    pub const SHA256: u16 = 0x10;
    /// The image's SHA-384 digest.
    pub const SHA384: u16 = 0x11;
    /// The image's SHA-512 digest.
    pub const SHA512: u16 = 0x12;
    /// The type that MCUboot's allow list still has for the retired ECDSA P-224. A hash-based
    /// signature in it passes that list.
    pub const MCUBOOT_ALLOWED: u16 = 0x21;
    /// An ECDSA signature, in DER.
    pub const ECDSA: u16 = 0x22;
    /// An Ed25519 signature.
    pub const ED25519: u16 = 0x24;
    /// A bare LMS signature. MCUboot has only proposed this code.
    pub const LMS: u16 = 0x26;
    /// The security counter, a `u32`; it counts only in the protected area.
    pub const SECURITY_COUNTER: u16 = 0x50;
    /// The record for measured boot that `imgtool sign --boot-record` makes, in CBOR.
    pub const BOOT_RECORD: u16 = 0x60;
    /// An HSS signature of several levels.
    pub const HSS: u16 = 0x48a0;
    /// An XMSS signature.
    pub const XMSS: u16 = 0x48a1;
    /// An XMSS^MT signature.
    pub const XMSS_MT: u16 = 0x48a2;
    /// The trusted keys to revoke, a `u32` with a bit for each; it counts only in the protected area.
    pub const REVOKE: u16 = 0x48a3;
}

/// An image's version. Versions are ordered by all four fields, the build number last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub struct Version {
    pub major: u8,
    pub minor: u8,
    pub revision: u16,
    pub build: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}+{}", self.major, self.minor, self.revision, self.build)
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Version {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{}.{}.{}+{}", self.major, self.minor, self.revision, self.build);
    }
}

/// A text that is not a [`Version`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a version is MAJOR[.MINOR[.REVISION]][+BUILD], at most 255.255.65535+4294967295")]
#[non_exhaustive]
pub struct ParseVersionError;

impl FromStr for Version {
    type Err = ParseVersionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        fn number<T: FromStr>(part: Option<&str>) -> Result<T, ParseVersionError> {
            let digits = Some(part.unwrap_or("0")).filter(|part| !part.starts_with('+'));
            digits.and_then(|digits| digits.parse().ok()).ok_or(ParseVersionError)
        }
        let mut halves = text.strip_prefix('v').unwrap_or(text).splitn(2, '+');
        let mut parts = halves.next().unwrap_or_default().splitn(3, '.');
        Ok(Self {
            major: number(parts.next())?,
            minor: number(parts.next())?,
            revision: number(parts.next())?,
            build: number(halves.next())?,
        })
    }
}

/// The first 32 bytes of an image. It keeps every bit of them, so the header that was read once is
/// the one that is hashed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// The address that [`flag::RAM_LOAD`] or [`flag::ROM_FIXED`] refers to.
    pub load_address: u32,
    /// The offset of the body.
    pub header_size: u16,
    /// The size of the protected area; 0 if there is none.
    pub protected_size: u16,
    /// The size of the body.
    pub body_size: u32,
    /// See [`flag`].
    pub flags: u32,
    /// The firmware's version.
    pub version: Version,
    /// Unused by the format.
    pub spare: u32,
}

impl Header {
    /// The first four bytes of every image.
    pub const MAGIC: [u8; 4] = 0x96f3_b83d_u32.to_le_bytes();
    /// The size of the encoded header, without its padding.
    pub const LEN: usize = 32;

    /// Reads the header, and checks that the parts which it announces lie within `image`.
    pub fn read(image: &mut (impl Source + ?Sized)) -> Result<Self, Error> {
        if image.len() < Self::LEN {
            return Err(Error::NoImage);
        }
        let header = Self::parse(&read_array(image, 0)?)?;
        if header.protected().end > image.len() {
            return Err(Error::Truncated);
        }
        Ok(header)
    }

    pub(crate) fn parse(bytes: &[u8; Self::LEN]) -> Result<Self, Error> {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        if !bytes.starts_with(&Self::MAGIC) {
            return Err(Error::NoImage);
        }
        let header = Self {
            load_address: word(1),
            header_size: word(2) as u16,
            protected_size: (word(2) >> 16) as u16,
            body_size: word(3),
            flags: word(4),
            version: Version {
                major: bytes[20],
                minor: bytes[21],
                revision: (word(5) >> 16) as u16,
                build: word(6),
            },
            spare: word(7),
        };
        if usize::from(header.header_size) < Self::LEN {
            return Err(Error::Malformed);
        }
        Ok(header)
    }

    /// Encodes the header.
    pub fn to_bytes(&self) -> [u8; Self::LEN] {
        let Version { major, minor, revision, build } = self.version;
        let words = [
            u32::from_le_bytes(Self::MAGIC),
            self.load_address,
            u32::from(self.header_size) | u32::from(self.protected_size) << 16,
            self.body_size,
            self.flags,
            u32::from(major) | u32::from(minor) << 8 | u32::from(revision) << 16,
            build,
            self.spare,
        ];
        let mut bytes = [0; Self::LEN];
        for (chunk, word) in bytes.as_chunks_mut().0.iter_mut().zip(words) {
            *chunk = word.to_le_bytes();
        }
        bytes
    }

    /// Where the protected area lies. The digest covers everything before its end, and the plain
    /// area starts there.
    pub fn protected(&self) -> Range<usize> {
        let start = usize::from(self.header_size).saturating_add(self.body_size as usize);
        start..start.saturating_add(self.protected_size.into())
    }
}

/// Four bytes that open an area or an entry: a tag and a length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix {
    /// An area's magic number, or an entry's type.
    pub tag: u16,
    /// An area's size with this prefix, or an entry's size without it.
    pub len: u16,
}

impl Prefix {
    /// The size of an encoded prefix.
    pub const LEN: usize = 4;
    /// The tag of the protected area.
    pub const PROTECTED_AREA: u16 = 0x6908;
    /// The tag of the plain area.
    pub const PLAIN_AREA: u16 = 0x6907;

    fn read(image: &mut (impl Source + ?Sized), offset: usize) -> Result<Self, Error> {
        let word = u32::from_le_bytes(read_array(image, offset)?);
        Ok(Self { tag: word as u16, len: (word >> 16) as u16 })
    }

    /// Encodes the prefix.
    pub fn to_bytes(self) -> [u8; Self::LEN] {
        (u32::from(self.tag) | u32::from(self.len) << 16).to_le_bytes()
    }
}

/// One entry of an area.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The entry's type (see [`tlv`]) and length.
    pub prefix: Prefix,
    /// Where its value lies in the image.
    pub value: Range<usize>,
}

/// A cursor over an area's entries. It reads each prefix once, and no value.
#[derive(Clone, Debug)]
pub struct Area {
    rest: Range<usize>,
}

impl Area {
    /// Opens the protected area, which is empty if the image has none.
    pub fn protected(image: &mut (impl Source + ?Sized), header: &Header) -> Result<Self, Error> {
        let whole = header.protected();
        if whole.is_empty() {
            return Ok(Self { rest: whole });
        }
        let area = Self::open(image, whole.start, Prefix::PROTECTED_AREA)?;
        if area.end() == whole.end { Ok(area) } else { Err(Error::Malformed) }
    }

    /// Opens the plain area.
    pub fn plain(image: &mut (impl Source + ?Sized), header: &Header) -> Result<Self, Error> {
        Self::open(image, header.protected().end, Prefix::PLAIN_AREA)
    }

    fn open(image: &mut (impl Source + ?Sized), offset: usize, tag: u16) -> Result<Self, Error> {
        let prefix = Prefix::read(image, offset)?;
        if prefix.tag != tag || usize::from(prefix.len) < Prefix::LEN {
            return Err(Error::Malformed);
        }
        let end = offset.saturating_add(prefix.len.into());
        if end > image.len() {
            return Err(Error::Truncated);
        }
        Ok(Self { rest: offset + Prefix::LEN..end })
    }

    /// The offset at which the area ends.
    pub fn end(&self) -> usize {
        self.rest.end
    }

    /// Steps to the next entry.
    pub fn next(&mut self, image: &mut (impl Source + ?Sized)) -> Result<Option<Entry>, Error> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let room = self.rest.len().checked_sub(Prefix::LEN).ok_or(Error::Malformed)?;
        let prefix = Prefix::read(image, self.rest.start)?;
        if usize::from(prefix.len) > room {
            return Err(Error::Malformed);
        }
        let start = self.rest.start + Prefix::LEN;
        self.rest.start = start + usize::from(prefix.len);
        Ok(Some(Entry { prefix, value: start..self.rest.start }))
    }
}

/// The size of the magic number at a slot's end.
pub(crate) const TRAILER_MAGIC_LEN: usize = 16;

/// The bytes at a slot's end that no image may use, for flags that lie `align` bytes apart.
pub const fn trailer_size(align: u32) -> u32 {
    let magic = if align > TRAILER_MAGIC_LEN as u32 { align } else { TRAILER_MAGIC_LEN as u32 };
    magic + 2 * align
}

pub(crate) fn read_array<const N: usize>(
    image: &mut (impl Source + ?Sized),
    offset: usize,
) -> Result<[u8; N], Error> {
    if image.len().saturating_sub(offset) < N {
        return Err(Error::Truncated);
    }
    let mut bytes = [0; N];
    image.read(offset, &mut bytes)?;
    Ok(bytes)
}
