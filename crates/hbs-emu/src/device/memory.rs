//! The memory behind the DMA port.

use std::collections::VecDeque;

/// What the DMA port reads from.
pub trait Memory {
    /// Answers the read of the aligned word at `address`. It is called once for each granted request.
    fn read(&mut self, address: u32) -> Reply;
}

/// A memory's answer, and its wait states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    /// The little-endian word, or `None` for a bus error.
    pub data: Option<u32>,
    /// Cycles by which the answer comes later than the one after the grant.
    pub latency: u32,
    /// Cycles for which no further request is granted.
    pub stall: u32,
}

/// The timing of a [`Memory`] at the port. A simulation of the RTL uses it too, so that both models
/// meet the same wait states.
#[derive(Debug)]
pub struct DmaPort<M> {
    memory: M,
    free_at: u64,
    answers: VecDeque<(u64, Option<u32>)>,
}

impl<M: Memory> DmaPort<M> {
    /// An idle port.
    pub fn new(memory: M) -> Self {
        Self { memory, free_at: 0, answers: VecDeque::new() }
    }

    /// The memory behind the port.
    pub fn memory_mut(&mut self) -> &mut M {
        &mut self.memory
    }

    /// Whether a request in cycle `now` is granted.
    pub fn grant(&self, now: u64) -> bool {
        now >= self.free_at
    }

    /// Takes the request that was granted in cycle `now`.
    pub fn request(&mut self, now: u64, address: u32) {
        let reply = self.memory.read(address);
        self.free_at = now + 1 + u64::from(reply.stall);
        self.answers.push_back((now + 1 + u64::from(reply.latency), reply.data));
    }

    /// The answer in cycle `now`, if one is due: the word, or `None` for an error. Call it once a cycle.
    pub fn answer(&mut self, now: u64) -> Option<Option<u32>> {
        self.answers.pop_front_if(|(due, _)| *due <= now).map(|(_, data)| data)
    }

    /// The first cycle from `now` on in which the port changes by itself.
    pub(super) fn next_event(&self, now: u64) -> u64 {
        let grant = if self.free_at >= now { self.free_at } else { u64::MAX };
        self.answers.front().map_or(grant, |&(due, _)| grant.min(due.max(now)))
    }
}
