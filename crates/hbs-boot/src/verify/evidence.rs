//! Does all the hashing for an image, and keeps the comparisons for last.

use core::hint::black_box;
use core::ops::Range;

use hbs_core::{HashEngine, ReadError, Rejection, Roots, Source, VerifyingKey};

use super::Verified;
use super::areas::{Signature, read_plain, read_protected};
use crate::format::Header;
use crate::hash::{Digest, Hash, Sink, difference};
use crate::trust::{MAX_KEYS, Signer, TrustAnchors};
use crate::{Check, Error, Failure, Floor};

pub(crate) const MISMATCH: Error = Error::Signature(Rejection::Mismatch);

/// What [`Evidence::failures`] returns if only the second check fails. No other failure sets it.
const VETOED: u32 = 1 << 8;
/// The size of a root in the smallest parameter sets.
const SHORTEST_ROOT: usize = 24;

/// What an image says about itself, before its signature is checked.
pub(crate) struct Unverified {
    pub(crate) header: Header,
    pub(crate) digest: Digest,
    /// The counter and the revocations in the protected area.
    pub(crate) claims: Floor,
}

/// What an image is held to, and the engine that does the hashing.
pub(crate) struct Judge<'a, E: ?Sized, T, C> {
    pub(crate) engine: &'a mut E,
    pub(crate) trust: &'a T,
    pub(crate) check: &'a mut C,
    pub(crate) floor: Floor,
}

impl<E: HashEngine + ?Sized, T: TrustAnchors, C: Check> Judge<'_, E, T, C> {
    /// Hashes an image whose header has been read.
    pub(crate) fn hash(
        &mut self,
        header: &Header,
        image: &mut impl Source,
    ) -> Result<Unverified, Failure<E::Error>> {
        let mut hash = Hash::begin(self.engine)?;
        hash.update(&header.to_bytes())?;
        hash.update_from(image, Header::LEN..header.protected().start)?;
        let claims = read_protected(&mut hash, self.check, header, image)?;
        Ok(Unverified { header: *header, digest: hash.finish()?, claims })
    }

    /// Finds the signature in the plain area, and computes the root to which it leads.
    pub(crate) fn evidence(
        &mut self,
        unverified: &Unverified,
        image: &mut impl Source,
    ) -> Result<Evidence<T::Signer>, Failure<E::Error>> {
        let signature =
            self.signature(&unverified.header, image, |stated| *stated == unverified.digest)?;
        let Unverified { header, digest, claims } = *unverified;
        self.follow(signature, &header, &digest, claims, image)
    }

    /// Finds the signature in the plain area. `agrees` must accept each SHA-256 digest there.
    #[inline(always)]
    pub(super) fn signature(
        &mut self,
        header: &Header,
        image: &mut impl Source,
        agrees: impl FnMut(&Digest) -> bool,
    ) -> Result<Signature<T::Signer>, Failure<E::Error>> {
        if self.trust.key_count() > MAX_KEYS {
            return Err(Error::TooManyKeys.into());
        }
        read_plain(self, header, image, agrees)
    }

    /// Computes the root to which a signature leads from `digest`.
    #[inline(always)]
    pub(super) fn follow(
        &mut self,
        Signature { signer, place }: Signature<T::Signer>,
        header: &Header,
        digest: &Digest,
        claims: Floor,
        image: &mut impl Source,
    ) -> Result<Evidence<T::Signer>, Failure<E::Error>> {
        if claims.counter < self.floor.counter {
            return Err(Error::Rollback.into());
        }
        let key_proof = signer.proof(self.engine)?;
        let key = signer.key();
        let key = VerifyingKey::<T::Policy>::new(key.scheme(), key.as_bytes());
        let roots = key.map_err(Error::Key)?.roots(self.engine, digest, Part { image, place })?;
        let image = Verified { header: *header, digest: *digest, claims, key: signer.index() };
        Ok(Evidence { image, roots, key_proof })
    }

    /// Checks the signature with one comparison, for a caller that does not go on to boot.
    pub(crate) fn accept(
        &mut self,
        unverified: &Unverified,
        image: &mut impl Source,
    ) -> Result<Verified, Failure<E::Error>> {
        let evidence = self.evidence(unverified, image)?;
        refuse_on(self.failures(&evidence))?;
        Ok(evidence.image)
    }

    /// Zero if, and only if, the image is acceptable.
    #[inline(always)]
    pub(crate) fn failures(&mut self, evidence: &Evidence<T::Signer>) -> u32 {
        evidence.failures(self.trust, &self.floor, self.check)
    }
}

/// All that a verdict rests on, not yet compared.
pub(crate) struct Evidence<S: Signer> {
    pub(crate) image: Verified,
    pub(crate) roots: Roots,
    key_proof: S::Proof,
}

impl<S: Signer> Evidence<S> {
    /// One pass over the evidence. Each call reads everything afresh.
    #[inline(never)]
    fn failures(
        &self,
        trust: &impl TrustAnchors<Signer = S>,
        floor: &Floor,
        check: &mut impl Check,
    ) -> u32 {
        let evidence = black_box(self);
        let Self { image, roots, .. } = evidence;
        let failures = difference(roots.computed(), roots.expected())
            | u32::from(roots.computed().len() < SHORTEST_ROOT)
            | evidence.retest(trust, black_box(floor));
        if failures == 0 && !check.approves(image) { VETOED } else { failures }
    }

    /// Repeats the earlier tests of the floor and the key, in case one of them was skipped, and
    /// gives zero if they pass. The index that is tested for revocation must lead to the very key
    /// that gave the roots.
    #[inline(always)]
    pub(super) fn retest(&self, trust: &impl TrustAnchors<Signer = S>, floor: &Floor) -> u32 {
        u32::from(self.image.claims.counter < floor.counter)
            | u32::from(floor.revokes(self.image.key))
            | trust.failures(self.image.key, &self.key_proof)
    }
}

/// Turns the result of [`Evidence::failures`] into an error.
#[inline(always)]
pub(crate) fn refuse_on(failures: u32) -> Result<(), Error> {
    match failures {
        0 => Ok(()),
        VETOED => Err(Error::Vetoed),
        _ => Err(MISMATCH),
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
