//! One lane of `hbs_keccak_group.sv`. It computes what a Keccak core does, at the pace of its ring.

use super::keccak::{Keccak, key_blocks};
use super::{Core, Slot, Slots, Timing};
use crate::device::{Job, JobKind, Mode};

const ROUNDS: u64 = 24;
/// Cycles from a flush to the first in which a group's gate serves its first lane: the schedule's
/// counter, and its order.
const FIRST_VISIT: u64 = 2;

pub(super) struct KeccakLane {
    core: Keccak,
    /// The lanes of its group, and so the cycles in a turn of the ring.
    turn: u64,
    /// Its number within the group.
    place: u64,
}

impl KeccakLane {
    pub fn new(lane: u32, lanes_in_group: u32) -> Self {
        let place = (lane % lanes_in_group).into();
        Self { core: Keccak::default(), turn: lanes_in_group.into(), place }
    }
}

impl Core for KeccakLane {
    fn memory(&self) -> &Slots {
        self.core.memory()
    }

    fn write(&mut self, slot: usize, offset: usize, word: u32) {
        self.core.write(slot, offset, word);
    }

    fn flush(&mut self) {
        self.core.flush();
    }

    fn wait(&self, since_flush: u64) -> u64 {
        (FIRST_VISIT + self.place + self.turn - since_flush % self.turn) % self.turn
    }

    fn timing(&self, job: Job, mode: Mode) -> Timing {
        // The gate is the one register of the ring that has no round.
        let permutation = ROUNDS / (self.turn - 1);
        let steps = job.lms_steps().count() as u64;
        let turns = if job.kind == JobKind::Leaf {
            let chains = u64::from(job.chain) + 1;
            let padding = 1;
            (chains * steps + key_blocks(chains, mode)) * permutation + padding
        } else {
            steps * permutation
        };
        Timing { duration: turns * self.turn, ..Timing::default() }
    }

    fn run(&mut self, job: Job, mode: Mode, fixed: Option<Slot>) {
        self.core.run(job, mode, fixed);
    }
}
