//! `hbs_hash_bus.sv`: the cores, who holds them, and the way back for their results.
//!
//! A job is computed in the cycle that sends it, or if it is queued, once the result before it has
//! left. From then on its core is only a time at which it will be done.

use std::ops::Range;

use super::cores::{self, Core, Timing, VALUE};
use super::sole::{Handover, LastStep};
use super::{Event, Job, Mode, Stats};
use crate::Hardware;

/// The slots that a job's tag can name.
pub(super) const TAGS: usize = 1024;
/// Cycles from the decision to send a job to its first: the bus register, the core's, and its start.
const START: u64 = 3;
/// The number of a core that is alone on the bus.
const SOLE: usize = 0;

/// The cycles that the stream's latest block decides.
#[derive(Default)]
struct Stream {
    room_from: u64,
    storing: Range<u64>,
    next_start: u64,
}

/// A chain that a sole core has taken while it still owes the result of another.
struct Queued {
    job: Job,
    tag: u16,
    mode: Mode,
    done_at: u64,
}

pub(super) struct Bus {
    cores: Vec<Box<dyn Core>>,
    tags: Vec<u16>,
    done_at: Vec<u64>,
    chain_cores: u64,
    /// Beside SHA-256 lanes, the cores for XMSS's joins run LMS's chains.
    lms_chain_cores: u64,
    /// Those that are no lanes.
    whole_cores: u64,
    has_sha256_lanes: bool,
    held: u64,
    running: u64,
    done: u64,
    next_done: u64,
    flushed_at: u64,
    /// The slots that a core owes a result.
    owed: [bool; TAGS],
    /// The free cores that a claim in this cycle would get.
    pub free_chain: Option<usize>,
    pub free_any: Option<usize>,
    winner: usize,
    /// The word of the winner's result that is written in this cycle; negative while on its way.
    phase: Option<i32>,
    stream: Stream,
    last_step: Option<LastStep>,
    queued: Option<Queued>,
    pub fixed_hash: Option<[u32; 8]>,
    pub trace: Option<Vec<Event>>,
    pub stats: Stats,
}

impl Bus {
    pub fn new(hardware: &Hardware) -> Self {
        let cores = hardware.cores as usize;
        let chain_cores = u64::MAX >> (64 - hardware.chains);
        let lanes = if hardware.lanes { chain_cores } else { 0 };
        let has_sha256_lanes = hardware.lanes && !hardware.is_keccak();
        let all_but_last = (1 << (cores - 1)) - 1;
        Self {
            cores: (0..hardware.cores).map(|core| cores::new(hardware, core)).collect(),
            tags: vec![0; cores],
            done_at: vec![0; cores],
            chain_cores,
            lms_chain_cores: if has_sha256_lanes { all_but_last } else { chain_cores },
            whole_cores: u64::MAX >> (64 - hardware.cores) & !lanes,
            has_sha256_lanes,
            held: 0,
            running: 0,
            done: 0,
            next_done: u64::MAX,
            flushed_at: 0,
            owed: [false; TAGS],
            free_chain: None,
            free_any: None,
            winner: 0,
            phase: None,
            stream: Stream::default(),
            last_step: None,
            queued: None,
            fixed_hash: None,
            trace: None,
            stats: Stats { core_busy: vec![0; cores], ..Stats::default() },
        }
    }

    pub fn flush(&mut self, now: u64) {
        self.flushed_at = now;
        self.held = 0;
        self.running = 0;
        self.done = 0;
        self.next_done = u64::MAX;
        self.free_chain = None;
        self.free_any = None;
        self.phase = None;
        self.stream = Stream::default();
        self.last_step = None;
        self.queued = None;
        self.cores.iter_mut().for_each(|core| core.flush());
        self.owed.fill(false);
        self.winner = 0;
    }

    pub fn quiet(&self) -> bool {
        self.held == 0
    }

    pub fn owes(&self, slot: usize) -> bool {
        self.owed[slot]
    }

    /// Whether a result has the memory's write port in this cycle.
    pub fn writes(&self) -> bool {
        self.phase.is_some_and(|word| word >= 0)
    }

    pub fn stream_core(&self) -> usize {
        self.cores.len() - 1
    }

    pub fn stream_held(&self) -> bool {
        self.held >> self.stream_core() != 0
    }

    pub fn stream_room(&self, now: u64) -> bool {
        now >= self.stream.room_from && !self.stream.storing.contains(&now)
    }

    /// Whether a chain unit can take a word of its value.
    pub fn value_room(&self, now: u64) -> bool {
        let lanes = self.has_sha256_lanes && cores::sha256_lane::storing(now - self.flushed_at);
        !lanes && !self.last_step.is_some_and(|step| step.storing(now))
    }

    /// Whether a sole core asks for the next LMS chain.
    pub fn invites(&self, now: u64) -> bool {
        self.last_step.is_some_and(|step| step.invites(now))
    }

    /// The first cycle from `now` on in which a core changes what the bus sees.
    pub fn next_event(&self, now: u64) -> u64 {
        let stream = [self.stream.room_from, self.stream.storing.start, self.stream.storing.end];
        let events =
            stream.into_iter().chain(self.last_step.into_iter().flat_map(LastStep::events));
        events.filter(|&cycle| cycle >= now).fold(self.next_done, u64::min)
    }

    /// Writes a word to one core, or to all.
    pub fn write(&mut self, core: Option<usize>, address: usize, word: u32) {
        let range = core.map_or(0..self.cores.len(), |core| core..core + 1);
        for core in &mut self.cores[range] {
            core.write(address >> 3 & 7, address & 7, word);
        }
    }

    pub fn go(&mut self, now: u64, core: usize, job: Job, tag: u16, mode: Mode) {
        let timing = self.cores[core].timing(job, mode);
        let start = match self.last_step {
            Some(step) if self.owed[usize::from(self.tags[core])] => {
                self.queue(step.handover(now, self.done_at[core]), job, tag, mode, timing.duration)
            }
            _ => self.start(now, core, job, tag, mode, &timing),
        };
        self.last_step = timing.last_step.map(|cycle| LastStep(start + cycle));
        self.stats.core_busy[core] += timing.duration;
        self.stats.jobs += 1;
        if let Some(trace) = &mut self.trace {
            // Within a cycle the job comes first.
            let at = trace.len() - usize::from(trace.last().is_some_and(|last| last.cycle() > now));
            let cycle = now + 1;
            let core = core as u8;
            let kind = job.kind as u8;
            trace.insert(at, Event::Job { cycle, core, kind, tag });
        }
    }

    /// Gives a job to a core that owes no result. Returns the job's first cycle.
    fn start(
        &mut self,
        now: u64,
        core: usize,
        job: Job,
        tag: u16,
        mode: Mode,
        timing: &Timing,
    ) -> u64 {
        self.cores[core].run(job, mode, self.fixed_hash);
        let mut start = now + START;
        start += self.cores[core].wait(start - self.flushed_at);
        if core == self.stream_core() {
            start = start.max(self.stream.next_start);
        }
        if job.kind.is_block() {
            self.stream = Stream {
                room_from: start + timing.drained,
                storing: start + timing.storing.start..start + timing.storing.end,
                next_start: start + timing.next_start,
            };
        }
        if job.kind.has_result() {
            self.expect_result(core, tag, start + timing.duration);
        }
        start
    }

    /// Puts a chain behind the one that the sole core runs. Returns its first cycle.
    fn queue(&mut self, handover: Handover, job: Job, tag: u16, mode: Mode, duration: u64) -> u64 {
        let Handover { offer, start } = handover;
        // The cycles in which both chains run count once.
        let overlap = self.done_at[SOLE].saturating_sub(start);
        self.stats.core_busy[SOLE] = self.stats.core_busy[SOLE].saturating_sub(overlap);
        self.done_at[SOLE] = offer;
        self.owed[usize::from(tag)] = true;
        self.queued = Some(Queued { job, tag, mode, done_at: start + duration });
        start
    }

    fn expect_result(&mut self, core: usize, tag: u16, done_at: u64) {
        self.held |= 1 << core;
        self.running |= 1 << core;
        self.owed[usize::from(tag)] = true;
        self.tags[core] = tag;
        self.done_at[core] = done_at;
        self.next_done = self.next_done.min(done_at);
    }

    /// The cycle's claim and the way back; call it before `go`. Returns whether anything changed.
    pub fn tick(&mut self, now: u64, claim: Option<usize>, mode: Mode, ram: &mut [u32]) -> bool {
        let before = (self.free_chain, self.free_any);
        let free = if claim.is_some() { 0 } else { !self.held };
        let chain_cores = if mode.xmss { self.chain_cores } else { self.lms_chain_cores };
        self.free_chain = lowest(free & chain_cores);
        self.free_any = (free & self.whole_cores).checked_ilog2().map(|core| core as usize);
        self.held |= claim.map_or(0, |core| 1 << core);

        if now >= self.next_done {
            self.note_finished(now);
        }
        let collecting = self.phase.is_some() || self.done != 0;
        match self.phase {
            Some(7) => {
                let slot = usize::from(self.tags[self.winner]);
                let result = &self.cores[self.winner].memory()[VALUE];
                ram[8 * slot..][..8].copy_from_slice(result);
                self.owed[slot] = false;
                self.held &= !(1 << self.winner);
                self.phase = None;
                if let Some(Queued { job, tag, mode, done_at }) = self.queued.take() {
                    self.cores[SOLE].run(job, mode, self.fixed_hash);
                    self.expect_result(SOLE, tag, done_at);
                }
            }
            Some(word) => self.phase = Some(word + 1),
            None if self.done != 0 => self.grant(now),
            None => {}
        }
        collecting || before != (self.free_chain, self.free_any)
    }

    fn note_finished(&mut self, now: u64) {
        self.next_done = u64::MAX;
        let mut rest = self.running;
        while let Some(core) = lowest(rest) {
            rest &= rest - 1;
            if self.done_at[core] <= now {
                self.running ^= 1 << core;
                self.done |= 1 << core;
            } else {
                self.next_done = self.next_done.min(self.done_at[core]);
            }
        }
    }

    fn grant(&mut self, now: u64) {
        let later = self.done & u64::MAX << self.winner << 1;
        self.winner = (if later != 0 { later } else { self.done }).trailing_zeros() as usize;
        self.done ^= 1 << self.winner;
        self.phase = Some(-4);
        self.stats.results_waiting += now - self.done_at[self.winner];
        if let Some(trace) = &mut self.trace {
            let core = self.winner as u8;
            let tag = self.tags[self.winner];
            trace.push(Event::Result { cycle: now + 1, core, tag });
        }
    }
}

fn lowest(set: u64) -> Option<usize> {
    (set != 0).then(|| set.trailing_zeros() as usize)
}
