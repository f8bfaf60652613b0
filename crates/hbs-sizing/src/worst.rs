//! Each operation's worst case on one configuration: emulated where that is quick, and otherwise
//! extrapolated on the slow side.

use std::cmp::max_by_key;

use hbs_core::engine::{Chains, Span, Subtree, Tweak};
use hbs_core::{Family, HashEngine, Params, TreeParams};
use hbs_emu::measure::digests::{
    Climb, Digest, blank_tree, hardest_to_sign, hardest_to_verify, hash_message, ordinary, root,
};
use hbs_emu::{Hardware, HashCore};
use rayon::prelude::*;

use crate::image::Image;
use crate::timer::{Position, Timer};
use crate::{Link, MemoryTiming, Outcome, Question, Timing};

/// The tallest tree whose keys and signatures are emulated whole.
pub(crate) const EMULATED_HEIGHT: u8 = 10;
/// The positions in a key's life that are tried on every configuration.
const POSITIONS: usize = 3;
/// What a crowded bus may add to an ordinary digest's time: twice what searches have found.
const VERIFY_PERCENT: u64 = 8;
const SIGN_PERCENT: u64 = 2;
/// The tallest subtree that stands for a tree of a key with several levels.
const SAMPLE_HEIGHT: u8 = 8;
/// The subtree that stands for any tree in a large sweep.
const QUICK_SAMPLE_HEIGHT: u8 = 5;
/// What is added to that sample, for the traversal state that a signer keeps as it builds a tree.
const BUILD_PERCENT: u64 = 2;
/// The most by which key generation from that sample exceeds the real one.
pub(crate) const SAMPLE_EXCESS_PERCENT: u64 = 10;

/// How a key's generation and signing are timed.
enum Method {
    /// Whole, at each BDS k's slowest positions.
    Whole(Vec<(u32, Vec<Position>)>),
    /// From this set, which has the same one-time signature in a lower tree.
    Extrapolated(Params),
    /// From the calls that software makes to run several levels.
    Levels,
}

/// What a question's configurations have in common.
pub(crate) struct Workload {
    params: Params,
    link: Link,
    memory: MemoryTiming,
    method: Method,
    image: Option<Image>,
}

impl Workload {
    /// `hardware` serves the question's set, and `bds_ks` are the values for which signing will be timed.
    /// Trees above `height` are extrapolated.
    pub fn new(
        question: &Question,
        hardware: Hardware,
        bds_ks: &[u32],
        height: u8,
    ) -> Outcome<Self> {
        let Question { params, link, memory, image_bytes, .. } = *question;
        let survey = |&bds_k: &u32| {
            let mut timer = Timer::new(&with_bds_k(hardware, bds_k), Link::Dma)?;
            Ok((bds_k, timer.slowest_positions(&params, POSITIONS)?))
        };
        let method = match lower_set(params.tree(0), height) {
            _ if params.levels() > 1 => Method::Levels,
            Some(lower) => Method::Extrapolated(lower),
            None => Method::Whole(bds_ks.par_iter().map(survey).collect::<Outcome<_>>()?),
        };
        let image = image_bytes.map(|bytes| Image::new(question, hardware, bytes)).transpose()?;
        Ok(Self { params, link, memory, method, image })
    }

    fn timer(&self, hardware: &Hardware) -> Outcome<Timer> {
        Ok(Timer::new(hardware, self.link)?.with_memory(self.memory))
    }

    /// The cycles in which `hardware` hashes the image for a verification.
    pub fn image(&self, hardware: &Hardware) -> Timing {
        self.image.as_ref().map(|image| image.hashing(hardware)).unwrap_or_default()
    }

    pub fn verify(&self, hardware: &Hardware) -> Outcome<Timing> {
        let timer = &mut self.timer(hardware)?;
        let mut timing = match &self.image {
            Some(image) => image.verification(timer, hardware, &self.params)?,
            None => timer.slowest_verification(&self.params)?,
        };
        let mut last = None;
        for tree in (0..self.params.levels()).map(|level| self.params.tree(level)) {
            let extra = match last {
                Some((known, extra)) if known == tree => extra,
                _ => crowding(timer, hardware, tree)?,
            };
            timing = timing.plus(extra);
            last = Some((tree, extra));
        }
        Ok(timing)
    }

    pub fn keygen(&self, hardware: &Hardware) -> Outcome<Timing> {
        let timer = &mut self.timer(hardware)?;
        match &self.method {
            Method::Whole(_) => timer.keygen(&self.params),
            Method::Extrapolated(lower) => {
                let subtree = timer.keygen(lower)?.plus(self.join(timer, lower)?);
                Ok(subtree.times(self.params.capacity() / lower.capacity()))
            }
            Method::Levels => self.sum_over_levels(timer, SAMPLE_HEIGHT, Parts::keygen),
        }
    }

    /// Key generation from a small subtree, on the slow side.
    pub fn sampled_keygen(&self, hardware: &Hardware) -> Outcome<Timing> {
        let is_lms = self.params.scheme().family() == Family::Lms;
        // These cores make a leaf each. So a small tree leaves some idle, and a whole one is quick.
        if is_lms && hardware.hash == HashCore::Keccak && hardware.cores > hardware.chains {
            return self.keygen(hardware);
        }
        let timer = &mut self.timer(hardware)?;
        let trees = self.sum_over_levels(timer, QUICK_SAMPLE_HEIGHT, Parts::keygen)?;
        Ok(trees.scaled(100 + BUILD_PERCENT, 100))
    }

    pub fn sign(&self, hardware: &Hardware) -> Outcome<Timing> {
        let timer = &mut self.timer(hardware)?;
        let timing = match &self.method {
            Method::Whole(surveys) => {
                let survey = surveys.iter().find(|(bds_k, _)| *bds_k == hardware.bds_k);
                let (_, positions) = survey.expect("each k that is timed has been surveyed");
                self.slowest_signature(timer, hardware, positions)?
            }
            // No signature has more leaves than this one. Another may finish the tallest treehash,
            // with up to a join for each level.
            Method::Extrapolated(lower) => {
                let halfway = [timer.halfway(&self.params)];
                let joins = self.join(timer, lower)?.times(self.params.total_height().into());
                self.slowest_signature(timer, hardware, &halfway)?.plus(joins)
            }
            Method::Levels => self.sum_over_levels(timer, 0, |parts| parts.sign(hardware.bds_k))?,
        };
        Ok(self.image.as_ref().map_or(timing, |image| timing.plus(image.serial)))
    }

    fn slowest_signature(
        &self,
        timer: &mut Timer,
        hardware: &Hardware,
        positions: &[Position],
    ) -> Outcome<Timing> {
        let mut time = |at, digests: &[Digest]| {
            slowest(digests, |digest| timer.sign_at(&self.params, at, &digest))
        };
        // The update starts once the signature is out, so the two can be chosen one by one.
        let tree = self.params.tree(0);
        let first = &positions[0];
        let (hardest, digest) = time(first, &hardest_to_sign(tree, hardware.chains))?;
        let (usual, _) = time(first, &ordinary(tree)[..1])?;
        let mut timing = hardest;
        for position in &positions[1..] {
            timing = max_by_key(timing, time(position, &[digest])?.0, |timing| timing.cycles);
        }
        Ok(timing.plus(allowance(hardest, usual, SIGN_PERCENT)))
    }

    /// One level of the tree: what its verification takes more than the lower one's, for each.
    fn join(&self, timer: &mut Timer, lower: &Params) -> Outcome<Timing> {
        let mut climb = |tree: TreeParams| {
            timer.time(|driver| root(driver, tree, Climb::from_last_leaf(tree, [0xff; 32])))
        };
        let low = climb(lower.tree(0))?;
        let high = climb(self.params.tree(0))?;
        Ok(high.less(low).scaled(1, (self.params.total_height() - lower.total_height()).into()))
    }

    fn sum_over_levels(
        &self,
        timer: &mut Timer,
        sample: u8,
        cost: impl Fn(&Parts) -> Timing,
    ) -> Outcome<Timing> {
        let mut sum = Timing::default();
        let mut parts = Parts::time(timer, self.params.tree(0), sample)?;
        for level in 0..self.params.levels() {
            if self.params.tree(level) != parts.tree {
                parts = Parts::time(timer, self.params.tree(level), sample)?;
            }
            parts.level = level as u64;
            sum = sum.plus(cost(&parts));
        }
        Ok(sum)
    }
}

pub(crate) fn with_bds_k(mut hardware: Hardware, bds_k: u32) -> Hardware {
    hardware.bds_k = bds_k;
    hardware
}

fn slowest(
    digests: &[Digest],
    mut time: impl FnMut(Digest) -> Outcome<Timing>,
) -> Outcome<(Timing, Digest)> {
    digests.iter().try_fold(Default::default(), |slowest, &digest| {
        Ok(max_by_key(slowest, (time(digest)?, digest), |(timing, _)| timing.cycles))
    })
}

/// What to add to the hardest digest's time, so that it is `percent` above an ordinary one's.
///
/// Where the bus, and not the chains' lengths, sets the pace, the order in which chains end decides,
/// and an ordinary digest may be a little slower than the hardest. Elsewhere this is nothing.
fn allowance(hardest: Timing, usual: Timing, percent: u64) -> Timing {
    match usual.scaled(100 + percent, 100).cycles.checked_sub(hardest.cycles) {
        Some(excess @ 1..) => hardest.scaled(excess, hardest.cycles),
        _ => Timing::default(),
    }
}

/// With a spare core, LMS absorbs the chains' ends while further chains cross the same bus.
fn crowding(timer: &mut Timer, hardware: &Hardware, tree: TreeParams) -> Outcome<Timing> {
    if tree.family() != Family::Lms || hardware.cores == hardware.chains {
        return Ok(Timing::default());
    }
    let mut time = |digest| timer.time(|driver| root(driver, tree, Climb { leaf: 0, digest }));
    let (hardest, _) = slowest(&hardest_to_verify(tree, hardware.chains), &mut time)?;
    Ok(allowance(hardest, slowest(&ordinary(tree), time)?.0, VERIFY_PERCENT))
}

/// The most leaves that BDS traversal computes for one signature: the treehashes' and a left one.
/// The on-chip signer computes that last one only after an import.
pub(crate) fn most_leaves(tree: TreeParams, bds_k: u32) -> u64 {
    u64::from(tree.height()).saturating_sub(bds_k.into()).div_ceil(2) + 1
}

/// The same one-time signature in a single tree of this height, if that is lower.
fn lower_set(tree: TreeParams, height: u8) -> Option<Params> {
    let kind = |tree: TreeParams| (tree.family(), tree.hash(), tree.n(), tree.w());
    let suits = |set: &Params| {
        set.levels() == 1 && set.tree(0).height() == height && kind(set.tree(0)) == kind(tree)
    };
    Params::standard().find(suits).filter(|_| tree.height() > height)
}

/// The calls that a key of several levels is made of, where software runs the levels.
struct Parts {
    tree: TreeParams,
    level: u64,
    subtree: Timing,
    subtree_height: u8,
    leaf: Timing,
    join: Timing,
    /// A one-time signature with every chain at full length, its randomizer and its digest.
    signature: Timing,
    /// From a tree's secrets to those of its child.
    descent: Timing,
}

impl Parts {
    fn time(timer: &mut Timer, params: TreeParams, sample: u8) -> Outcome<Self> {
        let n = params.n();
        let zeros = [0; 64];
        let tree = &blank_tree(params);
        let seed = &zeros[..n];
        let mut time_subtree = |height| {
            let job = Subtree { height, position: 0, lowest: 0 };
            timer.time(|driver| driver.subtree(tree, seed, job, &mut |_| ()))
        };
        let subtree_height = sample.min(params.height());
        let subtree = time_subtree(subtree_height)?;
        let leaf = time_subtree(0)?;
        let mut tweak =
            |tweak, len| timer.time(|driver| driver.tweak(tree, tweak, &mut [0; 64][..len]));
        let join = tweak(Tweak::Join { height: 0, position: 0 }, 2 * n)?;
        let secret = tweak(Tweak::Secret { leaf: 0, chain: 0 }, n)?;
        let spans = &vec![Span { from: 0, to: params.steps() }; params.chains()];
        let signature = timer.time(|driver| {
            (0..2).try_for_each(|_| hash_message(driver, params, &zeros))?;
            let job = Chains { leaf: 0, first: 0, spans, seed: Some(seed) };
            driver.chains(tree, job, &mut vec![0; spans.len() * n])
        })?;
        let descent = secret.times(if params.family() == Family::Lms { 2 } else { 0 });
        Ok(Self { tree: params, level: 0, subtree, subtree_height, leaf, join, signature, descent })
    }

    /// A lower level also starts on its next tree.
    fn keygen(&self) -> Timing {
        (self.subtree.plus(self.join).times(1 << (self.tree.height() - self.subtree_height)))
            .plus(self.leaf.times(self.level.min(1)))
            .plus(self.descent.times(3 * self.level))
    }

    /// As if every level signed, took its longest step and finished its next tree at once.
    fn sign(&self, bds_k: u32) -> Timing {
        let height = u64::from(self.tree.height());
        let grows = self.level.min(1);
        let leaves = most_leaves(self.tree, bds_k) + grows;
        (self.signature.plus(self.leaf.times(leaves)))
            .plus(self.join.times(leaves + height * (1 + grows)))
            .plus(self.descent.times(6 * self.level))
    }
}
