//! Verifies an image that arrives in pieces.

use core::mem;

use hbs_core::{HashEngine, HashFn, ReadError, Source};

use super::Verified;
use super::areas::read_protected;
use super::evidence::{Judge, Unverified};
use crate::format::{Area, Header};
use crate::hash::Hash;
use crate::{Check, Error, Failure, Floor, TrustAnchors};

/// Verifies an image that the caller reads piece by piece, from async flash or from a network.
///
/// The body is hashed as it arrives. The two areas that follow it are kept in a buffer, because a
/// signature is not read in order. The buffer needs the signature's size and about 300 bytes more.
///
/// ```
/// use hbs_boot::{Floor, ImageStream, Trust, Version};
/// use hbs_core::SoftEngine;
///
/// fn version_of(download: &[u8], trust: &Trust) -> Option<Version> {
///     let mut buffer = [0; 3072];
///     let mut stream = ImageStream::new(SoftEngine::new(), &mut buffer).ok()?;
///     for piece in download.chunks(256) {
///         stream.update(piece).ok()?;
///     }
///     Some(stream.finish(trust, Floor::LOWEST).ok()?.version())
/// }
/// ```
#[must_use = "nothing is verified until `finish` succeeds"]
pub struct ImageStream<'b, E: HashEngine> {
    engine: E,
    /// `None` after an error, so that no verdict is given on an image that lacks a piece.
    stream: Option<E::Stream>,
    header_bytes: [u8; Header::LEN],
    header: Option<Header>,
    /// How many bytes of header and body have arrived.
    hashed: usize,
    buffer: &'b mut [u8],
    /// How many bytes of `buffer` are filled.
    kept: usize,
}

impl<'b, E: HashEngine> ImageStream<'b, E> {
    /// Starts at the image's first byte. To keep the engine, pass `&mut engine`.
    pub fn new(mut engine: E, buffer: &'b mut [u8]) -> Result<Self, Failure<E::Error>> {
        let stream = Some(engine.begin(HashFn::Sha256).map_err(Failure::Engine)?);
        let header_bytes = [0; Header::LEN];
        Ok(Self { engine, stream, header_bytes, header: None, hashed: 0, buffer, kept: 0 })
    }

    /// Takes the next piece, of any size. Bytes after the image's end are ignored. After an error,
    /// every later call fails with [`Error::Truncated`].
    pub fn update(&mut self, piece: &[u8]) -> Result<(), Failure<E::Error>> {
        let taken = self.take(piece);
        if taken.is_err() {
            self.stream = None;
        }
        taken
    }

    /// Whether the whole image has arrived, so that the caller may stop reading.
    pub fn is_complete(&self) -> bool {
        self.header.is_some_and(|header| Area::plain(&mut self.areas(&header), &header).is_ok())
    }

    /// Gives the verdict that [`verify`](crate::verify) gives on all the pieces together.
    pub fn finish(
        self,
        trust: &impl TrustAnchors,
        floor: Floor,
    ) -> Result<Verified, Failure<E::Error>> {
        self.finish_with(trust, &mut (), floor)
    }

    /// As [`finish`](Self::finish), with a second check.
    pub fn finish_with(
        mut self,
        trust: &impl TrustAnchors,
        check: &mut impl Check,
        floor: Floor,
    ) -> Result<Verified, Failure<E::Error>> {
        let stream = self.stream.take().ok_or(Error::Truncated)?;
        let header = self.header.ok_or(Error::NoImage)?;
        if !self.is_complete() {
            return Err(Error::Truncated.into());
        }
        let bytes = self.buffer.get(..self.kept).unwrap_or_default();
        let mut areas = Areas { start: header.protected().start, bytes };
        let mut hash = Hash { engine: &mut self.engine, stream };
        let claims = read_protected(&mut hash, check, &header, &mut areas)?;
        let unverified = Unverified { header, digest: hash.finish()?, claims };
        Judge { engine: &mut self.engine, trust, check, floor }.accept(&unverified, &mut areas)
    }

    fn take(&mut self, mut piece: &[u8]) -> Result<(), Failure<E::Error>> {
        let stream = self.stream.as_mut().ok_or(Error::Truncated)?;
        let mut hash = |bytes: &[u8]| self.engine.update(stream, bytes).map_err(Failure::Engine);
        let header = match self.header {
            Some(header) => header,
            None => {
                fill(&mut self.header_bytes, &mut self.hashed, &mut piece);
                if self.hashed < Header::LEN {
                    return Ok(());
                }
                let header = Header::parse(&self.header_bytes)?;
                hash(&self.header_bytes)?;
                *self.header.insert(header)
            }
        };

        let body = split_off(&mut piece, header.protected().start.saturating_sub(self.hashed));
        if !body.is_empty() {
            hash(body)?;
            self.hashed += body.len();
        }

        fill(self.buffer, &mut self.kept, &mut piece);
        match Area::plain(&mut self.areas(&header), &header) {
            Err(Error::Truncated) if piece.is_empty() => Ok(()),
            Err(Error::Truncated) => Err(Error::BufferTooSmall.into()),
            area => Ok(area.map(drop)?),
        }
    }

    fn areas(&self, header: &Header) -> Areas<'_> {
        let bytes = self.buffer.get(..self.kept).unwrap_or_default();
        Areas { start: header.protected().start, bytes }
    }
}

/// Removes up to `len` bytes from the start of `piece`, and returns them.
fn split_off<'a>(piece: &mut &'a [u8], len: usize) -> &'a [u8] {
    piece.split_off(..len).unwrap_or_else(|| mem::take(piece))
}

/// Moves as many bytes as fit from `piece` into the rest of `buffer`.
fn fill(buffer: &mut [u8], filled: &mut usize, piece: &mut &[u8]) {
    let room = buffer.get_mut(*filled..).unwrap_or_default();
    let bytes = split_off(piece, room.len());
    room.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
    *filled += bytes.len();
}

/// An image of which only the bytes from `start` on are at hand.
struct Areas<'a> {
    start: usize,
    bytes: &'a [u8],
}

impl Source for Areas<'_> {
    fn len(&self) -> usize {
        self.start.saturating_add(self.bytes.len())
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        self.bytes.read(offset.checked_sub(self.start).ok_or(ReadError)?, bytes)
    }

    fn mapped(&self, offset: usize, len: usize) -> Option<&[u8]> {
        self.bytes.mapped(offset.checked_sub(self.start)?, len)
    }
}
