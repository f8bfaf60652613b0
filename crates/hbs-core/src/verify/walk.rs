//! Reads a signature's fields, each once, and checks all of it that does not involve the message.

use core::hint::black_box;

use super::key::id_and_root;
use super::{Rejection, VerifyError, VerifyingKey};
use crate::bytes::{copy, part, part_mut, same, word};
use crate::engine::{HashEngine, Preamble, Proof, Tree};
use crate::params::{MAX_LMS_KEY_LEN, WORD, xmss_index_len};
use crate::policy::Pinned;
use crate::{Family, Policy, Scheme, Source, TreeParams};

/// A bare LMS public key that a signature carries.
pub(super) type ChildKey = [u8; MAX_LMS_KEY_LEN];
/// An LMS public key starts with two typecodes.
const TYPECODES_LEN: usize = 2 * WORD;

/// The tree that signed the message.
#[derive(Clone, Copy)]
pub(super) struct Bottom {
    params: TreeParams,
    /// The leaf for LMS; the index over all layers for XMSS.
    index: u64,
    pub(super) proof: Proof,
}

impl Bottom {
    /// Reads `signature` up to the bottom tree's one-time signature, and leaves the randomizer in
    /// `value`.
    ///
    /// It verifies the upper levels of HSS on the way (RFC 8554, 6.3). It copies the bottom tree's
    /// key to `child`, so that a change in the signature's storage cannot affect it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn open<E: HashEngine + ?Sized, P: Policy>(
        engine: &mut E,
        key: &VerifyingKey<P>,
        signature: &mut impl Source,
        child: &mut ChildKey,
        value: &mut [u8],
    ) -> Result<Self, VerifyError<E::Error>> {
        check_served(engine, key.top())?;
        if key.top().family() == Family::Xmss {
            return Self::xmss(key, signature, value);
        }
        let mut at = 0;
        if key.scheme() == Scheme::Hss {
            if read_word(signature, 0)? as usize != key.levels() - 1 {
                return Err(Rejection::Levels.into());
            }
            at = WORD;
        }
        let mut params = key.top();
        let mut candidates = key.candidates;
        for level in 1..key.levels() {
            let parent = *child;
            let (id, root) = id_and_root(params, if level == 1 { key.bare() } else { &parent });
            let signed = Self::lms(params, signature, at, value)?;
            at += params.signature_len();

            read(signature, at, part_mut(child, 0, TYPECODES_LEN))?;
            let codes = word(child, 0).zip(word(child, WORD)).ok_or(Rejection::Length)?;
            let unknown =
                if P::SETS.is_some() { Rejection::NotAllowed } else { Rejection::Typecode };
            let next = P::lms_tree(&mut candidates, level, key.levels(), codes);
            // A signer checks its work under no policy, and a research key has research children.
            #[cfg(feature = "experimental")]
            let next = match P::SETS {
                None => next.or(crate::params::research::lms_child(params, codes)),
                Some(_) => next,
            };
            let next = next.ok_or(unknown)?;
            let id_and_root = part_mut(child, TYPECODES_LEN, next.key_len() - TYPECODES_LEN);
            read(signature, at + TYPECODES_LEN, id_and_root)?;
            at += next.key_len();

            let value = part_mut(value, 0, params.n());
            let message = (Preamble { index: signed.index, root }, part(child, 0, next.key_len()));
            let tree = Tree::<P>::admitted(params, id);
            engine.message_root(&tree, signature, signed.proof, message, value)?;
            // Twice, so that one skipped instruction does not admit a forged child key.
            if !same(value, root) || !same(black_box(value), black_box(root)) {
                return Err(Rejection::Mismatch.into());
            }
            check_served(engine, next)?;
            params = P::pin(next);
        }
        if signature.len() != at + params.signature_len() {
            return Err(Rejection::Length.into());
        }
        Self::lms(params, signature, at, value)
    }

    /// Reads the bare LMS signature at `at`: `q ‖ otstype ‖ C ‖ y ‖ type ‖ path` (RFC 8554, 5.4, and
    /// algorithm 6a, step 2).
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lms<F>(
        params: TreeParams,
        signature: &mut impl Source,
        at: usize,
        randomizer: &mut [u8],
    ) -> Result<Self, VerifyError<F>> {
        if signature.len() < at + params.signature_len() {
            return Err(Rejection::Length.into());
        }
        let randomizer_at = at + 2 * WORD;
        let chains_at = randomizer_at + params.n();
        let type_at = chains_at + params.chains() * params.n();
        let leaf = read_word(signature, at)?;
        let lms_type = read_word(signature, type_at)?;
        let ots_type = read_word(signature, at + WORD)?;
        if (lms_type, ots_type) != params.lms_typecodes() {
            return Err(Rejection::Typecode.into());
        }
        if leaf >> params.height() != 0 {
            return Err(Rejection::Index.into());
        }
        signature.read(randomizer_at, part_mut(randomizer, 0, params.n()))?;
        let proof = Proof { leaf, chains_at, path_at: type_at + WORD };
        Ok(Self { params, index: leaf.into(), proof })
    }

    /// Reads the index and the randomizer that start an XMSS or XMSS^MT signature (RFC 8391, 4.1.8
    /// and 4.2.3).
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn xmss<F, P: Policy>(
        key: &VerifyingKey<P>,
        signature: &mut impl Source,
        randomizer: &mut [u8],
    ) -> Result<Self, VerifyError<F>> {
        let params = key.top();
        let layers = key.levels();
        let width = xmss_index_len(params, layers);
        if signature.len() != width + params.n() + layers * params.signature_len() {
            return Err(Rejection::Length.into());
        }
        let mut index = [0; size_of::<u64>()];
        signature.read(0, part_mut(&mut index, size_of::<u64>() - width, width))?;
        let index = u64::from_be_bytes(index);
        if index >> (layers * usize::from(params.height())) != 0 {
            return Err(Rejection::Index.into());
        }
        signature.read(width, part_mut(randomizer, 0, params.n()))?;
        Ok(Self { params, index, proof: xmss_proof(params, index, width + params.n()) })
    }

    /// The tree, and the preamble of its message hash. The preamble's root is the one at which the
    /// rest of the signature must arrive.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn tree<'a, P: Policy>(
        &self,
        key: &VerifyingKey<'a, P>,
        child: &'a ChildKey,
    ) -> (Tree<'a, P>, Preamble<'a>) {
        let params = P::pin(self.params);
        let is_child = params.family() == Family::Lms && key.levels() > 1;
        let (id, root) = id_and_root(params, if is_child { child } else { key.bare() });
        let tree = Tree::admitted(params, id).at(0, self.index >> params.height());
        (tree, Preamble { index: self.index, root })
    }

    /// Carries the bottom tree's root in `value` through the upper layers of XMSS^MT (RFC 8391,
    /// algorithm 17).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn upper_layers<E: HashEngine + ?Sized, P: Policy>(
        &self,
        engine: &mut E,
        key: &VerifyingKey<P>,
        signature: &mut impl Source,
        value: &mut [u8],
    ) -> Result<(), VerifyError<E::Error>> {
        let params = key.top();
        if params.family() == Family::Xmss {
            let mut index = self.index;
            let mut at = self.proof.chains_at;
            for layer in 1..key.levels() {
                index >>= params.height();
                at += params.signature_len();
                let tree = Tree::<P>::admitted(params, key.id());
                let tree = tree.at(layer as u8, index >> params.height());
                engine.root(&tree, signature, xmss_proof(params, index, at), value)?;
            }
        }
        Ok(())
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn xmss_proof(params: TreeParams, index: u64, chains_at: usize) -> Proof {
    let leaf = index as u32 & ((1 << params.height()) - 1);
    Proof { leaf, chains_at, path_at: chains_at + params.chains() * params.n() }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn check_served<E: HashEngine + ?Sized>(
    engine: &E,
    params: TreeParams,
) -> Result<(), VerifyError<E::Error>> {
    if engine.serves(params) { Ok(()) } else { Err(VerifyError::Unsupported(params)) }
}

/// Reads a field that the signature may be too short to hold.
#[cfg_attr(not(debug_assertions), inline(always))]
fn read<F>(signature: &mut impl Source, at: usize, bytes: &mut [u8]) -> Result<(), VerifyError<F>> {
    if signature.len() < at + bytes.len() {
        return Err(Rejection::Length.into());
    }
    Ok(signature.read(at, bytes)?)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn read_word<F>(signature: &mut impl Source, at: usize) -> Result<u32, VerifyError<F>> {
    let mut bytes = [0; WORD];
    read(signature, at, &mut bytes)?;
    Ok(u32::from_be_bytes(bytes))
}

/// The computed root and the expected root. The signature is authentic only if they are equal.
///
/// This is for a caller with its own comparison that is hardened against glitches.
#[derive(Clone, Debug)]
#[must_use = "nothing is verified until the roots are compared"]
pub struct Roots {
    pub(super) computed: [u8; crate::MAX_N],
    expected: [u8; crate::MAX_N],
    n: usize,
}

impl Roots {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn expecting(root: &[u8]) -> Self {
        // The two differ until both have been written.
        let mut roots = Self { computed: [0x5A; _], expected: [0xA5; _], n: root.len() };
        copy(&mut roots.expected, root);
        roots
    }

    /// The root to which message and signature lead.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn computed(&self) -> &[u8] {
        part(&self.computed, 0, self.n)
    }

    /// The root in the public key; for HSS, in the bottom tree's key, which has been verified.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn expected(&self) -> &[u8] {
        part(&self.expected, 0, self.n)
    }
}
