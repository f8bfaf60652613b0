//! `hbs_sha256_core.sv`.

use sha2::block_api::compress256;

use super::{
    Core, DOMAIN_PRF, ID, IV, KEY, LMS_CHAIN_AT, LMS_ID_WORDS, LMS_STEP_AT, LMS_VALUE_AT, MIDSTATE,
    RIGHT, STATE, Slot, Slots, Timing, VALUE, Xmss, put_words,
};
use crate::device::{Job, JobKind, Mode};

/// A block loads the state, runs the rounds, and takes a cycle to store the last sums.
const LOAD: u64 = 4;
const ROUNDS_AND_STORE: u64 = 65;
const BLOCK: u64 = LOAD + ROUNDS_AND_STORE;
/// A further step of an LMS chain on a sole core, which skips round 0.
const SHORT_STEP: u64 = ROUNDS_AND_STORE - 1;

/// The blocks in each of XMSS's hashes.
pub(super) struct Blocks {
    prf: u64,
    f: u64,
    h: u64,
    pub keygen: u64,
}

impl Blocks {
    pub fn of(mode: Mode) -> Self {
        if mode.n24 {
            Self { prf: 2, f: 1, h: 2, keygen: 2 }
        } else {
            Self { prf: 1, f: 2, h: 3, keygen: 3 }
        }
    }

    /// A chain's step has a key and a mask.
    pub fn step(&self) -> u64 {
        2 * self.prf + self.f
    }

    /// A join has a key and two masks.
    fn join(&self) -> u64 {
        3 * self.prf + self.h
    }
}

#[derive(Default)]
pub(super) struct Sha256 {
    memory: Slots,
    sole: bool,
}

impl Core for Sha256 {
    fn memory(&self) -> &Slots {
        &self.memory
    }

    fn write(&mut self, slot: usize, offset: usize, word: u32) {
        self.memory[slot][offset] = word;
    }

    fn timing(&self, job: Job, mode: Mode) -> Timing {
        let blocks = Blocks::of(mode);
        let steps = job.steps().len() as u64;
        let duration = match (job.kind, mode.xmss) {
            (JobKind::Chain, false) if steps == 0 => 0,
            (JobKind::Chain | JobKind::SeededChain, false) => return self.lms_timing(job),
            (JobKind::Chain, true) => steps * blocks.step() * BLOCK,
            (JobKind::SeededChain, true) => (blocks.keygen + steps * blocks.step()) * BLOCK,
            (JobKind::LTreeJoin | JobKind::TreeJoin, _) => blocks.join() * BLOCK,
            _ => BLOCK,
        };
        Timing { duration, last_step: None, drained: 16, storing: 64..68, next_start: BLOCK }
    }

    fn run(&mut self, job: Job, mode: Mode, fixed: Option<Slot>) {
        let n = mode.words();
        let target = if job.kind.has_result() { VALUE } else { STATE };
        self.memory[target] = fixed.unwrap_or_else(|| match job.kind {
            JobKind::Chain | JobKind::SeededChain if !mode.xmss => self.lms_chain(job, n),
            JobKind::Chain | JobKind::SeededChain => self.xmss_chain(job, n),
            JobKind::LTreeJoin | JobKind::TreeJoin => self.join(job, n),
            block => {
                let mut state = self.memory[if block.continues() { STATE } else { IV }];
                let mut bytes = [0; 64];
                put_words(&mut bytes, self.memory[RIGHT..=KEY].as_flattened());
                compress256(&mut state, &[bytes]);
                state
            }
        });
    }
}

impl Sha256 {
    pub fn new(sole: bool) -> Self {
        Self { sole, ..Self::default() }
    }

    fn lms_timing(&self, job: Job) -> Timing {
        let step = if self.sole { SHORT_STEP } else { ROUNDS_AND_STORE };
        let last_step = (job.lms_steps().len() as u64 - 1) * step;
        let duration = last_step + BLOCK;
        Timing { duration, last_step: self.sole.then_some(last_step), ..Timing::default() }
    }

    fn lms_chain(&self, job: Job, n: usize) -> Slot {
        let mut block = [0; 64];
        put_words(&mut block, &self.memory[ID][..LMS_ID_WORDS]);
        block[LMS_CHAIN_AT..LMS_STEP_AT].copy_from_slice(&job.lms_chain().to_be_bytes());
        block[LMS_VALUE_AT + 4 * n] = 0x80;
        block[62..].copy_from_slice(&(8 * (LMS_VALUE_AT + 4 * n) as u16).to_be_bytes());

        let mut value = self.memory[job.source()];
        for step in job.lms_steps() {
            block[LMS_STEP_AT] = step;
            put_words(&mut block[LMS_VALUE_AT..], &value[..n]);
            value = self.memory[IV];
            compress256(&mut value, &[block]);
        }
        value
    }
}

impl Xmss for Sha256 {
    fn hash(&self, domain: u32, n: usize, parts: &[&[u32]]) -> Slot {
        let mut input = Input { bytes: if n == 8 { 28 } else { 0 }, ..Input::default() };
        input.push(&[domain]);
        for part in parts {
            input.push(part);
        }
        input.finish(self.memory[IV], 0)
    }

    fn prf(&self, address: &Slot, n: usize) -> Slot {
        match n {
            8 => Input::default().push(address).finish(self.memory[MIDSTATE], 64),
            _ => self.hash(DOMAIN_PRF, n, &[&self.memory[ID][..n], address]),
        }
    }
}

struct Input {
    blocks: [[u8; 64]; 3],
    bytes: usize,
}

impl Default for Input {
    fn default() -> Self {
        Self { blocks: [[0; 64]; 3], bytes: 0 }
    }
}

impl Input {
    fn push(&mut self, words: &[u32]) -> &mut Self {
        put_words(&mut self.blocks.as_flattened_mut()[self.bytes..], words);
        self.bytes += 4 * words.len();
        self
    }

    /// Pads and compresses the input, of which `state` has already taken `earlier` bytes.
    fn finish(&mut self, mut state: Slot, earlier: usize) -> Slot {
        let blocks = (self.bytes + 9).div_ceil(64);
        self.blocks.as_flattened_mut()[self.bytes] = 0x80;
        let bits = 8 * (earlier + self.bytes) as u16;
        self.blocks[blocks - 1][62..].copy_from_slice(&bits.to_be_bytes());
        compress256(&mut state, &self.blocks[..blocks]);
        state
    }
}
