//! The software engine for every set.

use core::convert::Infallible;

use sha2::digest::{ExtendableOutputReset, FixedOutputReset, Update};
use zeroize::Zeroize;

use super::{HashEngine, Portable, Sha256Engine, Sha256Stream, Tree, ladder};
use crate::bytes::copy;
use crate::{HashFn, Policy, TreeParams};

/// Serves every set, on the `sha2` and `shake` crates. A bootloader that accepts only SHA-256 sets
/// is far smaller with [`Sha256Engine`].
#[derive(Clone, Debug, Default)]
pub struct SoftEngine {
    sha256: Sha256Engine,
}

impl SoftEngine {
    /// A new engine.
    pub const fn new() -> Self {
        Self { sha256: Sha256Engine::new() }
    }
}

/// A hash in progress on a [`SoftEngine`].
pub struct SoftStream(State);

enum State {
    Sha256(Sha256Stream<Portable>),
    Sha512(sha2::Sha512),
    Shake128(shake::Shake128),
    Shake256(shake::Shake256),
    #[cfg(feature = "experimental")]
    Research(crate::experimental::hashes::Any),
}

impl HashEngine for SoftEngine {
    type Error = Infallible;
    type Stream = SoftStream;

    fn serves(&self, _: TreeParams) -> bool {
        true
    }

    #[inline]
    fn begin(&mut self, hash: HashFn) -> Result<SoftStream, Infallible> {
        Ok(SoftStream(match hash {
            HashFn::Sha256 => State::Sha256(Sha256Stream::new()),
            HashFn::Sha512 => State::Sha512(Default::default()),
            HashFn::Shake128 => State::Shake128(Default::default()),
            HashFn::Shake256 => State::Shake256(Default::default()),
            #[cfg(feature = "experimental")]
            _ => State::Research(crate::experimental::hashes::Any::new(hash)),
        }))
    }

    fn update(&mut self, stream: &mut SoftStream, bytes: &[u8]) -> Result<(), Infallible> {
        match &mut stream.0 {
            State::Sha256(hash) => hash.update(bytes),
            State::Sha512(hash) => hash.update(bytes),
            State::Shake128(hash) => hash.update(bytes),
            State::Shake256(hash) => hash.update(bytes),
            #[cfg(feature = "experimental")]
            State::Research(hash) => hash.update(bytes),
        }
        Ok(())
    }

    fn finish(&mut self, stream: &mut SoftStream, out: &mut [u8]) -> Result<(), Infallible> {
        match &mut stream.0 {
            State::Sha256(hash) => hash.finish(out),
            State::Sha512(hash) => {
                let mut digest = hash.finalize_fixed_reset();
                copy(out, &digest);
                digest.zeroize();
            }
            State::Shake128(hash) => hash.finalize_xof_reset_into(out),
            State::Shake256(hash) => hash.finalize_xof_reset_into(out),
            #[cfg(feature = "experimental")]
            State::Research(hash) => hash.finish(out),
        }
        Ok(())
    }

    #[inline]
    fn begin_prf<P: Policy>(&mut self, tree: &Tree<P>) -> Result<SoftStream, Infallible> {
        match tree.params().hash() {
            HashFn::Sha256 => Ok(SoftStream(State::Sha256(self.sha256.begin_prf(tree)?))),
            _ => ladder::begin_prf(self, tree),
        }
    }
}
