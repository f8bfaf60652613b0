//! Runs Winternitz chains in lanes: `chain` of RFC 8391 section 3.1.2, and the inner loops of
//! RFC 8554 algorithms 1, 3 and 4b.

use hbs_core::engine::{Tree, Tweak};

use super::Backend;
use crate::lanes::Words;
use crate::layout::{Address, Layout, Value, outlined};
use crate::schedule::{Chain, Schedule, Seat};
use crate::teams::Teams;

impl<L: Layout> Backend<L> {
    #[inline(always)]
    pub(super) fn step_address(tree: &Tree, leaf: u32, chain: u16, step: u8) -> Address {
        L::address(tree.params(), Tweak::Step { leaf, chain, step })
    }

    pub(super) fn step_context(tree: &Tree) -> L::Context {
        L::context(tree, Tweak::Step { leaf: 0, chain: 0, step: 0 })
    }

    /// Takes all lanes the same number of steps. Key generation spends nearly all its time here.
    #[inline(always)]
    pub(super) fn advance(
        context: &L::Context,
        address: &mut Value<L>,
        value: &mut Value<L>,
        steps: u32,
    ) {
        outlined::<L, _>(
            #[inline(always)]
            || {
                // Copies, which the compiler keeps in registers.
                let mut at = *address;
                let mut current = *value;
                for _ in 0..steps {
                    current = L::step(context, &mut at, &current);
                }
                *address = at;
                *value = current;
            },
        );
    }

    #[inline(always)]
    pub(super) fn secret(context: &L::Context, address: &Value<L>) -> Value<L> {
        outlined::<L, _>(
            #[inline(always)]
            || L::secret(context, address),
        )
    }

    /// Sets each chain's value to its secret.
    #[inline(always)]
    pub(super) fn start_chains(tree: &Tree, chains: &[Chain], seed: &[u8], values: &mut [u8]) {
        let context = L::secret_context(tree, seed);
        let mut address = Value::<L>::zero();
        for (chains, values) in chains.chunks(L::LANES).zip(values.chunks_mut(L::LANES * L::N)) {
            for (lane, chain) in chains.iter().enumerate() {
                let first_step = Self::step_address(tree, chain.leaf, chain.number, 0);
                address.set(lane, &first_step[..L::STEP_ADDRESS_LEN]);
            }
            Self::unload(&Self::secret(&context, &address), values);
        }
    }

    /// Advances each chain's value in place.
    #[inline(always)]
    pub(super) fn run_chains(tree: &Tree, chains: &[Chain], values: &mut [u8]) {
        let context = Self::step_context(tree);
        let teams = Teams::new(chains, L::LANES);
        for team in teams.whole() {
            Self::run_team(tree, &context, chains, team, values);
        }
        Self::run_schedule(tree, &context, chains, teams.spares(), values);
    }

    /// Advances the chains with the indices `team`, which have one length and fill the lanes.
    #[inline(always)]
    fn run_team(
        tree: &Tree,
        context: &L::Context,
        chains: &[Chain],
        team: &[u16],
        values: &mut [u8],
    ) {
        let mut address = Value::<L>::zero();
        let mut value = Value::<L>::zero();
        for (lane, &chain) in team[..L::LANES].iter().enumerate() {
            let chain = usize::from(chain);
            let Chain { leaf, number, span } = chains[chain];
            let start = Self::step_address(tree, leaf, number, span.from);
            address.set(lane, &start[..L::STEP_ADDRESS_LEN]);
            value.set(lane, &values[chain * L::N..][..L::N]);
        }
        let steps = chains[usize::from(team[0])].steps();
        Self::advance(context, &mut address, &mut value, steps.into());
        for (lane, &chain) in team[..L::LANES].iter().enumerate() {
            value.get(lane, &mut values[usize::from(chain) * L::N..][..L::N]);
        }
    }

    /// Advances the chains with the indices `waiting`, which differ in length.
    #[inline(always)]
    fn run_schedule(
        tree: &Tree,
        context: &L::Context,
        chains: &[Chain],
        waiting: &[u16],
        values: &mut [u8],
    ) {
        let mut schedule = Schedule::new(chains, waiting, L::LANES);
        let mut address = Value::<L>::zero();
        let mut value = Value::<L>::zero();
        loop {
            while let Some(Seat { lane, chain }) = schedule.enter() {
                let Chain { leaf, number, span } = chains[chain];
                let start = Self::step_address(tree, leaf, number, span.from);
                address.refill(lane, &start[..L::STEP_ADDRESS_LEN]);
                value.refill(lane, &values[chain * L::N..][..L::N]);
            }
            let Some(steps) = schedule.run() else { return };
            if L::SHORT_STEP {
                // Inlined, so that addresses and values stay in registers.
                for _ in 0..steps {
                    value = L::step(context, &mut address, &value);
                }
            } else {
                Self::advance(context, &mut address, &mut value, steps);
            }
            let ends = value;
            while let Some(Seat { lane, chain }) = schedule.leave() {
                ends.get(lane, &mut values[chain * L::N..][..L::N]);
            }
        }
    }
}
