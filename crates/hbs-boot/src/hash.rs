//! SHA-256 on an engine, of bytes in RAM or in an image.

use core::ops::Range;

use hbs_core::{HashEngine, HashFn, ReadError, Source, VerifyError};

use crate::flash::Aligned;
use crate::format::DIGEST_LEN;
use crate::{Error, Failure};

pub type Digest = [u8; DIGEST_LEN];

/// How much is read at once from a source that is not mapped.
const CHUNK: usize = 256;

/// Takes the signed bytes of an image, in their order.
pub trait Sink {
    type Error: From<Error>;

    fn update(&mut self, bytes: &[u8]) -> Result<(), Self::Error>;

    fn update_from(
        &mut self,
        image: &mut impl Source,
        range: Range<usize>,
    ) -> Result<(), Self::Error>;
}

/// The sink for a caller that needs no digest. It reads nothing.
pub struct NoHash;

impl Sink for NoHash {
    type Error = Error;

    fn update(&mut self, _: &[u8]) -> Result<(), Error> {
        Ok(())
    }

    fn update_from(&mut self, _: &mut impl Source, _: Range<usize>) -> Result<(), Error> {
        Ok(())
    }
}

/// A hash in progress. It borrows its engine, so this crate never has two open at once.
pub struct Hash<'e, E: HashEngine + ?Sized> {
    pub engine: &'e mut E,
    pub stream: E::Stream,
}

impl<'e, E: HashEngine + ?Sized> Hash<'e, E> {
    pub fn begin(engine: &'e mut E) -> Result<Self, Failure<E::Error>> {
        let stream = engine.begin(HashFn::Sha256).map_err(Failure::Engine)?;
        Ok(Self { engine, stream })
    }

    pub fn finish(&mut self) -> Result<Digest, Failure<E::Error>> {
        let mut digest = [0; DIGEST_LEN];
        self.engine.finish(&mut self.stream, &mut digest).map_err(Failure::Engine)?;
        Ok(digest)
    }
}

impl<E: HashEngine + ?Sized> Sink for Hash<'_, E> {
    type Error = Failure<E::Error>;

    fn update(&mut self, bytes: &[u8]) -> Result<(), Self::Error> {
        self.engine.update(&mut self.stream, bytes).map_err(Failure::Engine)
    }

    /// Mapped bytes go to the engine in one slice, which it may fetch by DMA.
    fn update_from(
        &mut self,
        image: &mut impl Source,
        mut range: Range<usize>,
    ) -> Result<(), Self::Error> {
        if let Some(bytes) = image.mapped(range.start, range.len()) {
            return self.update(bytes);
        }
        // For a slice this is false at compile time, which leaves the engine's code for it out.
        if image.mapped(0, 0).is_none() {
            range.start += match self.engine.update_from(&mut self.stream, image, range.clone()) {
                Ok(hashed) => hashed,
                Err(VerifyError::Engine(error)) => return Err(Failure::Engine(error)),
                Err(_) => return Err(Error::from(ReadError).into()),
            };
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
}

/// The hash of `bytes`.
pub fn sha256<E: HashEngine + ?Sized>(
    engine: &mut E,
    bytes: &[u8],
) -> Result<Digest, Failure<E::Error>> {
    let mut hash = Hash::begin(engine)?;
    hash.update(bytes)?;
    hash.finish()
}

/// Zero if, and only if, the two agree as far as both go. No branch depends on their bytes.
#[inline(always)]
pub fn difference(a: &[u8], b: &[u8]) -> u32 {
    a.iter().zip(b).fold(0, |sum, (a, b)| sum | (a ^ b)).into()
}
