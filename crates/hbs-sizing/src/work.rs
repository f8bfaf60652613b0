//! The hashing that a parameter set asks for, on any machine.

use hbs_core::{Family, HashFn, Params, TreeParams};
use serde::Serialize;

use crate::worst::most_leaves;

/// The bytes before the value in an LMS hash: I, a 32-bit number and a 16-bit one.
const LMS_PREFIX: u64 = 22;

/// Calls of the compression function or permutation. XMSS's keyed midstates count as cached.
///
/// ```
/// let work = hbs_sizing::Work::new(&"10/4".parse()?, 2);
/// assert_eq!(work.keygen, 1_135_614);
/// # Ok::<(), hbs_core::ParamsError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Work {
    /// The first tree of every level.
    pub keygen: u64,
    /// A bound for one signature with its BDS update.
    pub sign_worst: u64,
    /// The mean verification, over all digests.
    pub verify_mean: u64,
    /// The verification with the most chain steps.
    pub verify_worst: u64,
}

impl Work {
    /// The work for 32-byte messages, with BDS traversal that retains `bds_k` levels.
    pub fn new(params: &Params, bds_k: u32) -> Self {
        let mut work = Self::default();
        for level in 0..params.levels() {
            let tree = params.tree(level);
            let blocks = Blocks::new(tree);
            let height = u64::from(tree.height());
            let signed = match tree.family() {
                _ if level + 1 == params.levels() => blocks.message(32),
                Family::Lms => blocks.message(24 + tree.n() as u64),
                Family::Xmss => 0,
            };
            let (mean, most) = verifier_steps(tree);
            let leaves = most_leaves(tree, bds_k);
            let grows = u64::from(level > 0);
            work.keygen += ((blocks.leaf() + blocks.join) << height) - blocks.join;
            work.sign_worst += signed
                + blocks.all_chains()
                + (leaves + grows) * (blocks.leaf() + blocks.join)
                + (1 + grows) * height * blocks.join;
            work.verify_mean +=
                signed + blocks.root(0) + (mean * blocks.step as f64).round() as u64;
            work.verify_worst += signed + blocks.root(most);
        }
        work
    }
}

/// The blocks in each of a tree's hashes.
pub(crate) struct Blocks {
    tree: TreeParams,
    secret: u64,
    step: u64,
    /// From the chains' ends to the leaf node.
    gather: u64,
    join: u64,
}

impl Blocks {
    pub fn new(tree: TreeParams) -> Self {
        let n = tree.n() as u64;
        let chains = tree.chains() as u64;
        let of = |len| Self::of(tree, len);
        if tree.family() == Family::Lms {
            let step = of(LMS_PREFIX + 1 + n);
            let gather = of(LMS_PREFIX + chains * n) + of(LMS_PREFIX + n);
            return Self { tree, secret: step, step, gather, join: of(LMS_PREFIX + 2 * n) };
        }
        let keyed = padding(tree) + n;
        let cached = u64::from(keyed == block_shape(tree).0);
        let prf = of(keyed + 32) - cached;
        let secret = of(keyed + n + 32) - cached;
        let join = 3 * prf + of(keyed + 2 * n);
        Self { tree, secret, step: 2 * prf + of(keyed + n), gather: (chains - 1) * join, join }
    }

    /// The blocks in a hash of this many bytes.
    pub fn of(tree: TreeParams, bytes: u64) -> u64 {
        let (block, padding) = block_shape(tree);
        bytes.saturating_add(padding).div_ceil(block)
    }

    pub fn message(&self, bytes: u64) -> u64 {
        let n = self.tree.n() as u64;
        let preamble = match self.tree.family() {
            Family::Lms => LMS_PREFIX + n,
            Family::Xmss => padding(self.tree) + 3 * n,
        };
        Self::of(self.tree, preamble + bytes)
    }

    /// From a one-time signature that leaves `steps` to the verifier, to the root.
    pub fn root(&self, steps: u64) -> u64 {
        steps * self.step + self.gather + u64::from(self.tree.height()) * self.join
    }

    fn all_chains(&self) -> u64 {
        self.tree.chains() as u64 * (self.secret + u64::from(self.tree.steps()) * self.step)
    }

    fn leaf(&self) -> u64 {
        self.all_chains() + self.gather
    }
}

/// The bytes of XMSS's domain prefix.
fn padding(tree: TreeParams) -> u64 {
    if tree.n() == 24 { 4 } else { tree.n() as u64 }
}

/// The bytes in a block, and the least that padding takes of them.
fn block_shape(tree: TreeParams) -> (u64, u64) {
    match tree.hash() {
        HashFn::Sha512 => (128, 17),
        HashFn::Shake128 => (168, 1),
        HashFn::Shake256 => (136, 1),
        _ => (64, 9),
    }
}

/// The chain steps of a verification: their mean over all digests, and the most.
fn verifier_steps(tree: TreeParams) -> (f64, u64) {
    let w = usize::from(tree.w());
    let top = usize::from(tree.steps());
    let digits = 8 * tree.n() / w;
    // The checksum counts the digest's steps, and is a sum of uniform digits.
    let mut odds = vec![1.0];
    for _ in 0..digits {
        let mut window = 0.0;
        let at = |sum: Option<usize>| sum.and_then(|sum| odds.get(sum)).unwrap_or(&0.0);
        let slide = |sum: usize| {
            window += at(Some(sum)) - at(sum.checked_sub(top + 1));
            window / (top + 1) as f64
        };
        odds = (0..odds.len() + top).map(slide).collect();
    }
    let steps = |sum: usize| {
        sum + (0..tree.chains() - digits).map(|at| top - (sum >> (at * w) & top)).sum::<usize>()
    };
    let mean = odds.iter().enumerate().map(|(sum, odds)| odds * steps(sum) as f64).sum();
    (mean, (0..odds.len()).map(steps).fold(0, usize::max) as u64)
}
