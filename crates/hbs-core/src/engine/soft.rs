//! The software engine for every set.

use core::convert::Infallible;

use sha2::digest::{ExtendableOutputReset, FixedOutputReset, Update};
use zeroize::Zeroize;

use super::{HashEngine, Portable, Sha256Engine, Sha256Stream, Tree, ladder};
use crate::bytes::copy;
#[cfg(feature = "experimental")]
use crate::experimental::{self as research, hashes::sealed::Sealed};
use crate::{HashFn, Policy, TreeParams};

/// Serves every set, on the `sha2` and `shake` crates. A bootloader that accepts one hash
/// function is far smaller with [`Sha256Engine`] or [`Shake256Engine`](super::Shake256Engine).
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

impl SoftStream {
    pub(crate) fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub(crate) fn finish(&mut self, out: &mut [u8]) {
        self.0.finish(out);
    }

    pub(crate) fn as_sha256(&mut self) -> Option<&mut Sha256Stream<Portable>> {
        if let State::Sha256(stream) = &mut self.0 { Some(stream) } else { None }
    }
}

macro_rules! states {
    ($(
        $(#[$cfg:meta])* $name:ident($state:ty): |$hash:ident, $out:ident| $finish:expr;
    )*) => {
        enum State {
            $($(#[$cfg])* $name($state)),*
        }

        impl State {
            #[inline]
            fn new(hash: HashFn) -> Self {
                match hash {
                    $($(#[$cfg])* HashFn::$name => Self::$name(Default::default())),*
                }
            }

            fn update(&mut self, bytes: &[u8]) {
                match self {
                    $($(#[$cfg])* Self::$name(hash) => hash.update(bytes)),*
                }
            }

            fn finish(&mut self, out: &mut [u8]) {
                match (self, out) {
                    $($(#[$cfg])* (Self::$name($hash), $out) => $finish),*
                }
            }
        }
    };
}

states! {
    Sha256(Sha256Stream<Portable>): |hash, out| hash.finish(out);
    Sha512(sha2::Sha512): |hash, out| {
        let mut digest = hash.finalize_fixed_reset();
        copy(out, &digest);
        digest.zeroize();
    };
    Shake128(shake::Shake128): |hash, out| hash.finalize_xof_reset_into(out);
    Shake256(shake::Shake256): |hash, out| hash.finalize_xof_reset_into(out);
    #[cfg(feature = "experimental")]
    Sha3_256(research::Sha3_256): |hash, out| hash.finish(out);
    #[cfg(feature = "experimental")]
    Gimli(research::Gimli): |hash, out| hash.finish(out);
    #[cfg(feature = "experimental")]
    KeccakP800R22(research::KeccakP800R22): |hash, out| hash.finish(out);
    #[cfg(feature = "experimental")]
    KeccakP800R12(research::KeccakP800R12): |hash, out| hash.finish(out);
    #[cfg(feature = "experimental")]
    KeccakP800R22Pre(research::KeccakP800R22Pre): |hash, out| hash.finish(out);
    #[cfg(feature = "experimental")]
    KeccakP800R12Pre(research::KeccakP800R12Pre): |hash, out| hash.finish(out);
}

impl HashEngine for SoftEngine {
    type Error = Infallible;
    type Stream = SoftStream;

    fn serves(&self, _: TreeParams) -> bool {
        true
    }

    #[inline]
    fn begin(&mut self, hash: HashFn) -> Result<SoftStream, Infallible> {
        Ok(SoftStream(State::new(hash)))
    }

    fn update(&mut self, stream: &mut SoftStream, bytes: &[u8]) -> Result<(), Infallible> {
        stream.update(bytes);
        Ok(())
    }

    fn finish(&mut self, stream: &mut SoftStream, out: &mut [u8]) -> Result<(), Infallible> {
        stream.finish(out);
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
