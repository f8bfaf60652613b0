//! What a job computes from a core's memory, and for how many cycles.

mod keccak;
mod keccak_lane;
mod sha256;
pub(super) mod sha256_lane;

use std::ops::Range;

use super::{CHAIN_MASK, Job, JobKind, Mode};
use crate::{Hardware, HashCore};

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

// The input of an LMS chain step (RFC 8554, algorithm 1): I and q, and then these.
const LMS_ID_WORDS: usize = 5;
const LMS_CHAIN_AT: usize = 20;
const LMS_STEP_AT: usize = 22;
const LMS_VALUE_AT: usize = 23;

// XMSS's domain prefixes (RFC 8391, section 5.1, and SP 800-208, section 5).
const DOMAIN_F: u32 = 0;
const DOMAIN_H: u32 = 1;
const DOMAIN_PRF: u32 = 3;
const DOMAIN_PRF_KEYGEN: u32 = 4;

// The words of an XMSS address, and the values of its type (RFC 8391, section 2.5).
const TYPE: usize = 3;
const LEAF: usize = 4;
const CHAIN_OR_HEIGHT: usize = 5;
const STEP_OR_INDEX: usize = 6;
const KEY_AND_MASK: usize = 7;
const TYPE_OTS: u32 = 0;
const TYPE_L_TREE: u32 = 1;
const TYPE_HASH_TREE: u32 = 2;

/// The address of the word with the leaf's number. LMS's q has the same place in its slot.
pub(super) fn leaf_word(mode: Mode) -> usize {
    8 * if mode.xmss { ADDRESS } else { ID } + LEAF
}

/// Cycles from a job's first. All but the first two concern only the blocks of a stream.
#[derive(Default)]
pub(super) struct Timing {
    /// Its result is offered.
    pub duration: u64,
    /// On a sole core, the last step of an LMS chain starts.
    pub last_step: Option<u64>,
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

    /// The cycles for which a job waits for its lane's turn, if it could otherwise start this long
    /// after the last flush.
    fn wait(&self, _since_flush: u64) -> u64 {
        0
    }

    fn timing(&self, job: Job, mode: Mode) -> Timing;

    /// Runs the whole job at once, as nothing writes its inputs while it runs. With `fixed`, that is
    /// the result and nothing is hashed.
    fn run(&mut self, job: Job, mode: Mode, fixed: Option<Slot>);
}

/// The core that has this number on the bus.
pub(super) fn new(hardware: &Hardware, core: u32) -> Box<dyn Core> {
    let group = hardware.lanes_in_group().filter(|_| core < hardware.chains);
    match (hardware.hash, group) {
        (HashCore::Keccak, Some(group)) => Box::new(keccak_lane::KeccakLane::new(core, group)),
        (HashCore::Keccak, None) => Box::<keccak::Keccak>::default(),
        (HashCore::Sha256, Some(_)) => Box::new(sha256_lane::Sha256Lane::new(core)),
        (HashCore::Sha256, None) => Box::new(sha256::Sha256::new(hardware.cores == 1)),
    }
}

impl Job {
    /// The steps of a chain, apart from the one that derives its start from the seed.
    fn steps(self) -> Range<u8> {
        (if self.kind == JobKind::Chain { self.from } else { 0 })..self.to
    }

    /// The step numbers of an LMS chain. They wrap around, as the seed stands before step 0.
    fn lms_steps(self) -> impl ExactSizeIterator<Item = u8> {
        let count = match self.kind {
            JobKind::Chain => self.steps().len(),
            _ => usize::from(self.to.wrapping_sub(self.from).wrapping_sub(1)) + 1,
        };
        (0..count).map(move |step| self.from.wrapping_add(step as u8))
    }

    fn lms_chain(self) -> u16 {
        // The bus has nine bits for the number. With the top two set, it stands for one just below
        // 0x10000, from which LMS derives a secret.
        const TOP_TWO: u16 = 0b11 << 7;
        if self.chain & TOP_TWO == TOP_TWO { self.chain | !CHAIN_MASK } else { self.chain }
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
        self.hash(DOMAIN_PRF, n, &[&self.memory()[ID][..n], address])
    }

    /// The key (0) or a mask (1, 2) at an address, xor-ed with `value`.
    fn mask(&self, value: Slot, mut address: Slot, which: u32, n: usize) -> Slot {
        address[KEY_AND_MASK] = which;
        let mask = self.prf(&address, n);
        std::array::from_fn(|i| value[i] ^ mask[i])
    }

    /// `chain` of RFC 8391, algorithm 2. A seeded one first derives its start with `PRF_keygen`.
    fn xmss_chain(&self, job: Job, n: usize) -> Slot {
        let mut address = self.memory()[ADDRESS];
        let mut value = self.memory()[job.source()];
        address[TYPE] = TYPE_OTS;
        address[CHAIN_OR_HEIGHT..].copy_from_slice(&[job.chain.into(), 0, 0]);
        if job.kind == JobKind::SeededChain {
            value =
                self.hash(DOMAIN_PRF_KEYGEN, n, &[&value[..n], &self.memory()[ID][..n], &address]);
        }
        for step in job.steps() {
            address[STEP_OR_INDEX] = step.into();
            let key = self.mask([0; 8], address, 0, n);
            let masked = self.mask(value, address, 1, n);
            value = self.hash(DOMAIN_F, n, &[&key[..n], &masked[..n]]);
        }
        value
    }

    /// `RAND_HASH` of RFC 8391, algorithm 7.
    fn join(&self, job: Job, n: usize) -> Slot {
        let memory = self.memory();
        let mut address = memory[ADDRESS];
        if job.kind == JobKind::TreeJoin {
            address[TYPE] = TYPE_HASH_TREE;
            address[LEAF] = 0;
        } else {
            address[TYPE] = TYPE_L_TREE;
        }
        address[CHAIN_OR_HEIGHT] = job.to.into();
        let key = self.mask([0; 8], address, 0, n);
        let left = self.mask(memory[VALUE], address, 1, n);
        let right = self.mask(memory[RIGHT], address, 2, n);
        self.hash(DOMAIN_H, n, &[&key[..n], &left[..n], &right[..n]])
    }
}
