//! Times each design that might answer a question.

use std::collections::{BTreeMap, HashMap};

use hbs_core::Family;
use hbs_emu::Hardware;
use rayon::prelude::*;

use crate::answer::least;
use crate::question::FULL_GRID_CORES;
use crate::worst::{EMULATED_HEIGHT, SAMPLE_EXCESS_PERCENT, Workload, with_bds_k};
use crate::{
    Answer, AreaModel, Candidate, Limit, MAX_CYCLES_PER_KIB, MAX_LATENCY, MemoryTiming, Operation,
    Outcome, Question, SizingError, Timing,
};

impl Question {
    /// Sweeps the [designs](Self::designs) on rayon's threads, and calls `progress` after each.
    pub fn answer(&self, progress: &(dyn Fn() + Sync)) -> Result<Answer, SizingError> {
        self.answer_among(&self.designs()?, progress)
    }

    /// The same among these designs, which serve the set. The last is the fastest.
    ///
    /// # Panics
    /// If there is none.
    #[doc(hidden)]
    pub fn answer_among(
        &self,
        designs: &[Hardware],
        progress: &(dyn Fn() + Sync),
    ) -> Result<Answer, SizingError> {
        if self.memory.cycles_per_kib > MAX_CYCLES_PER_KIB || self.memory.latency > MAX_LATENCY {
            return Err(SizingError::SlowMemory);
        }
        let widest = *designs.last().expect("there is a design");
        let bds_ks = self.bds_ks();
        let workload = Workload::new(self, widest, &bds_ks, EMULATED_HEIGHT)?;

        let mut groups = HashMap::<Hardware, Vec<Hardware>>::new();
        for &design in designs {
            groups.entry(self.equally_fast(design)).or_default().push(design);
        }
        let try_group = |(timed, members): (Hardware, Vec<Hardware>)| {
            let (chosen, timed_signers) = self.assess(timed, &workload, &bds_ks)?;
            let mut candidates = Vec::new();
            let mut signers = Vec::new();
            for member in &members {
                let verify = match member.image_core {
                    true => workload.verify(member)?,
                    false => chosen.worst[&Operation::Verify],
                };
                candidates.push(self.like(&chosen, member, verify)?);
                for signer in &timed_signers {
                    signers.push(self.like(signer, member, verify)?);
                }
                progress();
            }
            Ok((candidates, signers))
        };
        let tried: Vec<_> = groups.into_par_iter().map(try_group).collect::<Outcome<_>>()?;
        let (candidates, signers): (Vec<_>, Vec<_>) = tried.into_iter().unzip();
        let mut answer = Answer::new(candidates.concat(), signers.concat());

        let Candidate { hardware, mut worst, .. } = answer.nearest().clone();
        if let Some(keygen) = worst.get_mut(&Operation::Keygen).filter(|_| self.is_large()) {
            *keygen = workload.keygen(&hardware)?;
            answer.replace(self.candidate(hardware, worst)?);
        }
        answer.image = workload.image(&hardware);
        let mut without_image_core = hardware;
        without_image_core.image_core = false;
        answer.serial_image_cycles = workload.image(&without_image_core).cycles;
        let images = designs.iter().map(|design| workload.image(design).cycles);
        answer.least_image_cycles = images.min().unwrap_or(0);
        if self.memory != MemoryTiming::default() {
            let ideal = Self { memory: MemoryTiming::default(), ..self.clone() };
            let workload = Workload::new(&ideal, hardware, &[], EMULATED_HEIGHT)?;
            answer.verify_without_wait_states = Some(workload.verify(&hardware)?);
        }
        Ok(answer)
    }

    /// Whether there are too many designs to make a whole key on each.
    fn is_large(&self) -> bool {
        self.max_cores > FULL_GRID_CORES
    }

    /// The smallest design that takes the same cycles for all but an image's verification. Without
    /// lanes, LMS uses only one core that has no chain unit.
    fn equally_fast(&self, mut design: Hardware) -> Hardware {
        design.image_core = false;
        if self.params.scheme().family() == Family::Lms && !design.lanes {
            design.cores = design.cores.min(design.chains + 1);
        }
        design
    }

    /// `design` with the BDS k and the cycles of `timed`, but for those of verification.
    fn like(&self, timed: &Candidate, design: &Hardware, verify: Timing) -> Outcome<Candidate> {
        let mut worst = timed.worst.clone();
        worst.insert(Operation::Verify, verify);
        self.candidate(with_bds_k(*design, timed.hardware.bds_k), worst)
    }

    /// One design at the BDS k that suits it, and at every k without its key generation.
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
                let keygen = (Operation::Keygen, self.keygen(workload, hardware)?);
                self.candidate(*hardware, worst.clone().into_iter().chain([keygen]).collect())?
            }
        };
        Ok((chosen, signers))
    }

    /// A large sweep goes by a sample, unless the deadline is missed by so little that the whole key
    /// might meet it.
    fn keygen(&self, workload: &Workload, hardware: &Hardware) -> Outcome<Timing> {
        if !self.is_large() {
            return workload.keygen(hardware);
        }
        let sampled = workload.sampled_keygen(hardware)?;
        let in_doubt = sampled.scaled(100, 100 + SAMPLE_EXCESS_PERCENT).cycles..sampled.cycles;
        match self.deadlines.get(&Operation::Keygen) {
            Some(deadline) if in_doubt.contains(deadline) => workload.keygen(hardware),
            _ => Ok(sampled),
        }
    }

    fn candidate(
        &self,
        hardware: Hardware,
        worst: BTreeMap<Operation, Timing>,
    ) -> Outcome<Candidate> {
        let area = AreaModel::built_in(self.fabric).predict(&hardware)?;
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
