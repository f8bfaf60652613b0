//! Parameter sets: a scheme, and the tree at each of its levels.

mod names;
#[cfg(feature = "experimental")]
pub(crate) mod research;
mod tree;

use core::ops::Range;

pub use names::ParamsError;
pub(crate) use tree::{Construction, lms_chain_bytes};
pub use tree::{Family, HashFn, TreeParams};

/// The largest `n` of any set.
pub const MAX_N: usize = 64;
/// The largest `n` of any LMS set, and of any XMSS set but the 512-bit ones.
pub(crate) const NARROW_N: usize = 32;
/// The greatest height of one tree.
pub(crate) const MAX_HEIGHT: usize = 25;
/// The most levels of any set: XMSS^MT 60/12.
pub(crate) const MAX_LEVELS: usize = 12;
pub(crate) const MAX_HSS_LEVELS: usize = 8;

/// The bytes in a typecode, a leaf number or a count of levels.
pub(crate) const WORD: usize = 4;
/// The bytes in LMS's identifier `I`.
pub(crate) const LMS_ID_LEN: usize = 16;
/// The most bytes in a bare LMS public key: two typecodes, `I` and the root.
pub(crate) const MAX_LMS_KEY_LEN: usize = 2 * WORD + LMS_ID_LEN + NARROW_N;

/// The typecodes of the standard LMS trees and of their one-time keys (RFC 8554, 8; RFC 9858).
pub(crate) const LMS_TYPECODES: Range<u32> = 5..25;
const LMOTS_TYPECODES: Range<u32> = 1..17;

/// A wire format. Keys do not tell it reliably: XMSS and XMSS^MT reuse the same typecodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Scheme {
    /// One LMS tree, without the HSS prefixes.
    Lms,
    /// One to eight levels of LMS trees.
    Hss,
    /// One XMSS tree.
    Xmss,
    /// Two to twelve layers of XMSS trees.
    XmssMt,
}

impl Scheme {
    /// The construction of this scheme's trees.
    #[inline(always)]
    pub const fn family(self) -> Family {
        match self {
            Self::Lms | Self::Hss => Family::Lms,
            Self::Xmss | Self::XmssMt => Family::Xmss,
        }
    }
}

/// The XMSS hashes in the order of their typecodes (RFC 8391, 8; SP 800-208, 5): the tag in a set's
/// name, the function and `n`.
const XMSS_HASHES: [(&str, HashFn, u8); 7] = [
    ("SHA2", HashFn::Sha256, 32),
    ("SHA2", HashFn::Sha512, 64),
    ("SHAKE", HashFn::Shake128, 32),
    ("SHAKE", HashFn::Shake256, 64),
    ("SHA2", HashFn::Sha256, 24),
    ("SHAKE256", HashFn::Shake256, 32),
    ("SHAKE256", HashFn::Shake256, 24),
];

/// Each hash's shapes in the order of their typecodes: one tree's height, and the layers.
const XMSS_SHAPES: &[(u8, u8)] = &[(10, 1), (16, 1), (20, 1)];
const XMSS_MT_SHAPES: &[(u8, u8)] =
    &[(10, 2), (5, 4), (20, 2), (10, 4), (5, 8), (20, 3), (10, 6), (5, 12)];

/// Splits a typecode, counted from 0, into its row of [`XMSS_HASHES`] and its shape.
#[inline(always)]
const fn row_and_shape(shapes: &[(u8, u8)], number: usize) -> (usize, (u8, u8)) {
    (number / shapes.len(), shapes[number % shapes.len()])
}

/// A parameter set. Level 0 is the top tree.
///
/// ```
/// let params: hbs_core::Params = "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4".parse()?;
/// assert_eq!(params, "10/4".parse()?);
/// assert_eq!((params.capacity(), params.signature_len()), (1024, 2512));
/// # Ok::<(), hbs_core::ParamsError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Params {
    scheme: Scheme,
    levels: u8,
    /// The XMSS typecode; 0 for LMS.
    oid: u32,
    /// Entries past the last level repeat it, which also serves XMSS^MT's further layers.
    trees: [TreeParams; MAX_HSS_LEVELS],
}

impl Params {
    /// An HSS set with these trees, top first. All use one hash, as SP 800-208 demands of signers.
    pub const fn hss(levels: &[TreeParams]) -> Result<Self, ParamsError> {
        if levels.is_empty() || levels.len() > MAX_HSS_LEVELS {
            return Err(ParamsError::Levels);
        }
        let top = levels[0];
        let mut trees = [levels[levels.len() - 1]; MAX_HSS_LEVELS];
        let mut level = 0;
        while level < levels.len() {
            let tree = levels[level];
            if !matches!(tree.family, Family::Lms)
                || tree.hash as u8 != top.hash as u8
                || tree.n != top.n
            {
                return Err(ParamsError::MixedHashes);
            }
            trees[level] = tree;
            level += 1;
        }
        Ok(Self { scheme: Scheme::Hss, levels: levels.len() as u8, oid: 0, trees })
    }

    /// The XMSS or XMSS^MT set with this typecode, which RFC 8391 calls an OID.
    pub const fn from_xmss_oid(scheme: Scheme, oid: u32) -> Option<Self> {
        let number = oid.wrapping_sub(1) as usize;
        let (row, (height, levels)) = match scheme {
            Scheme::Xmss => row_and_shape(XMSS_SHAPES, number),
            Scheme::XmssMt => row_and_shape(XMSS_MT_SHAPES, number),
            Scheme::Lms | Scheme::Hss => return None,
        };
        if row >= XMSS_HASHES.len() {
            return None;
        }
        let (_, hash, n) = XMSS_HASHES[row];
        let construction = Construction::Standard;
        let tree = TreeParams { family: Family::Xmss, hash, n, w: 4, height, construction };
        Some(Self::xmss(tree, levels, oid))
    }

    pub(crate) const fn xmss(tree: TreeParams, levels: u8, oid: u32) -> Self {
        let scheme = if levels == 1 { Scheme::Xmss } else { Scheme::XmssMt };
        Self { scheme, levels, oid, trees: [tree; MAX_HSS_LEVELS] }
    }

    /// Every standard set but the HSS ones of several levels: 80 LMS, 21 XMSS and 56 XMSS^MT.
    pub fn standard() -> impl Iterator<Item = Self> {
        let lms = LMS_TYPECODES.flat_map(|lms| LMOTS_TYPECODES.map(move |ots| (lms, ots)));
        let lms = lms
            .filter_map(|(lms, ots)| Self::hss(&[TreeParams::from_lms_typecodes(lms, ots)?]).ok());
        let xmss = |scheme| (1..).map_while(move |oid| Self::from_xmss_oid(scheme, oid));
        lms.chain(xmss(Scheme::Xmss)).chain(xmss(Scheme::XmssMt))
    }

    /// The same one-level HSS set in the bare LMS wire format.
    pub const fn bare(mut self) -> Option<Self> {
        if self.levels != 1 || !matches!(self.scheme.family(), Family::Lms) {
            return None;
        }
        self.scheme = Scheme::Lms;
        Some(self)
    }

    /// The wire format.
    #[inline(always)]
    pub const fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// The number of levels.
    #[inline(always)]
    pub const fn levels(&self) -> usize {
        self.levels as usize
    }

    /// The trees at `level`; past the last level, the bottom ones.
    #[inline(always)]
    pub const fn tree(&self, level: usize) -> TreeParams {
        self.trees[if level < MAX_HSS_LEVELS { level } else { MAX_HSS_LEVELS - 1 }]
    }

    /// The XMSS or XMSS^MT typecode.
    #[inline(always)]
    pub const fn xmss_oid(&self) -> Option<u32> {
        if self.oid == 0 { None } else { Some(self.oid) }
    }

    /// The sum of the heights of all levels.
    pub const fn total_height(&self) -> u32 {
        self.height_from(0)
    }

    /// The signatures that a key can make. Indices are `u64`, so taller keys stop at `u64::MAX`.
    pub const fn capacity(&self) -> u64 {
        if self.total_height() < 64 { 1 << self.total_height() } else { u64::MAX }
    }

    /// The indices under one leaf of the top tree; `None` if that is more than a `u64` counts.
    pub const fn top_leaf_span(&self) -> Option<u64> {
        1u64.checked_shl(self.height_from(1))
    }

    /// The bytes in a signature.
    pub const fn signature_len(&self) -> usize {
        let mut len = match self.scheme {
            Scheme::Lms => 0,
            Scheme::Hss => WORD + (self.levels() - 1) * self.tree(0).key_len(),
            Scheme::Xmss | Scheme::XmssMt => {
                xmss_index_len(self.tree(0), self.levels()) + self.tree(0).n()
            }
        };
        let mut level = 0;
        while level < self.levels() {
            len += self.tree(level).signature_len();
            level += 1;
        }
        len
    }

    /// The bytes in a public key.
    pub const fn public_key_len(&self) -> usize {
        self.tree(0).key_len() + if matches!(self.scheme, Scheme::Hss) { WORD } else { 0 }
    }

    /// The random bytes that make a key: `SEED ‖ I` for LMS, `SK_SEED ‖ SK_PRF ‖ PUB_SEED` for XMSS.
    pub const fn seed_len(&self) -> usize {
        let top = self.tree(0);
        match top.family {
            Family::Lms => top.n() + top.id_len(),
            Family::Xmss => 3 * top.n(),
        }
    }

    /// The sum of the heights of `level` and the levels below it.
    const fn height_from(&self, mut level: usize) -> u32 {
        let mut height = 0;
        while level < self.levels() {
            height += self.tree(level).height as u32;
            level += 1;
        }
        height
    }

    /// Which of the trees at `level` signs for `index`, counted from the left. One level past the
    /// bottom, that is the index itself.
    pub(crate) fn tree_number(&self, level: usize, index: u64) -> u64 {
        index.checked_shr(self.height_from(level)).unwrap_or(0)
    }

    /// Which leaf of that tree signs for `index`.
    pub(crate) fn leaf(&self, level: usize, index: u64) -> u32 {
        self.tree_number(level + 1, index) as u32 & ((1 << self.tree(level).height) - 1)
    }

    /// The first index of tree `number` at `level`, if a `u64` holds it.
    pub(crate) fn first_index(&self, level: usize, number: u64) -> Option<u64> {
        number.checked_mul(1u64.checked_shl(self.height_from(level))?)
    }
}

/// The width of the index that opens an XMSS or XMSS^MT signature.
#[inline(always)]
pub(crate) const fn xmss_index_len(tree: TreeParams, levels: usize) -> usize {
    if levels == 1 { WORD } else { (levels * tree.height as usize).div_ceil(8) }
}
