//! Verification, of a message in one piece or in many.

mod deferred;
mod error;
mod info;
mod key;
mod walk;

pub use deferred::RootJob;
pub use error::{KeyError, Rejection, VerifyError};
pub use info::SignatureInfo;
pub use key::{PublicKey, VerifyingKey};
pub use walk::Roots;
use walk::{Bottom, ChildKey};

use crate::bytes::{part, part_mut, same};
use crate::engine::{HashEngine, ladder};
use crate::policy::Pinned;
use crate::{AnySet, MAX_N, Policy, Source};

impl<'k, P: Policy> VerifyingKey<'k, P> {
    /// Succeeds if, and only if, `signature` is this key's for `message` (RFC 8554, 6.3; RFC 8391,
    /// algorithms 14 and 17).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn verify<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
        message: &[u8],
        signature: impl Source,
    ) -> Result<(), VerifyError<E::Error>> {
        if const { P::NARROW } {
            self.with_roots::<E, 32, _>(engine, message, signature, verdict)?
        } else {
            self.with_roots::<E, MAX_N, _>(engine, message, signature, verdict)?
        }
    }

    /// Does all of [`verify`](Self::verify) but the last comparison.
    pub fn roots<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
        message: &[u8],
        signature: impl Source,
    ) -> Result<Roots, VerifyError<E::Error>> {
        self.with_roots::<E, MAX_N, _>(engine, message, signature, |computed, expected| {
            let mut roots = Roots::expecting(expected);
            crate::bytes::copy(&mut roots.computed, computed);
            roots
        })
    }

    /// Calls `conclude` with the computed root and the expected one. Nodes fit in `N` bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_roots<E: HashEngine + ?Sized, const N: usize, T>(
        &self,
        engine: &mut E,
        message: &[u8],
        mut signature: impl Source,
        conclude: impl FnOnce(&[u8], &[u8]) -> T,
    ) -> Result<T, VerifyError<E::Error>> {
        let mut child = [0; _];
        let mut value = [0; N];
        let bottom = Bottom::open(engine, self, &mut signature, &mut child, &mut value)?;
        let (tree, preamble) = bottom.tree(self, &child);
        let value = part_mut(&mut value, 0, tree.params().n());
        engine.message_root(&tree, &mut signature, bottom.proof, (preamble, message), value)?;
        bottom.upper_layers(engine, self, &mut signature, value)?;
        Ok(conclude(value, preamble.root))
    }

    /// As [`verify`](Self::verify), for a message whose digest under the signature's randomizer is
    /// known. It also checks that the signature holds that randomizer.
    pub(crate) fn verify_digest<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
        randomizer: &[u8],
        digest: &mut [u8],
        mut signature: &[u8],
    ) -> Result<(), VerifyError<E::Error>> {
        let mut child = [0; _];
        let mut found = [0; MAX_N];
        let bottom = Bottom::open(engine, self, &mut signature, &mut child, &mut found)?;
        verdict(part(&found, 0, randomizer.len()), randomizer)?;
        let (tree, preamble) = bottom.tree(self, &child);
        engine.root(&tree, &mut signature, bottom.proof, digest)?;
        bottom.upper_layers(engine, self, &mut signature, digest)?;
        verdict(digest, preamble.root)
    }

    /// Starts to verify a message that comes in pieces.
    pub fn begin<'e, E: HashEngine + ?Sized, S: Source>(
        &self,
        engine: &'e mut E,
        mut signature: S,
    ) -> Result<Verifier<'e, E, S, P>, VerifyError<E::Error>>
    where
        'k: 'e,
    {
        let mut child = [0; _];
        let mut randomizer = [0; MAX_N];
        let bottom = Bottom::open(engine, self, &mut signature, &mut child, &mut randomizer)?;
        let (tree, preamble) = bottom.tree(self, &child);
        let randomizer = part(&randomizer, 0, tree.params().n());
        let mut stream = engine.begin(tree.params().hash()).map_err(VerifyError::Engine)?;
        ladder::preamble(engine, &mut stream, &tree, preamble, randomizer)
            .map_err(VerifyError::Engine)?;
        Ok(Verifier { engine, key: *self, signature, bottom, child, stream: Ok(stream) })
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn verdict<E>(computed: &[u8], expected: &[u8]) -> Result<(), VerifyError<E>> {
    if same(computed, expected) { Ok(()) } else { Err(Rejection::Mismatch.into()) }
}

/// A verification that is taking in its message; see [`VerifyingKey::begin`].
#[must_use = "nothing is verified until `finish` succeeds"]
pub struct Verifier<'a, E: HashEngine + ?Sized, S, P = AnySet> {
    engine: &'a mut E,
    key: VerifyingKey<'a, P>,
    signature: S,
    bottom: Bottom,
    child: ChildKey,
    stream: Result<E::Stream, E::Error>,
}

impl<E: HashEngine + ?Sized, S: Source, P: Policy> Verifier<'_, E, S, P> {
    /// Adds the next piece of the message. If the engine fails, [`finish`](Self::finish) says so:
    /// no verdict is ever given on a message that lacks a piece.
    pub fn update(&mut self, piece: &[u8]) {
        if let Ok(stream) = &mut self.stream
            && let Err(error) = self.engine.update(stream, piece)
        {
            self.stream = Err(error);
        }
    }

    /// Succeeds if, and only if, the signature is the key's for the whole message.
    pub fn finish(self) -> Result<(), VerifyError<E::Error>> {
        let roots = self.roots()?;
        verdict(roots.computed(), roots.expected())
    }

    /// Does all of [`finish`](Self::finish) but the last comparison.
    pub fn roots(self) -> Result<Roots, VerifyError<E::Error>> {
        let Self { engine, key, mut signature, bottom, child, stream } = self;
        let mut stream = stream.map_err(VerifyError::Engine)?;
        let (tree, preamble) = bottom.tree(&key, &child);
        let mut roots = Roots::expecting(preamble.root);
        let value = part_mut(&mut roots.computed, 0, tree.params().n());
        engine.finish(&mut stream, value).map_err(VerifyError::Engine)?;
        engine.root(&tree, &mut signature, bottom.proof, value)?;
        bottom.upper_layers(engine, &key, &mut signature, value)?;
        Ok(roots)
    }
}
