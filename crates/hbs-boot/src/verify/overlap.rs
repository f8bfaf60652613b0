//! Checks the signature while the engine still hashes the image.
//!
//! The signature is checked over the digest that the image states. Only the comparison of that
//! digest with the computed one then binds the signature to the body, so it is part of the verdict.

use core::hint::black_box;
use core::ops::Range;

use hbs_core::{HashEngine, Source};

use super::areas::read_protected;
use super::evidence::{Evidence, Judge};
use crate::format::{DIGEST_LEN, Header};
use crate::hash::{Digest, Sink, difference};
use crate::trust::TrustAnchors;
use crate::{Check, Error, Failure};

/// The bytes in a block of SHA-256.
const BLOCK: usize = 64;
/// The largest protected area that waits in RAM for the hash of the body.
const MAX_PROTECTED: usize = 512;

/// An image whose header and body the engine is hashing.
pub(crate) struct Overlap<'a> {
    /// All of the image is read from here. The source stays borrowed, so that nothing can change
    /// its mapping under the engine.
    image: &'a [u8],
    /// Where the engine's last whole block ends.
    hashed: usize,
}

impl<'a> Overlap<'a> {
    /// Starts the hash, if the engine can do that beside its other work for this image. Otherwise
    /// nothing has been read.
    #[inline(always)]
    pub(crate) fn begin<E: HashEngine + ?Sized>(
        engine: &mut E,
        header: &Header,
        image: &'a impl Source,
    ) -> Result<Option<Self>, Failure<E::Error>> {
        if usize::from(header.protected_size) > MAX_PROTECTED {
            return Ok(None);
        }
        let Some(image) = image.mapped(0, image.len()) else { return Ok(None) };
        let hashed = header.protected().start / BLOCK * BLOCK;
        let Some(body) = image.get(Header::LEN..hashed) else { return Ok(None) };
        let has_begun = engine.begin_image(&header.to_bytes(), body).map_err(Failure::Engine)?;
        Ok(has_begun.then_some(Self { image, hashed }))
    }

    /// Does the rest of the hashing, and fills `digests`. It ends the engine's hash whatever
    /// happens, and refuses an image for the same reason as the serial path does.
    pub(crate) fn evidence<E: HashEngine + ?Sized, T: TrustAnchors>(
        mut self,
        judge: &mut Judge<E, T, impl Check>,
        header: &Header,
        digests: &mut Digests,
    ) -> Result<Evidence<T::Signer>, Failure<E::Error>> {
        let image = &mut self.image;
        let mut rest = Rest { bytes: [0; _], len: 0 };
        let mut is_stated = false;
        let found = (|| {
            rest.update_from(image, self.hashed..header.protected().start)?;
            let claims = read_protected(&mut rest, judge.check, header, image)?;
            let signature = judge.signature(header, image, |digest| {
                if !is_stated {
                    digests.signed = *digest;
                    is_stated = true;
                }
                digests.signed == *digest
            })?;
            Ok((signature, claims))
        })();
        let rest = rest.bytes.get(..rest.len).unwrap_or_default();

        // With no SHA-256 digest in the image, the signature has to wait for the computed one.
        let mut finished = Ok(());
        if !is_stated {
            finished = judge.engine.finish_image(rest, &mut digests.computed);
            digests.signed = digests.computed;
        }
        let evidence = found.and_then(|(signature, claims)| {
            judge.follow(signature, header, &digests.signed, claims, image)
        });
        if is_stated {
            finished = judge.engine.finish_image(rest, &mut digests.computed);
        }

        // An engine that fails in the signature also drops the hash, so that failure is the cause.
        if !matches!(evidence, Err(Failure::Engine(_))) {
            finished.map_err(Failure::Engine)?;
            if digests.difference() != 0 {
                return Err(Error::Digest.into());
            }
        }
        evidence
    }
}

/// The two digests of an image.
///
/// They are filled in place and never moved. A skipped copy would leave what the stack held, and
/// after a warm reset that is the equal pair of the last boot.
#[repr(align(4))]
pub(crate) struct Digests {
    /// What the signature is checked over.
    signed: Digest,
    computed: Digest,
}

impl Digests {
    pub(crate) const EMPTY: Self = Self { signed: [0; DIGEST_LEN], computed: [0; DIGEST_LEN] };

    #[inline(never)]
    fn difference(&self) -> u32 {
        let Self { signed, computed } = black_box(self);
        difference(signed, computed)
    }

    /// As [`Judge::failures`], with the two digests compared afresh. The second check is asked
    /// only about a body that matches.
    #[inline(never)]
    pub(crate) fn failures<E: HashEngine + ?Sized, T: TrustAnchors>(
        &self,
        judge: &mut Judge<E, T, impl Check>,
        evidence: &Evidence<T::Signer>,
    ) -> u32 {
        match self.difference() {
            0 => judge.failures(evidence),
            difference => difference,
        }
    }
}

/// The signed bytes after the body's last whole block.
struct Rest {
    bytes: [u8; BLOCK + MAX_PROTECTED],
    len: usize,
}

impl Rest {
    fn extend(&mut self, len: usize) -> Result<&mut [u8], Error> {
        let room = self.bytes.get_mut(self.len..).and_then(|room| room.get_mut(..len));
        let room = room.ok_or(Error::BufferTooSmall)?;
        self.len += len;
        Ok(room)
    }
}

impl Sink for Rest {
    type Error = Error;

    fn update(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.extend(bytes.len())?.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
        Ok(())
    }

    fn update_from(&mut self, image: &mut impl Source, range: Range<usize>) -> Result<(), Error> {
        Ok(image.read(range.start, self.extend(range.len())?)?)
    }
}
