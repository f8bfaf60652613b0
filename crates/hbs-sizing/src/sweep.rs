//! A question, and the sweep of the configurations that might answer it.

use std::collections::BTreeMap;

use hbs_core::{Family, HashFn, Params};
use hbs_emu::{Hardware, HashCore};
use rayon::prelude::*;

use crate::answer::least;
use crate::worst::{EMULATED_HEIGHT, Workload, with_bds_k};
use crate::{Answer, AreaModel, Candidate, Limit, Link, Operation, Outcome, SizingError, Timing};

/// The most that a design may occupy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Budget {
    /// LUTs.
    pub lut: Option<u64>,
    /// Flip-flops.
    pub ff: Option<u64>,
    /// Block RAMs of 36 kbit.
    pub bram: Option<f64>,
}

/// What an accelerator must do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Question {
    /// The parameter set.
    pub params: Params,
    /// The most cycles that an operation may take in the worst case.
    pub deadlines: BTreeMap<Operation, u64>,
    /// The most area.
    pub budget: Budget,
    /// An image that is hashed before its digest is signed or verified.
    pub image_bytes: Option<u64>,
    /// How input reaches the accelerator.
    pub link: Link,
    /// The most cores that are tried, each with every number of chains; 16 at first.
    pub max_cores: u32,
    /// Whether it must sign too, though only verification has a deadline, or nothing has.
    pub signer: bool,
    /// Whether it must serve the other scheme too.
    pub both_schemes: bool,
    /// A BDS k to keep to. Otherwise each size takes the least that serves.
    pub bds_k: Option<u32>,
}

impl Question {
    /// A question about verification, with no limits yet.
    pub fn new(params: Params) -> Self {
        Self {
            params,
            deadlines: BTreeMap::new(),
            budget: Budget::default(),
            image_bytes: None,
            link: Link::default(),
            max_cores: 16,
            signer: false,
            both_schemes: false,
            bds_k: None,
        }
    }

    /// The operations that the hardware will have.
    pub fn operations(&self) -> &'static [Operation] {
        let signs = self.signer || self.deadlines.keys().any(|&asked| asked != Operation::Verify);
        &[Operation::Verify, Operation::Sign, Operation::Keygen][..if signs { 3 } else { 1 }]
    }

    /// The pairs of cores and chains that are tried.
    pub fn sizes(&self) -> Vec<(u32, u32)> {
        let with_chains = |cores| (1..=cores).map(move |chains| (cores, chains));
        (1..=self.max_cores).flat_map(with_chains).collect()
    }

    /// Sweeps the configurations on rayon's threads, and calls `progress` after each size.
    pub fn answer(&self, progress: &(dyn Fn() + Sync)) -> Result<Answer, SizingError> {
        self.hardware(self.max_cores, self.max_cores)?;
        self.answer_among(&self.sizes(), progress)
    }

    /// The same among these pairs of cores and chains, of which the last is the largest.
    ///
    /// # Panics
    /// If there is none.
    #[doc(hidden)]
    pub fn answer_among(
        &self,
        sizes: &[(u32, u32)],
        progress: &(dyn Fn() + Sync),
    ) -> Result<Answer, SizingError> {
        let &(cores, chains) = sizes.last().expect("there is a size");
        let widest = self.hardware(cores, chains)?;
        let bds_ks = self.bds_ks();
        let workload = Workload::new(self, widest, &bds_ks, EMULATED_HEIGHT)?;
        let try_size = |&(cores, chains): &(u32, u32)| {
            self.assess(self.hardware(cores, chains)?, &workload, &bds_ks).inspect(|_| progress())
        };
        let tried: Vec<_> = sizes.par_iter().map(try_size).collect::<Outcome<_>>()?;
        let (candidates, signers): (_, Vec<_>) = tried.into_iter().unzip();
        Ok(Answer::new(candidates, signers.concat(), workload.image))
    }

    /// Those of 2 to 8 that save a leaf over the one before, in some tree.
    fn bds_ks(&self) -> Vec<u32> {
        let saves = |&bds_k: &u32| {
            let mut heights = (0..self.params.levels()).map(|at| self.params.tree(at).height());
            bds_k == 2
                || heights.any(|h| u32::from(h).checked_sub(bds_k).is_some_and(|d| d % 2 == 0))
        };
        match self.bds_k {
            _ if self.operations().len() == 1 => Vec::new(),
            Some(bds_k) => vec![bds_k],
            None => (2..=8).filter(saves).collect(),
        }
    }

    /// The least that serves the set: the other scheme and the signer cost area, and save no cycle.
    fn hardware(&self, cores: u32, chains: u32) -> Outcome<Hardware> {
        let tree = self.params.tree(0);
        let hash = match (tree.hash(), tree.n()) {
            (HashFn::Sha256, _) => HashCore::Sha256,
            (HashFn::Shake256, ..=32) => HashCore::Keccak,
            _ => return Err(SizingError::Unserved(self.params)),
        };
        let mut hardware = Hardware::new(cores, chains);
        hardware.lms = self.both_schemes || tree.family() == Family::Lms;
        hardware.xmss = self.both_schemes || tree.family() == Family::Xmss;
        hardware.verify_only = self.operations().len() == 1;
        hardware.bds_k = self.bds_k.unwrap_or(hardware.bds_k);
        hardware.hash = hash;
        hardware.check()?;
        AreaModel::built_in().predict(&hardware).map(|_| hardware)
    }

    /// One size at the BDS k that suits it, and at every k without its key generation.
    fn assess(
        &self,
        hardware: Hardware,
        workload: &Workload,
        bds_ks: &[u32],
    ) -> Outcome<(Candidate, Vec<Candidate>)> {
        let verify = (Operation::Verify, workload.verify(&hardware)?);
        let mut signers = Vec::new();
        for hardware in bds_ks.iter().map(|&bds_k| with_bds_k(hardware, bds_k)) {
            let worst = [verify, (Operation::Sign, workload.sign(&hardware)?)];
            signers.push(self.candidate(hardware, worst.into())?);
        }
        let miss = |signer: &&Candidate| {
            let bound_by_k = [Limit::Deadline(Operation::Sign), Limit::Bram];
            let loads = signer.loads.iter().filter(|(limit, _)| bound_by_k.contains(limit));
            loads.fold(1.0, |most, (_, load)| load.max(most))
        };
        let chosen = match least(&signers, miss) {
            None => self.candidate(hardware, [verify].into())?,
            Some(Candidate { hardware, worst, .. }) => {
                let keygen = (Operation::Keygen, workload.keygen(hardware)?);
                self.candidate(*hardware, worst.clone().into_iter().chain([keygen]).collect())?
            }
        };
        Ok((chosen, signers))
    }

    fn candidate(
        &self,
        hardware: Hardware,
        worst: BTreeMap<Operation, Timing>,
    ) -> Outcome<Candidate> {
        let area = AreaModel::built_in().predict(&hardware)?;
        let budget = self.budget;
        let times = worst.iter().filter_map(|(&operation, timing)| {
            let deadline = *self.deadlines.get(&operation)?;
            Some((Limit::Deadline(operation), timing.cycles as f64 / deadline as f64))
        });
        let sizes = [
            budget.lut.map(|most| (Limit::Lut, area.lut as f64 / most as f64)),
            budget.ff.map(|most| (Limit::Ff, area.ff as f64 / most as f64)),
            budget.bram.map(|most| (Limit::Bram, area.bram / most)),
        ];
        let mut loads: Vec<_> = times.chain(sizes.into_iter().flatten()).collect();
        loads.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(Candidate { hardware, area, worst, loads })
    }
}
