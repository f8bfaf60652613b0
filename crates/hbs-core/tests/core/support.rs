//! A store and an engine that a test can watch and break.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hbs_core::engine::{Chains, SoftStream, Tree, ladder};
use hbs_core::{HashEngine, HashFn, Policy, SoftEngine, State, StateStore, TreeParams};

/// The cheapest sets of their kinds.
pub const LMS: &str = "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2";
pub const HSS: &str = "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2,LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W1";
pub const XMSS_MT: &str = "XMSSMT-SHA2_20/4_192";

#[derive(Debug, PartialEq)]
pub struct Broken;

/// Holds the encoded state, and outlives the keys that use it.
#[derive(Clone, Default)]
pub struct Disk {
    pub bytes: Rc<RefCell<Option<Vec<u8>>>>,
    pub writes: Rc<Cell<u32>>,
    pub full: Rc<Cell<bool>>,
}

impl Disk {
    pub fn holding(state: &State) -> Self {
        let mut disk = Self::default();
        disk.store(state).unwrap();
        disk
    }

    pub fn state(&self) -> State {
        self.clone().load().unwrap().unwrap()
    }
}

impl StateStore for Disk {
    type Error = Broken;

    fn load(&mut self) -> Result<Option<State>, Broken> {
        Ok(self.bytes.borrow().as_ref().map(|bytes| State::decode(bytes).unwrap()))
    }

    fn store(&mut self, state: &State) -> Result<(), Broken> {
        if self.full.get() {
            return Err(Broken);
        }
        self.writes.set(self.writes.get() + 1);
        self.bytes.replace(Some(state.encode(&mut [0; _]).to_vec()));
        Ok(())
    }
}

/// Counts its work, and spoils one hash if asked to.
#[derive(Default)]
pub struct Probe {
    soft: SoftEngine,
    pub hashes: u64,
    pub leaves: u64,
    /// The hash whose output gets a bit flipped, or which fails if `stops` is set.
    pub fault_at: Option<u64>,
    pub stops: bool,
    /// The numbers of the hashes that were not part of a chain.
    pub outside_chains: Vec<u64>,
    in_chain: bool,
}

impl Probe {
    pub fn faulty(at: u64, stops: bool) -> Self {
        Self { fault_at: Some(at), stops, ..Self::default() }
    }
}

impl HashEngine for Probe {
    type Error = Broken;
    type Stream = SoftStream;

    fn serves(&self, params: TreeParams) -> bool {
        params.hash() == HashFn::Sha256
    }

    fn begin(&mut self, hash: HashFn) -> Result<SoftStream, Broken> {
        self.soft.begin(hash).map_err(|never| match never {})
    }

    fn update(&mut self, stream: &mut SoftStream, bytes: &[u8]) -> Result<(), Broken> {
        self.soft.update(stream, bytes).map_err(|never| match never {})
    }

    fn finish(&mut self, stream: &mut SoftStream, out: &mut [u8]) -> Result<(), Broken> {
        let Ok(()) = self.soft.finish(stream, out);
        let number = self.hashes;
        self.hashes += 1;
        if !self.in_chain {
            self.outside_chains.push(number);
        }
        if self.fault_at == Some(number) {
            if self.stops {
                return Err(Broken);
            }
            out[number as usize % 16] ^= 1 << (number % 7);
        }
        Ok(())
    }

    fn chains<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        job: Chains,
        values: &mut [u8],
    ) -> Result<(), Broken> {
        self.in_chain = true;
        let result = ladder::chains(self, tree, job, values);
        self.in_chain = false;
        result
    }

    fn leaves(
        &mut self,
        tree: &Tree,
        seed: &[u8],
        leaves: &[u32],
        out: &mut [u8],
    ) -> Result<(), Broken> {
        self.leaves += leaves.len() as u64;
        ladder::leaves(self, tree, seed, leaves, out)
    }
}
