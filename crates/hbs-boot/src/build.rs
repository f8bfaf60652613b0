//! Builds images, and adds signatures to them. It holds no key: sign [`Image::digest`] elsewhere.

use alloc::vec::Vec;

use hbs_core::engine::Portable;
use hbs_core::{HashEngine, HashFn, Params, PublicKey, Sha256Engine};

use crate::flash::ERASED;
use crate::format::{Area, DIGEST_LEN, Entry, Header, Prefix, tlv};
use crate::{Error, TrustedKey};

/// Why an image cannot be built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The header's size is less than [`Header::LEN`].
    #[error("the header needs at least 32 bytes")]
    HeaderSize,
    /// The body is 4 GiB or more.
    #[error("the format holds less than 4 GiB of firmware")]
    BodySize,
    /// An area would have this many bytes, more than its 16-bit size can say.
    #[error("an area of the image would need {0} bytes, and the format allows 65535")]
    AreaSize(usize),
    /// No type of entry is assigned to the key's scheme.
    #[error("images cannot carry signatures of this scheme")]
    Scheme,
}

/// How an image names the key of a signature. It is imgtool's `--public-key-format`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyEntry {
    /// By its [`key_hash`].
    Hash,
    /// By the key itself, which a device with [`TrustedHashes`](crate::TrustedHashes) needs.
    Whole,
}

/// A well-formed image in memory, whose contents are not verified.
///
/// ```
/// use hbs_boot::build::Image;
/// use hbs_boot::format::{Header, tlv};
///
/// let header = Header { header_size: 0x200, version: "1.4.0".parse()?, ..Header::default() };
/// let image = Image::new(header, b"firmware", &[(tlv::SECURITY_COUNTER, &3u32.to_le_bytes())])?;
/// assert_eq!(Image::parse(image.as_bytes())?.digest(), image.digest());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    header: Header,
    bytes: Vec<u8>,
    protected: Vec<Entry>,
    plain: Vec<Entry>,
}

impl Image {
    /// An image with a digest and no signature, as imgtool makes it without a key. The sizes of body
    /// and protected area in `header` are filled in; `protected` gives types and values.
    pub fn new(
        header: Header,
        body: &[u8],
        protected: &[(u16, &[u8])],
    ) -> Result<Self, BuildError> {
        Self::with_padding(header, ERASED, body, protected)
    }

    /// As [`new`](Self::new), with the byte `padding` in place of 0xFF between header and body.
    pub fn with_padding(
        header: Header,
        padding: u8,
        body: &[u8],
        protected: &[(u16, &[u8])],
    ) -> Result<Self, BuildError> {
        if usize::from(header.header_size) < Header::LEN {
            return Err(BuildError::HeaderSize);
        }
        let body_size = body.len().try_into().map_err(|_| BuildError::BodySize)?;
        let protected_size = match protected {
            [] => 0,
            _ => area_size(Prefix::LEN, protected.iter().map(|(_, value)| value.len()))?,
        };
        let header = Header { body_size, protected_size, ..header };
        let plain_size = 2 * Prefix::LEN + DIGEST_LEN;
        let mut bytes = Vec::with_capacity(header.protected().end.saturating_add(plain_size));
        bytes.extend(header.to_bytes());
        bytes.resize(header.header_size.into(), padding);
        bytes.extend_from_slice(body);
        if protected_size != 0 {
            bytes.extend(Prefix { tag: Prefix::PROTECTED_AREA, len: protected_size }.to_bytes());
        }
        let protected = protected.iter().map(|&entry| push(&mut bytes, entry)).collect();
        let digest = sha256(&bytes);
        bytes.extend([0; Prefix::LEN]);
        let mut image = Self { header, bytes, protected, plain: Vec::new() };
        image.append(&[(tlv::SHA256, &digest)])?;
        Ok(image)
    }

    /// Reads the image at the start of `bytes`; padding and a slot's trailer may follow it.
    pub fn parse(mut bytes: &[u8]) -> Result<Self, Error> {
        let header = Header::read(&mut bytes)?;
        let protected = Area::protected(&mut bytes, &header)?;
        let plain = Area::plain(&mut bytes, &header)?;
        let end = plain.end();
        let mut entries = |mut area: Area| {
            core::iter::from_fn(|| area.next(&mut bytes).transpose()).collect::<Result<_, _>>()
        };
        let protected = entries(protected)?;
        let plain = entries(plain)?;
        Ok(Self { header, bytes: bytes[..end].to_vec(), protected, plain })
    }

    /// The header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The whole image, up to the end of its plain area.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The part that the digest covers.
    pub fn hashed_bytes(&self) -> &[u8] {
        &self.bytes[..self.header.protected().end]
    }

    /// The message that a key signs.
    pub fn digest(&self) -> [u8; DIGEST_LEN] {
        sha256(self.hashed_bytes())
    }

    /// The types and values in the protected area.
    pub fn protected(&self) -> impl Iterator<Item = (u16, &[u8])> {
        self.protected.iter().map(|entry| self.resolve(entry))
    }

    /// The types and values in the plain area.
    pub fn plain(&self) -> impl Iterator<Item = (u16, &[u8])> {
        self.plain.iter().map(|entry| self.resolve(entry))
    }

    /// The value of the entry after the one that names `key`: its signature, unchecked. That of a
    /// single tree is bare.
    pub fn signature_by(&self, key: &PublicKey) -> Option<&[u8]> {
        let hash = key_hash(key);
        let whole = TrustedKey::from(key).as_bytes();
        let names = [(tlv::KEY_HASH, &hash[..]), (tlv::PUBLIC_KEY, whole)];
        self.plain().skip_while(|entry| !names.contains(entry)).nth(1).map(|(_, value)| value)
    }

    /// The image's size once a key of this set has signed it. Ask before an index is spent.
    pub fn signed_len(&self, params: &Params) -> Result<usize, BuildError> {
        self.signed_len_as(params, KeyEntry::Hash)
    }

    /// As [`signed_len`](Self::signed_len), for [`add_signature_as`](Self::add_signature_as).
    pub fn signed_len_as(&self, params: &Params, name: KeyEntry) -> Result<usize, BuildError> {
        let params = params.bare().unwrap_or(*params);
        let name_len = match name {
            KeyEntry::Hash => DIGEST_LEN,
            KeyEntry::Whole => params.public_key_len(),
        };
        let size = area_size(self.plain_size(), [name_len, params.signature_len()])?;
        Ok(self.hashed_bytes().len() + usize::from(size))
    }

    /// Appends `key`'s hash and its signature of the digest, unchecked. A single tree's signature may
    /// be in the HSS form or bare, and goes into an entry of type `lms_tlv`.
    pub fn add_signature(
        &mut self,
        key: &PublicKey,
        signature: &[u8],
        lms_tlv: u16,
    ) -> Result<(), BuildError> {
        let tag = TrustedKey::from(key).signature_tlv(lms_tlv).ok_or(BuildError::Scheme)?;
        self.add_signature_as(key, signature, KeyEntry::Hash, tag)
    }

    /// As [`add_signature`](Self::add_signature), with the key named as `name` says, and the
    /// signature in an entry of type `tag` whatever its scheme.
    pub fn add_signature_as(
        &mut self,
        key: &PublicKey,
        signature: &[u8],
        name: KeyEntry,
        tag: u16,
    ) -> Result<(), BuildError> {
        let bare_len =
            key.verifying_key().params().and_then(Params::bare).map(|p| p.signature_len());
        let signature = match signature {
            [0, 0, 0, 0, bare @ ..] if Some(bare.len()) == bare_len => bare,
            _ => signature,
        };
        let name = match name {
            KeyEntry::Hash => (tlv::KEY_HASH, &key_hash(key)[..]),
            KeyEntry::Whole => (tlv::PUBLIC_KEY, TrustedKey::from(key).as_bytes()),
        };
        self.append(&[name, (tag, signature)])
    }

    fn resolve(&self, entry: &Entry) -> (u16, &[u8]) {
        (entry.prefix.tag, &self.bytes[entry.value.clone()])
    }

    fn plain_size(&self) -> usize {
        self.bytes.len() - self.hashed_bytes().len()
    }

    fn append(&mut self, entries: &[(u16, &[u8])]) -> Result<(), BuildError> {
        let len = area_size(self.plain_size(), entries.iter().map(|(_, value)| value.len()))?;
        self.bytes.reserve_exact(usize::from(len) - self.plain_size());
        let prefix = Prefix { tag: Prefix::PLAIN_AREA, len }.to_bytes();
        self.bytes[self.header.protected().end..][..Prefix::LEN].copy_from_slice(&prefix);
        self.plain.extend(entries.iter().map(|&entry| push(&mut self.bytes, entry)));
        Ok(())
    }
}

/// The hash by which an image names `key`, and which [`TrustedHashes`](crate::TrustedHashes) holds:
/// the SHA-256 of [`TrustedKey::as_bytes`].
pub fn key_hash(key: &PublicKey) -> [u8; DIGEST_LEN] {
    sha256(TrustedKey::from(key).as_bytes())
}

/// The size of an area of `size` bytes after it gains values of these lengths.
fn area_size(size: usize, values: impl IntoIterator<Item = usize>) -> Result<u16, BuildError> {
    let size = values.into_iter().fold(size, |size, len| size + Prefix::LEN + len);
    size.try_into().map_err(|_| BuildError::AreaSize(size))
}

/// Appends an entry whose area's size has been checked.
fn push(bytes: &mut Vec<u8>, (tag, value): (u16, &[u8])) -> Entry {
    let prefix = Prefix { tag, len: value.len() as u16 };
    bytes.extend(prefix.to_bytes());
    bytes.extend_from_slice(value);
    Entry { prefix, value: bytes.len() - value.len()..bytes.len() }
}

fn sha256(bytes: &[u8]) -> [u8; DIGEST_LEN] {
    let mut engine = Sha256Engine::<Portable>::new();
    let mut digest = [0; DIGEST_LEN];
    let Ok(mut stream) = engine.begin(HashFn::Sha256);
    let Ok(()) = engine.update(&mut stream, bytes);
    let Ok(()) = engine.finish(&mut stream, &mut digest);
    digest
}
