//! The parameter sets that a verifier accepts, fixed at compile time.

use crate::params::{MAX_LEVELS, MAX_N, NARROW_N, lms_chain_bytes};
use crate::{Family, Params, Scheme, TreeParams};

/// The parameter sets that a verifier accepts. Declare one with [`policy!`](crate::policy).
///
/// The policy applies to every level of a key. What its sets have in common becomes a constant, so
/// other sets cost neither flash nor stack. A verifier that is built for one set is called pinned.
pub trait Policy {
    /// One to 32 sets, or `None` for every standard set. A one-level HSS set also admits its bare
    /// LMS form.
    const SETS: Option<&'static [Params]>;
}

/// The policy that accepts every standard set.
#[derive(Clone, Copy, Debug)]
pub enum AnySet {}

impl Policy for AnySet {
    const SETS: Option<&'static [Params]> = None;
}

/// Declares a [`Policy`] by the names of its sets. A wrong name fails the build.
///
/// ```
/// hbs_core::policy!(pub Boot = ["LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4", "XMSS-SHA2_10_256"]);
/// ```
#[macro_export]
macro_rules! policy {
    ($(#[$attribute:meta])* $visibility:vis $name:ident = [$($set:expr),+ $(,)?]) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug)]
        $visibility enum $name {}

        impl $crate::Policy for $name {
            const SETS: Option<&'static [$crate::Params]> =
                Some(&[$($crate::Params::named($set)),+]);
        }
    };
}

/// What all the sets of a policy have in common.
#[derive(Clone, Copy)]
struct Common {
    /// One of the trees, which gives the value of each field that is the `same` in all.
    tree: TreeParams,
    same_family: bool,
    same_hash: bool,
    same_n: bool,
    same_w: bool,
    same_height: bool,
    same_construction: bool,
    max_n: usize,
    max_levels: usize,
    max_ends_len: usize,
}

impl Common {
    const fn of(sets: Option<&[Params]>) -> Self {
        let pinned = sets.is_some();
        let sets = match sets {
            Some(sets) => sets,
            None => const { &[Params::named("5/1")] },
        };
        assert!(
            !sets.is_empty() && sets.len() <= MAX_SETS,
            "a policy names 1 to 32 parameter sets"
        );
        let first = sets[0].tree(0);
        let mut common = Self {
            tree: first,
            same_family: pinned,
            same_hash: pinned,
            same_n: pinned,
            same_w: pinned,
            same_height: pinned,
            same_construction: pinned,
            max_n: if pinned { 0 } else { MAX_N },
            max_levels: if pinned { 0 } else { MAX_LEVELS },
            max_ends_len: if pinned { 0 } else { lms_chain_bytes(1) },
        };
        let mut at = 0;
        while at < sets.len() * MAX_LEVELS {
            let set = &sets[at / MAX_LEVELS];
            let tree = set.tree(at % MAX_LEVELS);
            common.same_family &= tree.family as u8 == first.family as u8;
            common.same_hash &= tree.hash as u8 == first.hash as u8;
            common.same_n &= tree.n == first.n;
            common.same_w &= tree.w == first.w;
            common.same_height &= tree.height == first.height;
            common.same_construction &= tree.construction as u8 == first.construction as u8;
            if tree.n() > common.max_n {
                common.max_n = tree.n();
            }
            if set.levels() > common.max_levels {
                common.max_levels = set.levels();
            }
            let has_l_tree = matches!(tree.family, Family::Xmss) && !tree.is_simple();
            if !has_l_tree && tree.chains() * tree.n() > common.max_ends_len {
                common.max_ends_len = tree.chains() * tree.n();
            }
            at += 1;
        }
        common
    }
}

/// One bit for each set of a policy that still agrees with all that has been read.
pub(crate) type Candidates = u32;
const MAX_SETS: usize = Candidates::BITS as usize;

/// What the verifier asks of a policy.
pub(crate) trait Pinned: Policy {
    /// Whether nodes fit in 32 bytes.
    const NARROW: bool = Common::of(Self::SETS).max_n <= NARROW_N;
    /// The most bytes of chain ends that go into one hash. XMSS's L-trees take them one by one.
    const ENDS_LEN: usize = Common::of(Self::SETS).max_ends_len;
    /// Whether any set has several levels.
    const LAYERED: bool = Common::of(Self::SETS).max_levels > 1;

    /// `tree`, which the policy admits, with constants for the fields that cannot vary.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pin(tree: TreeParams) -> TreeParams {
        let all = const { Common::of(Self::SETS) };
        TreeParams {
            family: if all.same_family { all.tree.family } else { tree.family },
            hash: if all.same_hash { all.tree.hash } else { tree.hash },
            n: if all.same_n { all.tree.n } else { tree.n },
            w: if all.same_w { all.tree.w } else { tree.w },
            height: if all.same_height { all.tree.height } else { tree.height },
            construction: if all.same_construction { all.tree } else { tree }.construction,
        }
    }

    /// Whether the policy has a set of this family.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn has(family: Family) -> bool {
        let all = const { Common::of(Self::SETS) };
        !all.same_family || all.tree.family == family
    }

    /// The LMS tree with these typecodes, if a candidate has it at `level` of `levels`. Candidates
    /// that do not are removed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lms_tree(
        candidates: &mut Candidates,
        level: usize,
        levels: usize,
        codes: (u32, u32),
    ) -> Option<TreeParams> {
        let Some(sets) = Self::SETS else {
            return TreeParams::from_lms_typecodes(codes.0, codes.1);
        };
        let mut found = None;
        for (at, set) in sets.iter().enumerate() {
            let bit = 1 << (at % MAX_SETS);
            let tree = set.tree(level);
            if *candidates & bit != 0
                && tree.family == Family::Lms
                && set.levels() == levels
                && tree.lms_typecodes() == codes
            {
                found = Some(tree);
            } else {
                *candidates &= !bit;
            }
        }
        found
    }

    /// The tree and the number of layers of the XMSS set with this typecode, if it is admitted.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn xmss_tree(scheme: Scheme, oid: u32) -> Option<(TreeParams, usize)> {
        let Some(sets) = Self::SETS else {
            return Params::from_xmss_oid(scheme, oid).map(|set| (set.tree(0), set.levels()));
        };
        for set in sets {
            if set.scheme() == scheme && set.xmss_oid() == Some(oid) {
                return Some((set.tree(0), set.levels()));
            }
        }
        None
    }
}

impl<P: Policy> Pinned for P {}
