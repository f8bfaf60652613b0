//! The research parameter sets.

use crate::params::research::{PRIVATE_USE, lms_tree};
use crate::params::{Construction, MAX_HSS_LEVELS};
use crate::{Family, HashFn, Params, TreeParams};

/// How a research set makes its chains and leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Design {
    /// LMS, in the HSS wire format.
    Lms {
        /// The bits in a digit: 1, 2, 4 or 8.
        w: u8,
    },
    /// XMSS as RFC 8391 has it, with masks and L-trees.
    XmssRobust,
    /// XMSS without masks or L-trees: each step, leaf and inner node is one
    /// `H(PUB_SEED ‖ ADRS ‖ input)`.
    XmssSimple,
    /// [`XmssSimple`](Self::XmssSimple) on a hash whose blocks end at 64 bytes, so that an
    /// [`Engine`](super::Engine) can keep the state after the constant start of the PRF.
    XmssSimplePre,
}

/// The set with 32-byte nodes and `levels` (1 to 8) trees of `height` (5, 10, 15 or 20), of at most
/// 60 in all; `None` if there is none. LMS on SHA-256 or SHAKE256 is the standard set.
///
/// [`Design::XmssSimplePre`] narrows Keccak-p\[800\] to its `Pre` form, and has no set on SHAKE256
/// or SHA3-256.
pub const fn set(design: Design, hash: HashFn, height: u8, levels: u8) -> Option<Params> {
    use HashFn::*;
    if !matches!((height, levels), (5 | 10 | 15 | 20, 1..=8)) || height * levels > 60 {
        return None;
    }
    let hash = match (design, hash) {
        (Design::XmssSimplePre, KeccakP800R22 | KeccakP800R22Pre) => KeccakP800R22Pre,
        (Design::XmssSimplePre, KeccakP800R12 | KeccakP800R12Pre) => KeccakP800R12Pre,
        (Design::XmssSimplePre, Shake256 | Sha3_256) => return None,
        (_, Sha512 | Shake128 | KeccakP800R22Pre | KeccakP800R12Pre) => return None,
        _ => hash,
    };
    let construction = match design {
        Design::Lms { w } => {
            let Some(tree) = lms_tree(hash, w, height) else { return None };
            return match Params::hss([tree; MAX_HSS_LEVELS].split_at(levels as usize).0) {
                Ok(params) => Some(params),
                Err(_) => None,
            };
        }
        Design::XmssRobust => Construction::Research,
        Design::XmssSimple => Construction::Simple,
        Design::XmssSimplePre => Construction::SimplePre,
    };
    let tree = TreeParams { family: Family::Xmss, hash, n: 32, w: 4, height, construction };
    let shape = (levels as u32) << 8 | height as u32;
    let oid = PRIVATE_USE | (hash as u32) << 20 | shape << 8 | construction as u32;
    Some(Params::xmss(tree, levels, oid))
}
