//! What a signature says of itself, without a key or a message.

use crate::bytes::word;
use crate::params::{LMS_TYPECODES, MAX_HSS_LEVELS, WORD, xmss_index_len};
use crate::{Params, TreeParams};

/// The parameter set and the index that a signature claims. Nothing has been verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SignatureInfo {
    /// The parameter set, with the wire format.
    pub params: Params,
    /// The index over all levels; `u64::MAX` if it is larger.
    pub index: u64,
}

impl SignatureInfo {
    /// Every reading that fits `signature`. An LMS or HSS signature names its set; an XMSS one has
    /// only its length, which several sets share.
    pub fn readings(signature: &[u8]) -> impl Iterator<Item = Self> {
        let xmss = Params::standard().filter_map(|params| Self::xmss(params, signature));
        let bare = Self::lms(signature, 0, 1)
            .and_then(|info| Some(Self { params: info.params.bare()?, ..info }));
        let hss =
            word(signature, 0).and_then(|upper| Self::lms(signature, WORD, upper.checked_add(1)?));
        hss.into_iter().chain(bare).chain(xmss)
    }

    fn lms(signature: &[u8], mut at: usize, levels: u32) -> Option<Self> {
        let mut trees = heapless::Vec::<TreeParams, MAX_HSS_LEVELS>::new();
        let mut index = 0u64;
        for level in 0..levels {
            let leaf = word(signature, at)?;
            let ots = word(signature, at + WORD)?;
            // The tree's typecode follows the chains, whose number the other typecode gives.
            let chains = LMS_TYPECODES
                .into_iter()
                .find_map(|lms| TreeParams::from_lms_typecodes(lms, ots))?;
            let lms = word(signature, at + 2 * WORD + chains.n() * (1 + chains.chains()))?;
            let tree = TreeParams::from_lms_typecodes(lms, ots)?;
            if leaf >> tree.height() != 0 {
                return None;
            }
            trees.push(tree).ok()?;
            index = index.saturating_mul(1 << tree.height()).saturating_add(leaf.into());
            at += tree.signature_len() + if level + 1 < levels { tree.key_len() } else { 0 };
        }
        (at == signature.len()).then_some(Self { params: Params::hss(&trees).ok()?, index })
    }

    fn xmss(params: Params, signature: &[u8]) -> Option<Self> {
        if params.xmss_oid().is_none() || signature.len() != params.signature_len() {
            return None;
        }
        let bytes = signature.iter().take(xmss_index_len(params.tree(0), params.levels()));
        let index = bytes.fold(0, |index, &byte| index << 8 | u64::from(byte));
        (index < params.capacity()).then_some(Self { params, index })
    }
}
