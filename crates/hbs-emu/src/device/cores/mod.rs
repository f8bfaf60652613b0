//! What a job computes from a core's memory, and for how many cycles.

mod keccak;
mod sha256;

use std::ops::Range;

use super::{Job, JobKind, Mode};

type Slot = [u32; 8];
type Slots = [Slot; 8];

const IV: usize = 0;
const MIDSTATE: usize = 1;
const STATE: usize = 2;
pub(super) const VALUE: usize = 3;
pub(super) const RIGHT: usize = 4;
pub(super) const KEY: usize = 5;
const ID: usize = 6;
const ADDRESS: usize = 7;

/// Cycles from a job's first. All but `duration` concern only the blocks of a stream.
#[derive(Default)]
pub(super) struct Timing {
    /// Its result is offered.
    pub duration: u64,
    /// The next block's words may be sent.
    pub drained: u64,
    /// A word sent now would meet the core's own write.
    pub storing: Range<u64>,
    /// A job that was sent meanwhile starts.
    pub next_start: u64,
}

pub(super) trait Core: Send {
    fn memory(&self) -> &Slots;

    fn write(&mut self, slot: usize, offset: usize, word: u32);

    fn flush(&mut self) {}

    fn timing(&self, job: Job, mode: Mode) -> Timing;

    /// Runs the whole job at once, as nothing writes its inputs while it runs. With `fixed`, that is
    /// the result and nothing is hashed.
    fn run(&mut self, job: Job, mode: Mode, fixed: Option<Slot>);
}

pub(super) fn new(keccak: bool) -> Box<dyn Core> {
    if keccak { Box::<keccak::Keccak>::default() } else { Box::<sha256::Sha256>::default() }
}

impl Job {
    /// The steps of a chain, apart from the one that derives its start from the seed.
    fn steps(self) -> Range<u8> {
        (if self.kind == JobKind::Chain { self.from } else { 0 })..self.to
    }

    /// The step numbers of an LMS chain, in which the seed stands before step 0.
    fn lms_steps(self) -> impl Iterator<Item = u8> {
        (self.kind != JobKind::Chain).then_some(0xff).into_iter().chain(self.steps())
    }

    fn lms_chain(self) -> u16 {
        if self.chain >= 0x180 { self.chain | 0xfe00 } else { self.chain }
    }

    /// The slot from which a chain starts.
    fn source(self) -> usize {
        if self.kind == JobKind::Chain { VALUE } else { RIGHT }
    }
}

fn put_words(bytes: &mut [u8], words: &[u32]) {
    for (bytes, word) in bytes.chunks_exact_mut(4).zip(words) {
        bytes.copy_from_slice(&word.to_be_bytes());
    }
}

/// `hbs_layout.sv`: XMSS's chains and joins on either hash. A value has n words.
trait Xmss: Core {
    fn hash(&self, domain: u32, n: usize, parts: &[&[u32]]) -> Slot;

    fn prf(&self, address: &Slot, n: usize) -> Slot {
        self.hash(3, n, &[&self.memory()[ID][..n], address])
    }

    /// The key (0) or a mask (1, 2) at an address, xor-ed with `value`.
    fn mask(&self, value: Slot, mut address: Slot, which: u32, n: usize) -> Slot {
        address[7] = which;
        let mask = self.prf(&address, n);
        std::array::from_fn(|i| value[i] ^ mask[i])
    }

    fn xmss_chain(&self, job: Job, n: usize) -> Slot {
        let (mut address, mut value) = (self.memory()[ADDRESS], self.memory()[job.source()]);
        address[3] = 0;
        address[5..].copy_from_slice(&[job.chain.into(), 0, 0]);
        if job.kind == JobKind::SeededChain {
            value = self.hash(4, n, &[&value[..n], &self.memory()[ID][..n], &address]);
        }
        for step in job.steps() {
            address[6] = step.into();
            let (key, masked) = (self.mask([0; 8], address, 0, n), self.mask(value, address, 1, n));
            value = self.hash(0, n, &[&key[..n], &masked[..n]]);
        }
        value
    }

    fn join(&self, job: Job, n: usize) -> Slot {
        let memory = self.memory();
        let mut address = memory[ADDRESS];
        let (kind, leaf) = if job.kind == JobKind::TreeJoin { (2, 0) } else { (1, address[4]) };
        address[3..6].copy_from_slice(&[kind, leaf, job.to.into()]);
        let key = self.mask([0; 8], address, 0, n);
        let left = self.mask(memory[VALUE], address, 1, n);
        let right = self.mask(memory[RIGHT], address, 2, n);
        self.hash(1, n, &[&key[..n], &left[..n], &right[..n]])
    }
}
