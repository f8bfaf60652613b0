//! The typecodes and names of the `experimental` feature's trees, which no standard covers.

use core::fmt;

use super::{Construction, Family, HashFn, TreeParams};

/// RFC 8554 and RFC 8391 both leave the typecodes from 0xDDDDDDDD up to private use.
pub(crate) const PRIVATE_USE: u32 = 0xE000_0000;

/// The LMS tree with `n` = 32 on this hash. On SHA-256 and SHAKE256 it is the standard one.
pub(crate) const fn lms_tree(hash: HashFn, w: u8, height: u8) -> Option<TreeParams> {
    match (hash, TreeParams::lms(HashFn::Sha256, 32, w, height)) {
        (HashFn::Sha256 | HashFn::Shake256, _) => TreeParams::lms(hash, 32, w, height),
        (_, Some(tree)) => Some(TreeParams { hash, construction: Construction::Research, ..tree }),
        (_, None) => None,
    }
}

#[inline(always)]
pub(crate) const fn lms_typecodes(tree: TreeParams) -> (u32, u32) {
    let row = PRIVATE_USE | (tree.hash as u32) << 8;
    (row | tree.height as u32, row | tree.w as u32)
}

/// The tree with these typecodes that may hang under `parent`, if that is a research tree itself.
pub(crate) fn lms_child(parent: TreeParams, codes: (u32, u32)) -> Option<TreeParams> {
    let (lms, ots) = codes;
    let child = lms_tree(parent.hash, ots as u8, lms as u8)?;
    (!parent.is_standard() && child.lms_typecodes() == codes).then_some(child)
}

/// What stands for the hash and the construction in the name of a research set.
pub(crate) fn write_tag(tree: TreeParams, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.write_str(match (tree.construction, tree.family) {
        (Construction::Simple, _) => "SIMPLE-",
        (Construction::SimplePre, _) => "SIMPLE+PRE-",
        (_, Family::Xmss) => "ROBUST-",
        (_, Family::Lms) => "",
    })?;
    f.write_str(match tree.hash {
        HashFn::Sha256 | HashFn::Sha512 => "SHA2",
        HashFn::Shake128 => "SHAKE",
        HashFn::Shake256 => "SHAKE256",
        HashFn::Sha3_256 => "SHA3",
        HashFn::Gimli => "GIMLI",
        HashFn::KeccakP800R22 | HashFn::KeccakP800R22Pre => "P800R22",
        HashFn::KeccakP800R12 | HashFn::KeccakP800R12Pre => "P800R12",
    })
}
