//! One engine for plain SHA-256, and another for the signature.

use core::ops::Range;

use crate::engine::{Chains, Joins, Node, Preamble, Proof, Subtree, Tree, Tweak};
use crate::{HashEngine, HashFn, Policy, Source, TreeParams, VerifyError};

/// Hashes plain SHA-256 streams on one engine, and gives all other work to a second.
///
/// A firmware image is always hashed with SHA-256. So a bootloader needs this when its signature
/// engine has only SHAKE, or when a peripheral is faster for the image and software for the chains.
///
/// ```
/// use hbs_core::engine::{Compact, DigestEngine, SplitEngine};
/// use hbs_core::{HashEngine, Params, Sha256Engine};
///
/// let image = Sha256Engine::<Compact>::new();
/// let engine = SplitEngine::new(image, DigestEngine::shake256(shake::Shake256::default));
/// assert!(engine.serves(Params::named("XMSS-SHAKE256_10_256").tree(0)));
/// ```
#[derive(Clone, Debug)]
pub struct SplitEngine<A, B> {
    plain: A,
    signatures: B,
}

impl<A, B> SplitEngine<A, B> {
    /// `plain` must have SHA-256. The pair serves the parameter sets that `signatures` serves.
    pub const fn new(plain: A, signatures: B) -> Self {
        Self { plain, signatures }
    }

    /// Gives both engines back.
    pub fn into_inner(self) -> (A, B) {
        (self.plain, self.signatures)
    }
}

/// Which engine of a [`SplitEngine`] failed, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum SplitError<A, B> {
    /// The engine for plain SHA-256.
    #[error("{0}")]
    Plain(A),
    /// The engine for signatures.
    #[error("{0}")]
    Signatures(B),
}

/// A hash in progress on a [`SplitEngine`].
pub struct SplitStream<A, B>(Side<A, B>);

enum Side<A, B> {
    Plain(A),
    Signatures(B),
}

impl<A: HashEngine, B: HashEngine> HashEngine for SplitEngine<A, B> {
    type Error = SplitError<A::Error, B::Error>;
    type Stream = SplitStream<A::Stream, B::Stream>;
    const BATCH: bool = B::BATCH;
    const OVERLAPS_IMAGE: bool = A::OVERLAPS_IMAGE;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn serves(&self, params: TreeParams) -> bool {
        self.signatures.serves(params)
    }

    /// XMSS hashes a secret in a plain stream, so both engines must take secrets.
    fn takes_secrets(&self) -> bool {
        self.plain.takes_secrets() && self.signatures.takes_secrets()
    }

    fn expect_secrets(&mut self) {
        self.plain.expect_secrets();
        self.signatures.expect_secrets();
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin(&mut self, hash: HashFn) -> Result<Self::Stream, Self::Error> {
        Ok(SplitStream(match hash {
            HashFn::Sha256 => Side::Plain(self.plain.begin(hash).map_err(SplitError::Plain)?),
            _ => Side::Signatures(self.signatures.begin(hash).map_err(SplitError::Signatures)?),
        }))
    }

    fn update(&mut self, stream: &mut Self::Stream, bytes: &[u8]) -> Result<(), Self::Error> {
        match &mut stream.0 {
            Side::Plain(stream) => self.plain.update(stream, bytes).map_err(SplitError::Plain),
            Side::Signatures(stream) => {
                self.signatures.update(stream, bytes).map_err(SplitError::Signatures)
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn update_from(
        &mut self,
        stream: &mut Self::Stream,
        source: &mut impl Source,
        range: Range<usize>,
    ) -> Result<usize, VerifyError<Self::Error>> {
        match &mut stream.0 {
            Side::Plain(stream) => {
                let outcome = self.plain.update_from(stream, source, range);
                outcome.map_err(|error| error.map_engine(SplitError::Plain))
            }
            Side::Signatures(stream) => {
                let outcome = self.signatures.update_from(stream, source, range);
                outcome.map_err(|error| error.map_engine(SplitError::Signatures))
            }
        }
    }

    fn finish(&mut self, stream: &mut Self::Stream, out: &mut [u8]) -> Result<(), Self::Error> {
        match &mut stream.0 {
            Side::Plain(stream) => self.plain.finish(stream, out).map_err(SplitError::Plain),
            Side::Signatures(stream) => {
                self.signatures.finish(stream, out).map_err(SplitError::Signatures)
            }
        }
    }

    fn begin_image(&mut self, header: &[u8; 32], body: &[u8]) -> Result<bool, Self::Error> {
        self.plain.begin_image(header, body).map_err(SplitError::Plain)
    }

    fn finish_image(&mut self, rest: &[u8], digest: &mut [u8; 32]) -> Result<(), Self::Error> {
        self.plain.finish_image(rest, digest).map_err(SplitError::Plain)
    }

    fn begin_prf<P: Policy>(&mut self, tree: &Tree<P>) -> Result<Self::Stream, Self::Error> {
        let stream = self.signatures.begin_prf(tree).map_err(SplitError::Signatures)?;
        Ok(SplitStream(Side::Signatures(stream)))
    }

    fn tweak<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        tweak: Tweak,
        data: &mut [u8],
    ) -> Result<(), Self::Error> {
        self.signatures.tweak(tree, tweak, data).map_err(SplitError::Signatures)
    }

    fn chains<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        job: Chains,
        values: &mut [u8],
    ) -> Result<(), Self::Error> {
        self.signatures.chains(tree, job, values).map_err(SplitError::Signatures)
    }

    fn joins<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        job: Joins,
        nodes: &mut [u8],
    ) -> Result<(), Self::Error> {
        self.signatures.joins(tree, job, nodes).map_err(SplitError::Signatures)
    }

    fn leaves(
        &mut self,
        tree: &Tree,
        seed: &[u8],
        leaves: &[u32],
        out: &mut [u8],
    ) -> Result<(), Self::Error> {
        self.signatures.leaves(tree, seed, leaves, out).map_err(SplitError::Signatures)
    }

    fn subtree(
        &mut self,
        tree: &Tree,
        seed: &[u8],
        job: Subtree,
        report: &mut dyn FnMut(Node),
    ) -> Result<(), Self::Error> {
        self.signatures.subtree(tree, seed, job, report).map_err(SplitError::Signatures)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        signature: &mut impl Source,
        proof: Proof,
        value: &mut [u8],
    ) -> Result<(), VerifyError<Self::Error>> {
        let outcome = self.signatures.root(tree, signature, proof, value);
        outcome.map_err(|error| error.map_engine(SplitError::Signatures))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn message_root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        signature: &mut impl Source,
        proof: Proof,
        message: (Preamble, &[u8]),
        value: &mut [u8],
    ) -> Result<(), VerifyError<Self::Error>> {
        let outcome = self.signatures.message_root(tree, signature, proof, message, value);
        outcome.map_err(|error| error.map_engine(SplitError::Signatures))
    }
}
