//! Verifies one image.
//!
//! No byte is read twice, because external flash can answer differently each time. Whatever is both
//! interpreted and hashed is copied to RAM first, and hashed from there.

use core::hint::black_box;
use core::ops::Range;

use hbs_core::{HashEngine, HashFn, Policy, ReadError, Rejection, Roots, Source, VerifyingKey};

use crate::flash::Aligned;
use crate::format::{Area, DIGEST_LEN, Entry, Header, Prefix, read_array, tlv};
use crate::{Error, Failure, Floor, Trust, TrustedKey, Version};

type Digest = [u8; DIGEST_LEN];

/// How much is read at once from a source that is not mapped.
const CHUNK: usize = 256;

/// What an authentic image says about itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verified {
    header: Header,
    digest: Digest,
    claims: Floor,
    key: u8,
}

impl Verified {
    /// The header that was signed.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The firmware's version.
    pub fn version(&self) -> Version {
        self.header.version
    }

    /// The SHA-256 digest that was signed.
    pub fn digest(&self) -> &[u8; DIGEST_LEN] {
        &self.digest
    }

    /// The index of the trusted key that signed.
    pub fn key(&self) -> usize {
        self.key.into()
    }

    /// The floor to adopt once the image is confirmed: its security counter (0 if it has none), and
    /// those of the keys before its own that it revokes.
    pub fn floor(&self) -> Floor {
        let earlier_keys = (1 << (self.key % 32)) - 1;
        Floor { counter: self.claims.counter, revoked: self.claims.revoked & earlier_keys }
    }
}

/// Succeeds if the image at the start of `image` is signed by a trusted key, and meets `floor`.
///
/// The first signature by a trusted key that is not revoked decides. To boot the image, use a
/// [`Gate`](crate::Gate): one skipped instruction can turn any `Err` into an `Ok`.
///
/// ```
/// use hbs_boot::{Floor, Trust, TrustedKey, Version};
/// use hbs_core::{AnySet, PublicKey, SoftEngine};
///
/// fn version_of(download: &[u8], key: &PublicKey) -> Option<Version> {
///     let keys = [TrustedKey::from(key)];
///     let trust = Trust::<AnySet>::new(&keys);
///     let image = hbs_boot::verify(&mut SoftEngine::new(), &trust, Floor::LOWEST, download);
///     image.ok().map(|image| image.version())
/// }
/// ```
pub fn verify<E: HashEngine + ?Sized, P: Policy>(
    engine: &mut E,
    trust: &Trust<P>,
    floor: Floor,
    mut image: impl Source,
) -> Result<Verified, Failure<E::Error>> {
    let header = Header::read(&mut image)?;
    let evidence = Evidence::gather(engine, trust, &floor, &header, &mut image)?;
    match evidence.doubt(&floor) {
        0 => Ok(evidence.image),
        _ => Err(MISMATCH.into()),
    }
}

pub(crate) const MISMATCH: Error = Error::Signature(Rejection::Mismatch);

/// All that a verdict rests on, not yet compared.
pub(crate) struct Evidence {
    pub(crate) image: Verified,
    roots: Roots,
}

impl Evidence {
    /// Does all the hashing for an image whose header has been read.
    pub(crate) fn gather<E: HashEngine + ?Sized, P: Policy>(
        engine: &mut E,
        trust: &Trust<P>,
        floor: &Floor,
        header: &Header,
        image: &mut impl Source,
    ) -> Result<Self, Failure<E::Error>> {
        if trust.keys.len() > Trust::<P>::MAX_KEYS {
            return Err(Error::TooManyKeys.into());
        }
        let (digest, claims) = hash_image(engine, header, image)?;
        let Signature { index, key, place } =
            find_signature(engine, trust, floor, header, &digest, image)?;
        if claims.counter < floor.counter {
            return Err(Error::Rollback.into());
        }
        let key = VerifyingKey::<P>::new(key.scheme(), key.as_bytes()).map_err(Error::Key)?;
        let roots = key.roots(engine, &digest, Part { image, place })?;
        Ok(Self { image: Verified { header: *header, digest, claims, key: index }, roots })
    }

    /// Zero if, and only if, the image is acceptable. Each call reads everything afresh, and
    /// repeats the checks of the floor that `gather` made, in case one of them was skipped.
    #[inline(never)]
    pub(crate) fn doubt(&self, floor: &Floor) -> u32 {
        const SHORTEST_ROOT: usize = 24;
        let (Self { image, roots }, floor) = black_box((self, floor));
        let (computed, expected) = (roots.computed(), roots.expected());
        let difference = computed.iter().zip(expected).fold(0, |sum, (a, b)| sum | a ^ b);
        u32::from(difference)
            | u32::from(computed.len() < SHORTEST_ROOT)
            | u32::from(image.claims.counter < floor.counter)
            | u32::from(floor.revokes(image.key))
    }
}

/// Returns the image's digest, and what its protected area asks for.
fn hash_image<E: HashEngine + ?Sized>(
    engine: &mut E,
    header: &Header,
    image: &mut impl Source,
) -> Result<(Digest, Floor), Failure<E::Error>> {
    let mut hash = Hash::begin(engine)?;
    hash.update(&header.to_bytes())?;
    hash.update_from(image, Header::LEN..header.protected().start)?;

    let mut area = Area::protected(image, header)?;
    if header.protected_size != 0 {
        hash.update(
            &Prefix { tag: Prefix::PROTECTED_AREA, len: header.protected_size }.to_bytes(),
        )?;
    }
    let (mut counter, mut revoked) = (None, None);
    while let Some(Entry { prefix, value }) = area.next(image)? {
        hash.update(&prefix.to_bytes())?;
        let field = match prefix.tag {
            tlv::SECURITY_COUNTER => &mut counter,
            tlv::REVOKE => &mut revoked,
            _ => {
                hash.update_from(image, value)?;
                continue;
            }
        };
        if field.is_some() || prefix.len != 4 {
            return Err(Error::Malformed.into());
        }
        let bytes = read_array(image, value.start)?;
        hash.update(&bytes)?;
        *field = Some(u32::from_le_bytes(bytes));
    }
    Ok((hash.finish()?, Floor { counter: counter.unwrap_or(0), revoked: revoked.unwrap_or(0) }))
}

/// Where a trusted key's signature lies.
struct Signature<'k> {
    index: u8,
    key: &'k TrustedKey<'k>,
    place: Range<usize>,
}

/// Checks the plain area, and returns the signature that decides.
fn find_signature<'k, E: HashEngine + ?Sized, P>(
    engine: &mut E,
    trust: &Trust<'k, P>,
    floor: &Floor,
    header: &Header,
    digest: &Digest,
    image: &mut impl Source,
) -> Result<Signature<'k>, Failure<E::Error>> {
    let mut area = Area::plain(image, header)?;
    let (mut found, mut has_digest, mut key_hash) = (Err(Error::UnknownKey), false, None);
    while let Some(Entry { prefix, value }) = area.next(image)? {
        match (prefix.tag, usize::from(prefix.len), key_hash.take()) {
            (tlv::SHA256, len, _) => {
                if len != DIGEST_LEN || read_array(image, value.start)? != *digest {
                    return Err(Error::Digest.into());
                }
                has_digest = true;
            }
            // imgtool writes one of these in place of SHA-256 for its larger keys. Our signature
            // covers the SHA-256 digest whether or not the image states it.
            (tlv::SHA384, 48, _) | (tlv::SHA512, 64, _) => has_digest = true,
            (tlv::KEY_HASH, DIGEST_LEN, _) => key_hash = Some(read_array(image, value.start)?),
            (tlv::PUBLIC_KEY, ..) => {
                let mut hash = Hash::begin(engine)?;
                hash.update_from(image, value)?;
                key_hash = Some(hash.finish()?);
            }
            (tag, _, Some(named)) if found.is_err() => {
                for (index, key) in (0..).zip(trust.keys) {
                    if key.signature_tlv(trust.lms_tlv) != Some(tag) {
                        continue;
                    }
                    let mut hash = Hash::begin(engine)?;
                    hash.update(key.as_bytes())?;
                    if hash.finish()? == named {
                        let is_revoked = floor.revokes(index);
                        found = if is_revoked {
                            Err(Error::Revoked)
                        } else {
                            Ok(Signature { index, key, place: value })
                        };
                        break;
                    }
                }
            }
            _ => {}
        }
    }
    if !has_digest {
        return Err(Error::Digest.into());
    }
    Ok(found?)
}

/// A SHA-256 hash in progress on an engine.
struct Hash<'e, E: HashEngine + ?Sized> {
    engine: &'e mut E,
    stream: E::Stream,
}

impl<'e, E: HashEngine + ?Sized> Hash<'e, E> {
    fn begin(engine: &'e mut E) -> Result<Self, Failure<E::Error>> {
        let stream = engine.begin(HashFn::Sha256).map_err(Failure::Engine)?;
        Ok(Self { engine, stream })
    }

    fn update(&mut self, bytes: &[u8]) -> Result<(), Failure<E::Error>> {
        self.engine.update(&mut self.stream, bytes).map_err(Failure::Engine)
    }

    /// Mapped bytes go to the engine in one slice, which it may fetch by DMA.
    fn update_from(
        &mut self,
        image: &mut impl Source,
        mut range: Range<usize>,
    ) -> Result<(), Failure<E::Error>> {
        if let Some(bytes) = image.mapped(range.start, range.len()) {
            return self.update(bytes);
        }
        let Aligned(buffer) = &mut Aligned([0; CHUNK]);
        while !range.is_empty() {
            let chunk = &mut buffer[..range.len().min(CHUNK)];
            image.read(range.start, chunk).map_err(Error::from)?;
            self.update(chunk)?;
            range.start += chunk.len();
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<Digest, Failure<E::Error>> {
        let mut digest = [0; DIGEST_LEN];
        self.engine.finish(&mut self.stream, &mut digest).map_err(Failure::Engine)?;
        Ok(digest)
    }
}

/// A signature, where it lies in its image.
struct Part<'a, S> {
    image: &'a mut S,
    place: Range<usize>,
}

impl<S> Part<'_, S> {
    fn locate(&self, offset: usize, len: usize) -> Option<usize> {
        (len <= self.place.len().checked_sub(offset)?).then(|| self.place.start + offset)
    }
}

impl<S: Source> Source for Part<'_, S> {
    fn len(&self) -> usize {
        self.place.len()
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        self.image.read(self.locate(offset, bytes.len()).ok_or(ReadError)?, bytes)
    }

    fn mapped(&self, offset: usize, len: usize) -> Option<&[u8]> {
        self.image.mapped(self.locate(offset, len)?, len)
    }
}
