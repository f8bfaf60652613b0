//! Sorts chains into teams: chains of one length, one for each lane.
//!
//! To change the chain in one lane holds up all the lanes. A team changes them all at once, and needs
//! no schedule. Chain lengths are public, so they may steer addresses.

use std::hint::select_unpredictable;

use crate::schedule::{Chain, LENGTHS};

/// The indices of the chains that have steps.
pub struct Teams {
    /// The spare chains, and then the teams.
    order: Vec<u16>,
    spares: usize,
    lanes: usize,
}

/// Where the chains of one length go in the order.
#[derive(Clone, Copy, Default)]
struct Places {
    /// How many still have no place.
    unplaced: u16,
    /// How many make no whole team.
    spares: u16,
    first_spare: u16,
    first_in_team: u16,
}

impl Teams {
    /// A counting sort of fewer than 65,536 chains.
    #[inline(always)]
    pub fn new(chains: &[Chain], lanes: usize) -> Self {
        let mut lengths = [Places::default(); LENGTHS];
        let mut longest = 0;
        for chain in chains {
            lengths[usize::from(chain.steps())].unplaced += 1;
            longest = longest.max(chain.steps());
        }
        let with_steps = &mut lengths[1..=usize::from(longest)];
        let mut next_place = 0;
        for places in &mut *with_steps {
            places.spares = places.unplaced % lanes as u16;
            places.first_spare = next_place;
            next_place += places.spares;
        }
        let spares = next_place.into();
        for places in with_steps {
            places.first_in_team = next_place;
            next_place += places.unplaced - places.spares;
        }
        // Those without steps go to the end, and are cut off.
        lengths[0].first_in_team = next_place;

        let mut order = vec![0; chains.len()];
        for (index, chain) in (0..).zip(chains) {
            let places = &mut lengths[usize::from(chain.steps())];
            places.unplaced -= 1;
            let rank = places.unplaced;
            let as_spare = places.first_spare + rank;
            let in_team = places.first_in_team + rank - places.spares;
            let place = select_unpredictable(rank < places.spares, as_spare, in_team);
            order[usize::from(place)] = index;
        }
        order.truncate(next_place.into());
        Self { order, spares, lanes }
    }

    #[inline(always)]
    pub fn whole(&self) -> impl Iterator<Item = &[u16]> {
        self.order[self.spares..].chunks_exact(self.lanes)
    }

    /// The chains that are in no team, the shortest first.
    #[inline(always)]
    pub fn spares(&self) -> &[u16] {
        &self.order[..self.spares]
    }
}

#[cfg(test)]
mod tests {
    use hbs_core::engine::Span;
    use proptest::prelude::*;

    use super::*;
    use crate::schedule::MAX_LANES;

    proptest! {
        #![proptest_config(hbs_testkit::seeded(200))]

        #[test]
        fn each_chain_with_steps_has_one_place_and_the_spares_make_no_team(
            lengths in prop::collection::vec(prop_oneof![0..4u8, any::<u8>()], 0..300),
            lanes in 1..=MAX_LANES,
        ) {
            let chain = |&to| Chain { leaf: 0, number: 0, span: Span { from: 0, to } };
            let chains: Vec<_> = lengths.iter().map(chain).collect();
            let teams = Teams::new(&chains, lanes);
            let length = |&index: &u16| lengths[usize::from(index)];
            let are_alike = |team: &[u16]| team.iter().all(|one| length(one) == length(&team[0]));
            prop_assert!(teams.whole().all(are_alike));
            prop_assert!(teams.spares().is_sorted_by_key(length));
            prop_assert!(!teams.spares().windows(lanes).any(are_alike));

            let mut placed: Vec<_> = teams.whole().flatten().chain(teams.spares()).collect();
            placed.sort();
            let with_steps = (0..lengths.len() as u16).filter(|index| length(index) > 0);
            prop_assert!(placed.into_iter().copied().eq(with_steps));
        }
    }
}
