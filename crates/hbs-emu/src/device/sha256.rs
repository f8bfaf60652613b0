//! `hbs_sha256_core.sv`: what a job computes from a core's memory, and for how many cycles.

use sha2::block_api::compress256;

use super::{Job, JobKind, Mode};

type Slot = [u32; 8];

const IV: usize = 0;
const MIDSTATE: usize = 1;
const STATE: usize = 2;
pub(super) const VALUE: usize = 3;
pub(super) const RIGHT: usize = 4;
const KEY: usize = 5;
const ID: usize = 6;
const ADDRESS: usize = 7;

/// A block loads the state, runs the rounds, and takes a cycle to store the last sums.
const LOAD: u64 = 4;
const ROUNDS_AND_STORE: u64 = 65;
const BLOCK: u64 = LOAD + ROUNDS_AND_STORE;
/// The cycle of a block from which its message may be overwritten.
pub(super) const DRAINED: u64 = 16;
/// The cycles of a block in which a bus write would later meet the core's own.
pub(super) const STORING: std::ops::Range<u64> = 64..68;

#[derive(Clone, Default)]
pub(super) struct Core {
    pub memory: [Slot; 8],
}

impl Core {
    /// The cycles from a job's first to the one in which its result is offered.
    pub fn duration(job: Job, mode: Mode) -> u64 {
        let (prf, f, h, keygen) = if mode.n24 { (2, 1, 2, 2) } else { (1, 2, 3, 3) };
        let steps = u64::from(job.to.wrapping_sub(job.from));
        match (job.kind, mode.xmss) {
            (JobKind::Chain, false) if steps == 0 => 0,
            (JobKind::Chain, false) => LOAD + steps * ROUNDS_AND_STORE,
            (JobKind::SeededChain, false) => LOAD + (u64::from(job.to) + 1) * ROUNDS_AND_STORE,
            (JobKind::Chain, true) => steps * (2 * prf + f) * BLOCK,
            (JobKind::SeededChain, true) => (keygen + u64::from(job.to) * (2 * prf + f)) * BLOCK,
            (JobKind::LTreeJoin | JobKind::TreeJoin, _) => (3 * prf + h) * BLOCK,
            _ => BLOCK,
        }
    }

    /// Runs the whole job at once. Nothing writes its inputs while it runs.
    pub fn run(&mut self, job: Job, mode: Mode) {
        let n = mode.words();
        match job.kind {
            JobKind::Chain | JobKind::SeededChain if !mode.xmss => self.lms_chain(job, n),
            JobKind::Chain | JobKind::SeededChain => self.xmss_chain(job, n),
            JobKind::LTreeJoin | JobKind::TreeJoin => self.join(job, n),
            block => {
                let mut state = self.memory[if block.continues() { STATE } else { IV }];
                let mut input = Input::default();
                input.push(&self.memory[RIGHT]).push(&self.memory[KEY]);
                compress256(&mut state, &input.blocks[..1]);
                self.memory[if block.has_result() { VALUE } else { STATE }] = state;
            }
        }
    }

    fn lms_chain(&mut self, job: Job, n: usize) {
        let seeded = job.kind == JobKind::SeededChain;
        let chain = if job.chain >= 0x180 { job.chain | 0xfe00 } else { job.chain };
        let mut block = Input::default().push(&self.memory[ID][..5]).blocks[0];
        block[20..22].copy_from_slice(&chain.to_be_bytes());
        block[23 + 4 * n] = 0x80;
        block[62..].copy_from_slice(&(8 * (23 + 4 * n as u16)).to_be_bytes());

        let mut value = self.memory[if seeded { RIGHT } else { VALUE }];
        let first = if seeded { 0 } else { job.from };
        for step in seeded.then_some(0xff).into_iter().chain(first..job.to) {
            block[22] = step;
            for (bytes, word) in block[23..].chunks_exact_mut(4).zip(&value[..n]) {
                bytes.copy_from_slice(&word.to_be_bytes());
            }
            value = self.memory[IV];
            compress256(&mut value, &[block]);
        }
        self.memory[VALUE] = value;
    }

    fn xmss_chain(&mut self, job: Job, n: usize) {
        let mut address = self.memory[ADDRESS];
        address[3] = 0;
        address[5..].copy_from_slice(&[job.chain.into(), 0, 0]);
        let (mut value, mut first) = (self.memory[VALUE], job.from);
        if job.kind == JobKind::SeededChain {
            let (seed, public_seed) = (&self.memory[RIGHT][..n], &self.memory[ID][..n]);
            (value, first) = (self.hash(4, n, &[seed, public_seed, &address]), 0);
        }
        for step in first..job.to {
            address[6] = step.into();
            let masked = self.masked(value, address, 1, n);
            value = self.hash(0, n, &[&self.prf(address, 0, n)[..n], &masked[..n]]);
        }
        self.memory[VALUE] = value;
    }

    fn join(&mut self, job: Job, n: usize) {
        let mut address = self.memory[ADDRESS];
        (address[3], address[4]) =
            if job.kind == JobKind::TreeJoin { (2, 0) } else { (1, address[4]) };
        address[5] = job.to.into();
        let left = self.masked(self.memory[VALUE], address, 1, n);
        let right = self.masked(self.memory[RIGHT], address, 2, n);
        let key = self.prf(address, 0, n);
        self.memory[RIGHT] = right;
        self.memory[VALUE] = self.hash(1, n, &[&key[..n], &left[..n], &right[..n]]);
    }

    fn masked(&self, value: Slot, address: Slot, which: u32, n: usize) -> Slot {
        let mask = self.prf(address, which, n);
        std::array::from_fn(|i| value[i] ^ mask[i])
    }

    fn prf(&self, mut address: Slot, which: u32, n: usize) -> Slot {
        address[7] = which;
        match n {
            8 => Input::default().push(&address).finish(self.memory[MIDSTATE], 64),
            _ => self.hash(3, n, &[&self.memory[ID][..n], &address]),
        }
    }

    fn hash(&self, domain: u32, n: usize, parts: &[&[u32]]) -> Slot {
        let mut input = Input { bytes: if n == 8 { 28 } else { 0 }, ..Input::default() };
        input.push(&[domain]);
        for part in parts {
            input.push(part);
        }
        input.finish(self.memory[IV], 0)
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
        let free = &mut self.blocks.as_flattened_mut()[self.bytes..];
        for (bytes, word) in free.chunks_exact_mut(4).zip(words) {
            bytes.copy_from_slice(&word.to_be_bytes());
        }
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
