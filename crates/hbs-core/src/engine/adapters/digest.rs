//! An engine on the traits of RustCrypto's `digest` crate.

use core::fmt;

use sha2::digest::consts::{U32, U64};
use sha2::digest::{ExtendableOutput, FixedOutput, Update};
use zeroize::Zeroize;

use super::{AdapterError, check_hash};
use crate::bytes::copy;
use crate::{HashEngine, HashFn, TreeParams};

/// An engine on any hasher that implements the traits of `digest` 0.11.
///
/// The constructor names the hash function, and takes a function that makes a new hasher. Several
/// hashers are in use at once; for hardware that allows only one, use a
/// [`UnitEngine`](super::UnitEngine). A signer's secrets pass through the hashers, so for signing
/// choose ones that wipe themselves when dropped.
///
/// ```
/// use hbs_core::engine::DigestEngine;
/// use hbs_core::{HashEngine, Params};
///
/// let engine = DigestEngine::sha256(sha2::Sha256::default);
/// assert!(engine.serves(Params::named("XMSS-SHA2_10_256").tree(0)));
/// ```
#[derive(Clone)]
pub struct DigestEngine<F, D> {
    hash: HashFn,
    new_hasher: F,
    finalize: fn(D, &mut [u8]),
}

impl<F: FnMut() -> D, D> DigestEngine<F, D> {
    /// Serves the SHA-256 sets.
    pub const fn sha256(new_hasher: F) -> Self
    where
        D: FixedOutput<OutputSize = U32>,
    {
        Self { hash: HashFn::Sha256, new_hasher, finalize: finalize_fixed }
    }

    /// Serves the SHA-512 sets.
    pub const fn sha512(new_hasher: F) -> Self
    where
        D: FixedOutput<OutputSize = U64>,
    {
        Self { hash: HashFn::Sha512, new_hasher, finalize: finalize_fixed }
    }

    /// Serves the SHAKE128 sets.
    pub const fn shake128(new_hasher: F) -> Self
    where
        D: ExtendableOutput,
    {
        Self { hash: HashFn::Shake128, new_hasher, finalize: D::finalize_xof_into }
    }

    /// Serves the SHAKE256 sets.
    pub const fn shake256(new_hasher: F) -> Self
    where
        D: ExtendableOutput,
    {
        Self { hash: HashFn::Shake256, new_hasher, finalize: D::finalize_xof_into }
    }
}

fn finalize_fixed<D: FixedOutput>(hasher: D, out: &mut [u8]) {
    let mut digest = hasher.finalize_fixed();
    copy(out, &digest);
    digest.as_mut_slice().zeroize();
}

impl<F, D> fmt::Debug for DigestEngine<F, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DigestEngine").field("hash", &self.hash).finish_non_exhaustive()
    }
}

/// A hash in progress on a [`DigestEngine`].
pub struct DigestStream<D>(Option<D>);

impl<F: FnMut() -> D, D: Update> HashEngine for DigestEngine<F, D> {
    type Error = AdapterError;
    type Stream = DigestStream<D>;

    fn serves(&self, params: TreeParams) -> bool {
        params.hash() == self.hash
    }

    fn begin(&mut self, hash: HashFn) -> Result<Self::Stream, AdapterError> {
        check_hash(hash, self.hash)?;
        Ok(DigestStream(Some((self.new_hasher)())))
    }

    fn update(&mut self, stream: &mut Self::Stream, bytes: &[u8]) -> Result<(), AdapterError> {
        stream.0.as_mut().ok_or(AdapterError::Interleaved)?.update(bytes);
        Ok(())
    }

    fn finish(&mut self, stream: &mut Self::Stream, out: &mut [u8]) -> Result<(), AdapterError> {
        (self.finalize)(stream.0.take().ok_or(AdapterError::Interleaved)?, out);
        Ok(())
    }
}
