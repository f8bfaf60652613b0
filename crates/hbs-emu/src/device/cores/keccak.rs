//! `hbs_keccak_core.sv`.

use super::{
    Core, ID, IV, KEY, LMS_CHAIN_AT, LMS_ID_WORDS, LMS_STEP_AT, LMS_VALUE_AT, Slot, Slots, Timing,
    VALUE, Xmss, put_words,
};
use crate::device::{Job, JobKind, Mode};

/// Words in a block.
const RATE: usize = 34;
const SPONGE_WORDS: usize = 50;
/// The first word of SHAKE's padding.
const MARK: u32 = 0x1f00_0000;
/// The separator of an LMS one-time public key (RFC 8554, section 4.3).
const D_PBLC: u32 = 0x8080;

/// A cycle to load the working state, and the rounds.
const PERMUTE: u64 = 25;
/// The same, and a cycle to return the state to the sponge.
const MID_STREAM: u64 = PERMUTE + 1;
const STORE: u64 = 8;
const XMSS_HASH: u64 = RATE as u64 + PERMUTE + STORE;

/// The blocks of an LMS one-time public key: I, q, the ends of the chains, and a word that the
/// separator and the padding's mark share.
pub(super) fn key_blocks(chains: u64, mode: Mode) -> u64 {
    (LMS_ID_WORDS as u64 + chains * mode.words() as u64 + 1).div_ceil(RATE as u64)
}

#[derive(Default)]
pub(super) struct Keccak {
    memory: Slots,
    sponge: Sponge,
    /// Words by which the whole sponge has turned.
    turned: usize,
}

impl Core for Keccak {
    fn memory(&self) -> &Slots {
        &self.memory
    }

    fn write(&mut self, slot: usize, offset: usize, word: u32) {
        match slot {
            KEY => self.sponge.absorb(&[word]),
            IV => {
                self.sponge.xor(self.turned, word);
                self.turned = (self.turned + 1) % SPONGE_WORDS;
            }
            _ => self.memory[slot][offset] = word,
        }
    }

    fn flush(&mut self) {
        self.sponge = Sponge::default();
        self.turned = 0;
    }

    fn timing(&self, job: Job, mode: Mode) -> Timing {
        let steps = job.steps().len() as u64;
        let padding = (RATE - self.sponge.position) as u64;
        let duration = match (job.kind, mode.xmss) {
            (JobKind::Chain, false) if steps == 0 => 0,
            (JobKind::Chain, false) => steps * PERMUTE + STORE,
            (JobKind::SeededChain, false) => (steps + 1) * PERMUTE + STORE,
            (JobKind::Chain, true) => 3 * steps * XMSS_HASH,
            (JobKind::SeededChain, true) => (1 + 3 * steps) * XMSS_HASH,
            (JobKind::LTreeJoin | JobKind::TreeJoin, _) => 4 * XMSS_HASH,
            (JobKind::Leaf, _) => {
                let chains = u64::from(job.chain) + 1;
                let blocks = key_blocks(chains, mode);
                let absorbing = blocks * RATE as u64 + (blocks - 1) * MID_STREAM;
                chains * (steps + 1) * PERMUTE + absorbing + PERMUTE + STORE
            }
            (JobKind::Squeeze, _) => STORE,
            (JobKind::FirstBlock | JobKind::MiddleBlock, _) => MID_STREAM,
            (JobKind::OnlyBlock | JobKind::LastBlock, _) => padding + PERMUTE + STORE,
        };
        let drained = if job.kind.has_result() { padding + 1 } else { MID_STREAM };
        Timing { duration, last_step: None, drained, storing: 0..0, next_start: duration + 1 }
    }

    fn run(&mut self, job: Job, mode: Mode, fixed: Option<Slot>) {
        if let Some(hash) = fixed {
            self.memory[VALUE] = hash;
            self.sponge.position = 0;
            return;
        }
        let n = mode.words();
        self.memory[VALUE] = match job.kind {
            JobKind::Chain | JobKind::SeededChain if !mode.xmss => self.lms_chain(job, n),
            JobKind::Chain | JobKind::SeededChain => self.xmss_chain(job, n),
            JobKind::LTreeJoin | JobKind::TreeJoin => self.join(job, n),
            JobKind::Leaf => self.lms_key(job, n),
            JobKind::Squeeze => {
                self.turned += 8;
                self.sponge.slot(self.turned - 8)
            }
            JobKind::FirstBlock | JobKind::MiddleBlock => return self.sponge.permute(),
            JobKind::OnlyBlock | JobKind::LastBlock => std::mem::take(&mut self.sponge).close(),
        };
    }
}

impl Keccak {
    fn lms_chain(&self, job: Job, n: usize) -> Slot {
        // With room for the longest value, and the padding's first byte.
        let mut block = [0; LMS_VALUE_AT + 32 + 1];
        put_words(&mut block, &self.memory[ID][..LMS_ID_WORDS]);
        block[LMS_CHAIN_AT..LMS_STEP_AT].copy_from_slice(&job.lms_chain().to_be_bytes());
        block[LMS_VALUE_AT + 4 * n] = 0x1f;

        job.lms_steps().fold(self.memory[job.source()], |value, step| {
            block[LMS_STEP_AT] = step;
            put_words(&mut block[LMS_VALUE_AT..], &value[..n]);
            let mut sponge = Sponge::default();
            for (lane, bytes) in sponge.lanes.iter_mut().zip(block.as_chunks().0) {
                *lane = u64::from_le_bytes(*bytes);
            }
            sponge.close()
        })
    }

    fn lms_key(&self, job: Job, n: usize) -> Slot {
        let mut sponge = Sponge::default();
        let mut half = D_PBLC;
        sponge.absorb(&self.memory[ID][..LMS_ID_WORDS]);
        let end = |chain| self.lms_chain(Job { chain, ..job }, n).into_iter().take(n);
        for word in (0..=job.chain).flat_map(end).chain([MARK]) {
            sponge.absorb(&[std::mem::replace(&mut half, word) << 16 | word >> 16]);
        }
        sponge.close()
    }
}

impl Xmss for Keccak {
    fn hash(&self, domain: u32, n: usize, parts: &[&[u32]]) -> Slot {
        let mut sponge = Sponge { position: if n == 8 { 7 } else { 0 }, ..Sponge::default() };
        sponge.absorb(&[domain]);
        parts.iter().for_each(|part| sponge.absorb(part));
        sponge.absorb(&[MARK]);
        sponge.close()
    }
}

#[derive(Default)]
struct Sponge {
    lanes: [u64; 25],
    position: usize,
}

impl Sponge {
    fn xor(&mut self, at: usize, word: u32) {
        self.lanes[at / 2] ^= u64::from(word.swap_bytes()) << (32 * (at % 2));
    }

    /// Eight words from word `first` on, around the ring.
    fn slot(&self, first: usize) -> Slot {
        let word = |at: usize| (self.lanes[at / 2 % 25] >> (32 * (at % 2))) as u32;
        std::array::from_fn(|i| word(first + i).swap_bytes())
    }

    fn absorb(&mut self, words: &[u32]) {
        for &word in words {
            if self.position == RATE {
                self.permute();
            }
            self.xor(self.position, word);
            self.position += 1;
        }
    }

    fn permute(&mut self) {
        keccak::Keccak::new().with_f1600(|permute| permute(&mut self.lanes));
        self.position = 0;
    }

    /// Sets the padding's last bit, and squeezes.
    fn close(mut self) -> Slot {
        self.xor(RATE - 1, 0x80);
        self.permute();
        self.slot(0)
    }
}
