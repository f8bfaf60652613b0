//! A verification that leaves its chains and authentication paths to the caller, who can then run
//! those of many signatures side by side.

use super::{VerifyError, VerifyingKey};
use crate::bytes::copy;
use crate::engine::{HashEngine, Preamble, Proof, Tree, forward_hash_rung, ladder};
use crate::{Family, HashFn, Policy, Source, TreeParams};

/// One tree's share of a verification: what [`HashEngine::root`] would be asked to do.
#[doc(hidden)]
#[non_exhaustive]
pub struct RootJob<'a> {
    pub tree: Tree<'a>,
    pub proof: Proof,
    /// The digest that the tree signs. `None` stands for the root of the job before this one.
    pub digest: Option<&'a [u8]>,
    /// The root at which the job must arrive. `None` if the root only goes into the next job.
    pub expected: Option<&'a [u8]>,
}

impl<P: Policy> VerifyingKey<'_, P> {
    /// Makes every check of [`verify`](Self::verify) but those of the roots, and calls `each` once
    /// for each tree. The signature is authentic only if this succeeds, and every job that expects
    /// a root arrives at it. `engine` hashes the message and the child keys of HSS.
    #[doc(hidden)]
    pub fn root_jobs<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
        message: &[u8],
        signature: &[u8],
        each: impl FnMut(RootJob<'_>),
    ) -> Result<(), VerifyError<E::Error>> {
        let mut deferring = Deferring { engine, each, layers: self.levels(), root: self.root() };
        self.verify(&mut deferring, message, signature)
    }
}

/// Reports each tree's job, and answers with the root that the verifier expects.
struct Deferring<'a, E: ?Sized, F> {
    engine: &'a mut E,
    each: F,
    layers: usize,
    root: &'a [u8],
}

impl<E: ?Sized, F: FnMut(RootJob<'_>)> Deferring<'_, E, F> {
    /// Of XMSS^MT's layers, only the top one has a known root.
    fn is_below_top(&self, tree: &Tree) -> bool {
        tree.params().family() == Family::Xmss && usize::from(tree.layer()) + 1 < self.layers
    }
}

impl<E: HashEngine + ?Sized, F: FnMut(RootJob<'_>)> HashEngine for Deferring<'_, E, F> {
    type Error = E::Error;
    type Stream = E::Stream;

    forward_hash_rung!(self => self.engine);

    fn root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        _: &mut impl Source,
        proof: Proof,
        _: &mut [u8],
    ) -> Result<(), VerifyError<E::Error>> {
        let tree = tree.any();
        let expected = (!self.is_below_top(&tree)).then_some(self.root);
        (self.each)(RootJob { tree, proof, digest: None, expected });
        Ok(())
    }

    fn message_root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        _: &mut impl Source,
        proof: Proof,
        (preamble, message): (Preamble, &[u8]),
        value: &mut [u8],
    ) -> Result<(), VerifyError<E::Error>> {
        ladder::message_digest(self, tree, preamble, message, value)
            .map_err(VerifyError::Engine)?;
        let tree = tree.any();
        let expected = (!self.is_below_top(&tree)).then_some(preamble.root);
        (self.each)(RootJob { tree, proof, digest: Some(value), expected });
        copy(value, preamble.root);
        Ok(())
    }
}
