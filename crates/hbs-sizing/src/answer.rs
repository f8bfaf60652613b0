//! The configurations that were tried, and the choice among them.

use std::collections::BTreeMap;
use std::fmt;

use hbs_emu::Hardware;

use crate::{Area, Operation, Timing};

/// A memory that slows a verification by more than this factor sets its pace.
const MEMORY_BOUND: f64 = 1.1;

/// One of a question's limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// An operation's deadline.
    Deadline(Operation),
    /// The budget of LUTs.
    Lut,
    /// The budget of flip-flops.
    Ff,
    /// The budget of block RAMs.
    Bram,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deadline(operation) => operation.fmt(f),
            Self::Lut => f.pad("lut"),
            Self::Ff => f.pad("ff"),
            Self::Bram => f.pad("bram"),
        }
    }
}

/// A configuration, and how it fares.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// The configuration.
    pub hardware: Hardware,
    /// Its predicted area.
    pub area: Area,
    /// The worst case of each operation that was timed.
    pub worst: BTreeMap<Operation, Timing>,
    /// The share of each limit that it uses, the largest first. Above 1 it misses the limit.
    pub loads: Vec<(Limit, f64)>,
}

impl Candidate {
    /// Whether it keeps to every limit.
    pub fn fits(&self) -> bool {
        self.misses().next().is_none()
    }

    /// The limits that it misses, the worst miss first.
    pub fn misses(&self) -> impl Iterator<Item = Limit> {
        self.loads.iter().filter(|(_, load)| *load > 1.0).map(|(limit, _)| *limit)
    }

    /// Whether it has as many cores and chains, and of the same kinds, as `other`.
    pub fn is_as_large_as(&self, other: &Self) -> bool {
        self.shape() == other.shape()
    }

    /// Whether it has lanes and the image core just where `other` has them.
    pub fn is_of_the_kind_of(&self, other: &Self) -> bool {
        self.kind() == other.kind()
    }

    fn kind(&self) -> (bool, bool) {
        (self.hardware.lanes, self.hardware.image_core)
    }

    /// What tells the designs of one sweep apart.
    fn shape(&self) -> impl Ord + use<> {
        (self.hardware.cores, self.hardware.chains, self.kind())
    }

    /// The share of an operation's cycles in which a core hashes, over all cores.
    pub fn utilisation(&self, operation: Operation) -> f64 {
        let Timing { cycles, hashing, .. } = self.worst[&operation];
        hashing as f64 / cycles as f64 / f64::from(self.hardware.cores)
    }

    fn cycles(&self, operation: Operation) -> u64 {
        self.worst[&operation].cycles
    }
}

/// The first item with the least key.
pub(crate) fn least<T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> f64) -> Option<T> {
    items.into_iter().min_by(|a, b| key(a).total_cmp(&key(b)))
}

/// The outcome of a sweep. A method that takes an operation panics unless it is one of the
/// question's.
#[derive(Clone, Debug)]
pub struct Answer {
    candidates: Vec<Candidate>,
    /// Every size at every BDS k, without key generation.
    signers: Vec<Candidate>,
    /// The part of the nearest's verification that hashes the image.
    pub image: Timing,
    /// The fewest cycles in which any of the designs hashes the image.
    pub least_image_cycles: u64,
    /// The cycles in which a design hashes the image without the image core, as it does to sign.
    pub serial_image_cycles: u64,
    /// What the nearest's verification would take if its memory had no wait states; `None` if it
    /// has none.
    pub verify_without_wait_states: Option<Timing>,
}

impl Answer {
    pub(crate) fn new(mut candidates: Vec<Candidate>, mut signers: Vec<Candidate>) -> Self {
        let order = |one: &Candidate| (one.area.lut, one.shape(), one.hardware.bds_k);
        candidates.sort_by_key(order);
        signers.sort_by_key(order);
        Self {
            candidates,
            signers,
            image: Timing::default(),
            least_image_cycles: 0,
            serial_image_cycles: 0,
            verify_without_wait_states: None,
        }
    }

    /// Takes better figures for one of the candidates.
    pub(crate) fn replace(&mut self, candidate: Candidate) {
        let old = self.candidates.iter_mut().find(|old| old.hardware == candidate.hardware);
        *old.expect("it was tried") = candidate;
    }

    /// One candidate for each design, the fewest LUTs first. Each has the least
    /// BDS k that keeps to the limits, or else the k that comes nearest.
    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    /// The one with the fewest LUTs of those that fit.
    pub fn best(&self) -> Option<&Candidate> {
        self.candidates.iter().find(|candidate| candidate.fits())
    }

    /// The best, or else the one whose misses, as factors, have the least product.
    pub fn nearest(&self) -> &Candidate {
        let miss = |one: &&Candidate| one.loads.iter().map(|(_, load)| load.max(1.0)).product();
        least(&self.candidates, miss).expect("there is one")
    }

    /// Whether the memory's wait states make the nearest's verification more than 10% slower.
    pub fn memory_sets_the_pace(&self) -> bool {
        let cycles = self.nearest().cycles(Operation::Verify) as f64;
        self.verify_without_wait_states
            .is_some_and(|ideal| cycles > MEMORY_BOUND * ideal.cycles as f64)
    }

    /// The smallest that meets every deadline, whatever the budget.
    pub fn smallest_in_time(&self) -> Option<&Candidate> {
        let late = |one: &Candidate| one.misses().any(|limit| matches!(limit, Limit::Deadline(_)));
        self.candidates.iter().find(|one| !late(one))
    }

    /// The fastest at `operation` that keeps to the budget, whatever the deadlines.
    pub fn fastest_in_budget(&self, operation: Operation) -> Option<&Candidate> {
        let small =
            |one: &&Candidate| one.misses().all(|limit| matches!(limit, Limit::Deadline(_)));
        least(self.candidates.iter().filter(small), |one| one.cycles(operation) as f64)
    }

    /// The operation whose deadline is the tightest for the nearest; verification if none has one.
    pub fn tightest(&self) -> Operation {
        let deadline = |(limit, _): &(Limit, f64)| match limit {
            Limit::Deadline(operation) => Some(*operation),
            _ => None,
        };
        self.nearest().loads.iter().find_map(deadline).unwrap_or(Operation::Verify)
    }

    /// The nearest's size at each BDS k that was tried, without key generation.
    pub fn bds_options(&self) -> Vec<&Candidate> {
        let nearest = self.nearest();
        let mut options = Vec::from_iter(self.signers.iter().filter(|s| s.is_as_large_as(nearest)));
        options.sort_by_key(|option| option.hardware.bds_k);
        options
    }

    /// The sizes, to be compared at one operation. For signing, all have the nearest's BDS k.
    pub fn grid(&self, operation: Operation) -> Vec<&Candidate> {
        let bds_k = self.nearest().hardware.bds_k;
        match operation {
            Operation::Sign => self.signers.iter().filter(|s| s.hardware.bds_k == bds_k).collect(),
            _ => self.candidates.iter().collect(),
        }
    }

    /// The Pareto front of LUTs and cycles: those that are faster than every smaller one.
    pub fn front(&self, operation: Operation) -> Vec<&Candidate> {
        let mut front: Vec<&Candidate> = Vec::new();
        for candidate in self.grid(operation) {
            let fastest = front.last().map_or(u64::MAX, |last| last.cycles(operation));
            if candidate.cycles(operation) < fastest {
                front.pop_if(|last| last.area.lut == candidate.area.lut);
                front.push(candidate);
            }
        }
        front
    }

    /// The one with the least product of LUTs and cycles, whether or not it fits.
    pub fn optimum(&self, operation: Operation) -> &Candidate {
        least(self.grid(operation), |one| one.area.lut as f64 * one.cycles(operation) as f64)
            .expect("there is one")
    }
}
