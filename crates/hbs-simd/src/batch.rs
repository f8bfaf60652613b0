//! Verifies many signatures at once, so that even their serial parts fill the lanes.

use std::collections::HashMap;
use std::convert::Infallible;

use hbs_core::engine::{Proof, RootJob, Tree};
use hbs_core::{AnySet, HashEngine, Policy, Rejection, TreeParams, VerifyError, VerifyingKey};

use crate::SimdEngine;
use crate::work::Proofs;

type Verdict = Result<(), VerifyError<Infallible>>;

/// A message and its signature, with the key that is to verify them.
#[derive(Clone, Copy, Debug)]
pub struct Signed<'a, P = AnySet> {
    /// The signer's public key.
    pub key: VerifyingKey<'a, P>,
    /// The whole message.
    pub message: &'a [u8],
    /// The signature, in the wire format of the key's scheme.
    pub signature: &'a [u8],
}

/// The longest identifier, digest or root of any set.
const MAX_VALUE: usize = 64;

/// One of those, without an allocation.
type Value = heapless::Vec<u8, MAX_VALUE>;

fn value(bytes: &[u8]) -> Value {
    Value::from_slice(bytes).expect("no set has a longer value")
}

/// All that tells one tree's hashes from another's. Only signatures of one tree share lanes.
#[derive(PartialEq, Eq, Hash)]
struct TreeName {
    params: TreeParams,
    id: Value,
    layer: u8,
    number: u64,
}

/// One tree's part of one signature.
struct Part<'a> {
    /// The signature's place in the batch.
    place: usize,
    signature: &'a [u8],
    proof: Proof,
    /// What this part signs. In XMSS^MT it is empty until the part below has given its root.
    digest: Value,
    /// `None` if the root is only what the part above signs.
    expected_root: Option<Value>,
}

/// Parts that do not wait for each other's roots, by tree.
type Round<'a> = HashMap<TreeName, Vec<Part<'a>>>;

impl SimdEngine {
    /// Gives, in order, the verdict that [`VerifyingKey::verify`] gives each signature.
    ///
    /// Signatures that one tree made share the vector lanes, so 32 or more under one key run at
    /// nearly the speed of key generation. Others take as long as they do alone. All work is done
    /// on the calling thread.
    pub fn verify_batch<P: Policy>(&mut self, batch: &[Signed<P>]) -> Vec<Verdict> {
        let mut rounds = Vec::new();
        let mut verdicts = Vec::with_capacity(batch.len());
        for (place, signed) in batch.iter().enumerate() {
            verdicts.push(self.take_apart(place, signed, &mut rounds));
        }
        let mut last_roots = vec![Value::new(); batch.len()];
        for (name, mut parts) in rounds.into_iter().flatten() {
            let tree = Tree::new(name.params, &name.id).at(name.layer, name.number);
            parts.retain(|part| verdicts[part.place].is_ok());
            for part in parts.iter_mut().filter(|part| part.digest.is_empty()) {
                part.digest = std::mem::take(&mut last_roots[part.place]);
            }
            let roots = self.roots(&tree, &parts);
            for (part, root) in parts.iter().zip(roots.chunks_exact(name.params.n())) {
                match &part.expected_root {
                    None => last_roots[part.place] = value(root),
                    Some(expected) if expected == root => {}
                    Some(_) => verdicts[part.place] = Err(Rejection::Mismatch.into()),
                }
            }
        }
        verdicts
    }

    /// Makes every check but those of the roots, and files the signature's parts in `rounds`.
    fn take_apart<'a, P: Policy>(
        &mut self,
        place: usize,
        signed: &Signed<'a, P>,
        rounds: &mut Vec<Round<'a>>,
    ) -> Verdict {
        let Signed { key, message, signature } = signed;
        let mut round = 0;
        let checked = key.root_jobs(self, message, signature, |job: RootJob| {
            let RootJob { tree, proof, digest, expected, .. } = job;
            round = if digest.is_some() { 0 } else { round + 1 };
            if round == rounds.len() {
                rounds.push(Round::new());
            }
            let name = TreeName {
                params: tree.params(),
                id: value(tree.id()),
                layer: tree.layer(),
                number: tree.number(),
            };
            let digest = value(digest.unwrap_or_default());
            let expected_root = expected.map(value);
            let part = Part { place, signature, proof, digest, expected_root };
            rounds[round].entry(name).or_default().push(part);
        });
        // `verify` names the first fault that it meets, and that may be a root above this one.
        checked.or_else(|_| key.verify(self, message, *signature))
    }

    /// The root to which each part leads, `n` bytes each.
    fn roots(&mut self, tree: &Tree, parts: &[Part]) -> Vec<u8> {
        const IN_BOUNDS: &str = "`root_jobs` has checked the signature's length";
        let n = tree.params().n();
        let mut roots = vec![0; parts.len() * n];
        let Some(lanes) = self.lanes(tree) else {
            for (part, root) in parts.iter().zip(roots.chunks_exact_mut(n)) {
                root.copy_from_slice(&part.digest);
                self.root(tree, &mut &part.signature[..], part.proof, root).expect(IN_BOUNDS);
            }
            return roots;
        };
        let at_once = lanes.proofs_at_once();
        let mut proofs = Proofs::with_capacity(tree.params(), at_once.min(parts.len()));
        for (parts, roots) in parts.chunks(at_once).zip(roots.chunks_mut(at_once * n)) {
            for Part { signature, proof, digest, .. } in parts {
                proofs.push(&mut &signature[..], *proof, digest).expect(IN_BOUNDS);
            }
            lanes.roots(&mut proofs, roots);
        }
        roots
    }
}
