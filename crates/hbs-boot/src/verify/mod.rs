//! Verifies one image.
//!
//! No byte is read twice, because external flash can answer differently each time. Whatever is both
//! interpreted and hashed is copied to RAM first, and hashed from there.

mod areas;
mod evidence;
mod overlap;
mod stream;

use core::hint::black_box;

use hbs_core::{HashEngine, Policy, Roots, Source};

pub(crate) use areas::read_protected;
use evidence::Unverified;
pub(crate) use evidence::{Judge, MISMATCH, refuse_on};
pub(crate) use overlap::{Digests, Overlap};
pub use stream::ImageStream;

use crate::format::{DIGEST_LEN, Header};
use crate::hash::{Digest, NoHash};
use crate::{Check, Error, Failure, Floor, Trust, TrustAnchors, Version};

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

    /// The index of the trusted key that signed. [`TrustAnchors::key_hash`] gives its hash.
    pub fn key(&self) -> usize {
        self.key.into()
    }

    /// The floor that a device stores once the image is confirmed: the image's security counter
    /// (0 if it has none), and the keys that it revokes. It can revoke only keys before its own.
    pub fn floor(&self) -> Floor {
        let earlier_keys = (1 << (u32::from(self.key) % u32::BITS)) - 1;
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
    image: impl Source,
) -> Result<Verified, Failure<E::Error>> {
    verify_with(engine, trust, &mut (), floor, image)
}

/// As [`verify`], with any [`TrustAnchors`] and a second [`Check`].
pub fn verify_with<E: HashEngine + ?Sized>(
    engine: &mut E,
    trust: &impl TrustAnchors,
    check: &mut impl Check,
    floor: Floor,
    mut image: impl Source,
) -> Result<Verified, Failure<E::Error>> {
    let header = Header::read(&mut image)?;
    let mut judge = Judge { engine, trust, check, floor };
    if E::OVERLAPS_IMAGE
        && let Some(overlap) = Overlap::begin(judge.engine, &header, &image)?
    {
        let mut digests = Digests::EMPTY;
        let evidence = overlap.evidence(&mut judge, &header, &mut digests)?;
        refuse_on(digests.failures(&mut judge, &evidence))?;
        return Ok(evidence.image);
    }
    let unverified = judge.hash(&header, &mut image)?;
    judge.accept(&unverified, &mut image)
}

/// As [`verify_with`], for an image whose SHA-256 digest the caller has computed. The body is not
/// read.
///
/// The signature vouches for `digest` only. The header and the protected area are read from `image`
/// and not hashed again, so the caller must ensure that they are the bytes that it hashed.
pub fn verify_digest<E: HashEngine + ?Sized>(
    engine: &mut E,
    trust: &impl TrustAnchors,
    check: &mut impl Check,
    floor: Floor,
    digest: &[u8; DIGEST_LEN],
    mut image: impl Source,
) -> Result<Verified, Failure<E::Error>> {
    let unverified = with_digest(digest, check, &mut image)?;
    Judge { engine, trust, check, floor }.accept(&unverified, &mut image)
}

/// Does all of [`verify_digest`] but the last comparison, for a caller that has a hardened one.
/// **The image is authentic only if the two roots are equal.**
pub fn digest_roots<E: HashEngine + ?Sized, T: TrustAnchors>(
    engine: &mut E,
    trust: &T,
    floor: Floor,
    digest: &[u8; DIGEST_LEN],
    mut image: impl Source,
) -> Result<Roots, Failure<E::Error>> {
    let unverified = with_digest(digest, &mut (), &mut image)?;
    let mut judge = Judge { engine, trust, check: &mut (), floor };
    let evidence = judge.evidence(&unverified, &mut image)?;
    refuse_on(black_box(&evidence).retest(trust, black_box(&floor)))?;
    Ok(evidence.roots)
}

/// Reads what an image says about itself, and takes its digest from the caller.
fn with_digest(
    digest: &Digest,
    check: &mut impl Check,
    image: &mut impl Source,
) -> Result<Unverified, Error> {
    let header = Header::read(image)?;
    let claims = read_protected(&mut NoHash, check, &header, image)?;
    Ok(Unverified { header, digest: *digest, claims })
}
