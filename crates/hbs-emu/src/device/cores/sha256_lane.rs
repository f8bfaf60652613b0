//! `hbs_sha256_lanes.sv` and the modules below it. A lane computes what a whole core does, in turns.

use std::ops::RangeInclusive;

use super::sha256::{Blocks, Sha256};
use super::{Core, Slot, Slots, Timing};
use crate::config::SHA256_GROUP;
use crate::device::{Job, JobKind, Mode};

/// The ticks in a lane's turn.
const TURN: u64 = 17;
const BLOCK: u64 = TURN * SHA256_GROUP as u64;
/// The tick of a turn in which the new block begins, or a job that has none is done.
const TICK_BLOCK: u64 = 6;
/// The ticks in which a write that is decided would meet a group's own, two cycles later.
const TICKS_BEFORE_STORE: RangeInclusive<u64> = 2..=6;

/// The cycles since the first tick of lane 0, which is in the cycle after a flush.
fn ticks(since_flush: u64) -> u64 {
    since_flush - 1
}

/// Whether a write to any lane has to wait.
pub fn storing(since_flush: u64) -> bool {
    TICKS_BEFORE_STORE.contains(&(ticks(since_flush) % TURN))
}

pub(super) struct Sha256Lane {
    core: Sha256,
    /// The first tick of its turn.
    turn: u64,
}

impl Sha256Lane {
    pub fn new(core: u32) -> Self {
        Self { core: Sha256::default(), turn: TURN * u64::from(core % SHA256_GROUP) }
    }
}

impl Core for Sha256Lane {
    fn memory(&self) -> &Slots {
        self.core.memory()
    }

    fn write(&mut self, slot: usize, offset: usize, word: u32) {
        self.core.write(slot, offset, word);
    }

    fn wait(&self, since_flush: u64) -> u64 {
        (self.turn + BLOCK - ticks(since_flush) % BLOCK) % BLOCK
    }

    fn timing(&self, job: Job, mode: Mode) -> Timing {
        let (from_seed, step) = if mode.xmss {
            let blocks = Blocks::of(mode);
            let pause_before_f = u64::from(mode.n24);
            (blocks.keygen, blocks.step() + pause_before_f)
        } else {
            (1, 1)
        };
        let first = if job.kind == JobKind::SeededChain { from_seed } else { 0 };
        let blocks = first + step * job.steps().len() as u64;
        Timing { duration: blocks * BLOCK + TICK_BLOCK, ..Timing::default() }
    }

    fn run(&mut self, job: Job, mode: Mode, fixed: Option<Slot>) {
        self.core.run(job, mode, fixed);
    }
}
