//! The parameters of one Merkle tree, and the LMS typecodes that name them.

use super::{LMOTS_TYPECODES, LMS_ID_LEN, LMS_TYPECODES, NARROW_N, WORD};

/// The typecodes come in rows, one for each hash and `n`: SHA-256 with 32 and 24, then SHAKE256 with
/// 32 and 24. A row has the heights 5, 10, … 25, and the widths 1, 2, 4 and 8.
const ROWS: u32 = 4;
const HEIGHTS: u32 = 5;
const HEIGHT_STEP: u32 = 5;
const WIDTHS: u32 = 4;

/// The two constructions. They differ in how a hash input is laid out, and in how chain ends
/// become a leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Family {
    /// LMS and HSS (RFC 8554).
    Lms,
    /// XMSS and XMSS^MT (RFC 8391).
    Xmss,
}

/// A hash function. Its output is cut to the tree's `n` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum HashFn {
    /// SHA-256.
    Sha256,
    /// SHA-512.
    Sha512,
    /// SHAKE128.
    Shake128,
    /// SHAKE256.
    Shake256,
    /// SHA3-256.
    #[cfg(feature = "experimental")]
    Sha3_256,
    /// Gimli-Hash.
    #[cfg(feature = "experimental")]
    Gimli,
    /// A sponge on Keccak-p\[800, 22\].
    #[cfg(feature = "experimental")]
    KeccakP800R22,
    /// A sponge on Keccak-p\[800, 12\].
    #[cfg(feature = "experimental")]
    KeccakP800R12,
    /// [`KeccakP800R22`](Self::KeccakP800R22) with blocks of 64 bytes.
    #[cfg(feature = "experimental")]
    KeccakP800R22Pre,
    /// [`KeccakP800R12`](Self::KeccakP800R12) with blocks of 64 bytes.
    #[cfg(feature = "experimental")]
    KeccakP800R12Pre,
}

/// Whether a tree is a standard one, and how it differs if not. It takes no room in a default build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) enum Construction {
    Standard,
    /// Built as the standard says, with another hash or height.
    #[cfg(feature = "experimental")]
    Research,
    #[cfg(feature = "experimental")]
    Simple,
    #[cfg(feature = "experimental")]
    SimplePre,
}

/// The parameters of one tree: a whole LMS or XMSS key, or one level of HSS or XMSS^MT.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct TreeParams {
    pub(crate) family: Family,
    pub(crate) hash: HashFn,
    pub(crate) n: u8,
    pub(crate) w: u8,
    pub(crate) height: u8,
    pub(crate) construction: Construction,
}

impl TreeParams {
    /// The LMS set with `n`-byte nodes, `w`-bit digits and this height, if it is a standard one.
    pub const fn lms(hash: HashFn, n: u8, w: u8, height: u8) -> Option<Self> {
        match (hash, n, w, height) {
            (HashFn::Sha256 | HashFn::Shake256, 24 | 32, 1 | 2 | 4 | 8, 5 | 10 | 15 | 20 | 25) => {
                let construction = Construction::Standard;
                Some(Self { family: Family::Lms, hash, n, w, height, construction })
            }
            _ => None,
        }
    }

    /// The LMS set with this tree typecode and this LM-OTS typecode.
    pub const fn from_lms_typecodes(lms: u32, ots: u32) -> Option<Self> {
        let lms = lms.wrapping_sub(LMS_TYPECODES.start);
        let ots = ots.wrapping_sub(LMOTS_TYPECODES.start);
        let row = ots / WIDTHS;
        if row >= ROWS || lms / HEIGHTS != row {
            return None;
        }
        Some(Self {
            family: Family::Lms,
            hash: if row < 2 { HashFn::Sha256 } else { HashFn::Shake256 },
            n: if row.is_multiple_of(2) { 32 } else { 24 },
            w: 1 << (ots % WIDTHS),
            height: (HEIGHT_STEP * (lms % HEIGHTS + 1)) as u8,
            construction: Construction::Standard,
        })
    }

    /// The tree typecode and the LM-OTS typecode; meaningless for an XMSS tree.
    #[inline(always)]
    pub const fn lms_typecodes(self) -> (u32, u32) {
        #[cfg(feature = "experimental")]
        if !self.is_standard() {
            return super::research::lms_typecodes(self);
        }
        let row = 2 * !matches!(self.hash, HashFn::Sha256) as u32 + (self.n == 24) as u32;
        let lms = LMS_TYPECODES.start - 1 + HEIGHTS * row + self.height as u32 / HEIGHT_STEP;
        let ots = LMOTS_TYPECODES.start + WIDTHS * row + self.w.trailing_zeros();
        (lms, ots)
    }

    /// Whether a standard defines this tree, as all do but the `experimental` feature's. An engine
    /// that lays out hash inputs by itself serves no others.
    #[inline(always)]
    pub const fn is_standard(self) -> bool {
        matches!(self.construction, Construction::Standard)
    }

    /// Whether this is an XMSS tree without masks and L-trees.
    #[inline(always)]
    pub(crate) const fn is_simple(self) -> bool {
        match self.construction {
            #[cfg(feature = "experimental")]
            Construction::Simple | Construction::SimplePre => true,
            _ => false,
        }
    }

    /// LMS or XMSS.
    #[inline(always)]
    pub const fn family(self) -> Family {
        self.family
    }

    /// The hash function.
    #[inline(always)]
    pub const fn hash(self) -> HashFn {
        self.hash
    }

    /// The bytes in a node, a chain value or a seed.
    #[inline(always)]
    pub const fn n(self) -> usize {
        self.n as usize
    }

    /// The bits in a Winternitz digit: LMS's `w`, and 4 for XMSS's `w = 16`.
    #[inline(always)]
    pub const fn w(self) -> u8 {
        self.w
    }

    /// The tree has `2^height` leaves.
    #[inline(always)]
    pub const fn height(self) -> u8 {
        self.height
    }

    /// The steps from a chain's start to its end.
    #[inline(always)]
    pub const fn steps(self) -> u8 {
        ((1u32 << self.w) - 1) as u8
    }

    /// The chains of a one-time key: `p` in RFC 8554, `len` in RFC 8391.
    #[inline(always)]
    pub const fn chains(self) -> usize {
        // The checksum's digits: `v` in RFC 8554, appendix B, and `len_2` in RFC 8391, 3.1.1.
        let checksum = match self.w {
            1 if self.n == 24 => 8,
            1 => 9,
            2 => 5,
            4 => 3,
            _ => 2,
        };
        self.digest_digits() + checksum
    }

    #[inline(always)]
    pub(crate) const fn digest_digits(self) -> usize {
        (8 * self.n()) >> (self.w.trailing_zeros() & 3)
    }

    /// The bytes in the public identifier: LMS's `I`, or XMSS's `PUB_SEED`.
    #[inline(always)]
    pub const fn id_len(self) -> usize {
        match self.family {
            Family::Lms => LMS_ID_LEN,
            Family::Xmss => self.n(),
        }
    }

    /// The bytes that this tree adds to a signature: a bare LMS signature, or an XMSS layer.
    #[inline(always)]
    pub(crate) const fn signature_len(self) -> usize {
        let nodes = self.n() * (self.chains() + self.height as usize);
        match self.family {
            Family::Lms => 3 * WORD + self.n() + nodes,
            Family::Xmss => nodes,
        }
    }

    /// The bytes in a bare public key.
    #[inline(always)]
    pub(crate) const fn key_len(self) -> usize {
        match self.family {
            Family::Lms => 2 * WORD + LMS_ID_LEN + self.n(),
            Family::Xmss => WORD + 2 * self.n(),
        }
    }
}

/// The most bytes in the chain values of an LMS one-time key with `w`-bit digits.
pub(crate) const fn lms_chain_bytes(w: u8) -> usize {
    let tree = TreeParams::lms(HashFn::Sha256, NARROW_N as u8, w, 5).unwrap();
    tree.chains() * tree.n()
}
