//! Which chain runs in which lane, and when. Chain lengths are public, so they may steer branches.

use std::num::NonZeroU32;

use hbs_core::engine::Span;

/// The most lanes in any layout. A set of lanes is a bit mask.
pub const MAX_LANES: usize = u32::BITS as usize;

/// One more than the steps in the longest chain.
pub const LENGTHS: usize = 256;

/// Some steps along one chain of a one-time key.
#[derive(Clone, Copy)]
pub struct Chain {
    pub leaf: u32,
    pub number: u16,
    pub span: Span,
}

impl Chain {
    pub fn steps(&self) -> u8 {
        self.span.to.saturating_sub(self.span.from)
    }
}

/// Chains enter the lanes longest first, and a lane takes the next chain as soon as its own ends.
/// So lanes stand idle only while the last and shortest chains finish.
///
/// The caller goes round [`enter`](Self::enter), [`run`](Self::run) and [`leave`](Self::leave). No
/// hash decides anything here, so the CPU works the schedule out while the last steps still run.
pub struct Schedule<'a> {
    chains: &'a [Chain],
    /// Indices into `chains`. The longest is last.
    waiting: &'a [u16],
    all_lanes: u32,
    free_lanes: u32,
    ended_lanes: u32,
    /// The chain in each lane.
    holds: [u16; MAX_LANES],
    /// The lanes whose chains end at each of the coming steps. `now` wraps around it.
    calendar: [u32; LENGTHS],
    now: u8,
}

/// A chain, by its index, in a lane.
pub struct Seat {
    pub lane: usize,
    pub chain: usize,
}

impl<'a> Schedule<'a> {
    /// Runs the chains with the indices `waiting`. Each has steps, and the shortest comes first.
    #[inline(always)]
    pub fn new(chains: &'a [Chain], waiting: &'a [u16], lanes: usize) -> Self {
        let all_lanes = u32::MAX >> (MAX_LANES - lanes);
        Self {
            chains,
            waiting,
            all_lanes,
            free_lanes: all_lanes,
            ended_lanes: 0,
            holds: [0; _],
            calendar: [0; _],
            now: 0,
        }
    }

    /// Seats the next chain, if one waits and a lane is free.
    #[inline(always)]
    pub fn enter(&mut self) -> Option<Seat> {
        if self.waiting.is_empty() {
            return None;
        }
        let lane = take_lowest(&mut self.free_lanes)?;
        let chain = *self.waiting.split_off_last()?;
        let end = self.now.wrapping_add(self.chains[usize::from(chain)].steps());
        self.calendar[usize::from(end)] |= 1 << lane;
        self.holds[lane] = chain;
        Some(Seat { lane, chain: chain.into() })
    }

    /// The steps until the next chain ends, unless all lanes are free.
    #[inline(always)]
    pub fn run(&mut self) -> Option<u32> {
        if self.free_lanes == self.all_lanes {
            return None;
        }
        let mut steps = 0;
        while self.ended_lanes == 0 {
            steps += 1;
            self.now = self.now.wrapping_add(1);
            self.ended_lanes = std::mem::take(&mut self.calendar[usize::from(self.now)]);
        }
        self.free_lanes |= self.ended_lanes;
        Some(steps)
    }

    /// Gives the next of the chains that have just ended.
    #[inline(always)]
    pub fn leave(&mut self) -> Option<Seat> {
        let lane = take_lowest(&mut self.ended_lanes)?;
        Some(Seat { lane, chain: self.holds[lane].into() })
    }
}

#[inline(always)]
fn take_lowest(lanes: &mut u32) -> Option<usize> {
    let lowest = NonZeroU32::new(*lanes)?.trailing_zeros();
    *lanes &= *lanes - 1;
    Some(lowest as usize)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hbs_testkit::seeded(200))]

        #[test]
        fn each_chain_gets_its_steps_and_no_lane_waits_while_a_chain_does(
            lengths in prop::collection::vec(prop_oneof![0..4u8, any::<u8>()], 0..300),
            lanes in 1..=MAX_LANES,
        ) {
            let chain = |&to| Chain { leaf: 0, number: 0, span: Span { from: 0, to } };
            let chains: Vec<_> = lengths.iter().map(chain).collect();
            let mut waiting: Vec<_> = (0..chains.len() as u16).collect();
            waiting.retain(|&index| lengths[usize::from(index)] > 0);
            waiting.sort_by_key(|&index| lengths[usize::from(index)]);
            let mut schedule = Schedule::new(&chains, &waiting, lanes);
            let mut held = vec![None; lanes];
            let mut taken = vec![0; chains.len()];
            loop {
                while let Some(Seat { lane, chain }) = schedule.enter() {
                    prop_assert_eq!(held[lane].replace(chain), None);
                }
                prop_assert!(schedule.waiting.is_empty() || !held.contains(&None));
                let Some(steps) = schedule.run() else { break };
                for &chain in held.iter().flatten() {
                    taken[chain] += steps;
                }
                while let Some(Seat { lane, chain }) = schedule.leave() {
                    prop_assert_eq!(held[lane].take(), Some(chain));
                }
            }
            prop_assert!(taken.into_iter().eq(lengths.into_iter().map(u32::from)));
        }
    }
}
