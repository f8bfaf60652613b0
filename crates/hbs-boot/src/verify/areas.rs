//! Walks an image's two areas of entries.

use core::ops::Range;

use hbs_core::{HashEngine, Source};

use super::evidence::Judge;
use crate::format::{Area, DIGEST_LEN, Entry, Header, Prefix, read_array, tlv};
use crate::hash::{Digest, Sink};
use crate::trust::{Signer, TrustAnchors};
use crate::{Check, Error, Failure, Floor};

const SHA384_LEN: usize = 48;
const SHA512_LEN: usize = 64;

/// Gives the protected area to `hash`, and returns the counter and revocations that it claims.
pub(crate) fn read_protected<S: Sink>(
    hash: &mut S,
    check: &mut impl Check,
    header: &Header,
    image: &mut impl Source,
) -> Result<Floor, S::Error> {
    check.reset();
    let mut area = Area::protected(image, header)?;
    if header.protected_size != 0 {
        let prefix = Prefix { tag: Prefix::PROTECTED_AREA, len: header.protected_size };
        hash.update(&prefix.to_bytes())?;
    }
    let mut counter = None;
    let mut revoked = None;
    while let Some(Entry { prefix, value }) = area.next(image)? {
        hash.update(&prefix.to_bytes())?;
        let claim = match prefix.tag {
            tlv::SECURITY_COUNTER => Some(&mut counter),
            tlv::REVOKE => Some(&mut revoked),
            _ => None,
        };
        match (claim, check.protected_buffer(prefix)) {
            (None, None) => hash.update_from(image, value)?,
            (None, Some(buffer)) => hash.update(read_into(buffer, image, value)?)?,
            (Some(claim), buffer) => {
                if claim.is_some() || value.len() != size_of::<u32>() {
                    return Err(Error::Malformed.into());
                }
                let word = read_array(image, value.start)?;
                hash.update(&word)?;
                *claim = Some(u32::from_le_bytes(word));
                if let Some(buffer) = buffer {
                    *buffer.first_chunk_mut().ok_or(Error::BufferTooSmall)? = word;
                }
            }
        }
    }
    Ok(Floor { counter: counter.unwrap_or(0), revoked: revoked.unwrap_or(0) })
}

/// A trusted key, and where its signature lies.
pub(super) struct Signature<S> {
    pub(super) signer: S,
    pub(super) place: Range<usize>,
}

/// Checks that the plain area states a digest, and that `agrees` accepts each one of SHA-256.
/// Returns the signature that decides: the first one by a trusted key that is not revoked.
pub(super) fn read_plain<E: HashEngine + ?Sized, T: TrustAnchors>(
    Judge { engine, trust, check, floor }: &mut Judge<E, T, impl Check>,
    header: &Header,
    image: &mut impl Source,
    mut agrees: impl FnMut(&Digest) -> bool,
) -> Result<Signature<T::Signer>, Failure<E::Error>> {
    let mut area = Area::plain(image, header)?;
    let mut found = Err(Error::UnknownKey);
    let mut has_digest = false;
    // The entry before the current one, if it names a key.
    let mut last_name = None;
    while let Some(entry) = area.next(image)? {
        let name = last_name.take();
        match (entry.prefix.tag, usize::from(entry.prefix.len)) {
            (tlv::SHA256, len) => {
                if len != DIGEST_LEN || !agrees(&read_array(image, entry.value.start)?) {
                    return Err(Error::Digest.into());
                }
                has_digest = true;
            }
            // imgtool writes one of these in place of SHA-256 for its larger keys. Our signature
            // covers the SHA-256 digest whether or not the image states it.
            (tlv::SHA384, SHA384_LEN) | (tlv::SHA512, SHA512_LEN) => has_digest = true,
            (tlv::KEY_HASH, DIGEST_LEN) | (tlv::PUBLIC_KEY, _) => last_name = Some(entry),
            (tag, _) => {
                if let (Some(name), Err(_)) = (name, &found)
                    && let Some(signer) = trust.signer(*engine, image, name, tag)?
                {
                    found = match floor.revokes(signer.index()) {
                        true => Err(Error::Revoked),
                        false => Ok(Signature { signer, place: entry.value }),
                    };
                } else if let Some(buffer) = check.plain_buffer(entry.prefix) {
                    read_into(buffer, image, entry.value)?;
                }
            }
        }
    }
    if !has_digest {
        return Err(Error::Digest.into());
    }
    Ok(found?)
}

/// Reads an entry's value into the start of a buffer that a check has lent.
fn read_into<'a>(
    buffer: &'a mut [u8],
    image: &mut impl Source,
    value: Range<usize>,
) -> Result<&'a [u8], Error> {
    let bytes = buffer.get_mut(..value.len()).ok_or(Error::BufferTooSmall)?;
    image.read(value.start, bytes)?;
    Ok(bytes)
}
