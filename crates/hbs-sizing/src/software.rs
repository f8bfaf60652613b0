//! What software alone would take, from the verifier's measured counts on a Cortex-M4.

use hbs_core::{Family, HashFn, Params, TreeParams};

use crate::work::Blocks;
use crate::{Operation, Work};

// Instructions for each compression, from the speed build's rows in `cargo xtask mcu`.
// `cargo xtask test mcu` holds them against those rows.
const LMS_W4: u64 = 1_797;
const LMS_W8: u64 = 1_667;
const LMS_N24: u64 = 1_789;
const XMSS: u64 = 1_778;
/// LMS chains skip the rounds that their fixed prefix decides. An image's blocks cannot, like XMSS's.
const IMAGE: u64 = XMSS;

/// The rate of the measured verification that is most like this tree's. Only SHA-256 has been.
fn rate(tree: TreeParams) -> Option<u64> {
    (tree.hash() == HashFn::Sha256).then_some(match (tree.family(), tree.n(), tree.w()) {
        (Family::Xmss, ..) => XMSS,
        (_, 24, _) => LMS_N24,
        (.., 8) => LMS_W8,
        _ => LMS_W4,
    })
}

/// Estimates the instructions in an operation's worst case, with BDS k = 2.
pub fn cortex_m4(params: &Params, operation: Operation, image_bytes: Option<u64>) -> Option<u64> {
    let tree = params.tree(params.levels() - 1);
    let work = Work::new(params, 2);
    let image = image_bytes.map_or(0, |bytes| Blocks::of(tree, bytes).saturating_mul(IMAGE));
    let (compressions, image) = match operation {
        Operation::Verify => (work.verify_worst, image),
        Operation::Sign => (work.sign_worst, image),
        Operation::Keygen => (work.keygen, 0),
    };
    Some(image.saturating_add(compressions * rate(tree)?))
}

/// The same estimate for one tree's verification of a 32-byte message, with this many chain steps.
pub fn cortex_m4_verification(tree: TreeParams, steps: u64) -> Option<u64> {
    let blocks = Blocks::new(tree);
    Some((blocks.message(32) + blocks.root(steps)) * rate(tree)?)
}
