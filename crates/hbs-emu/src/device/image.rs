//! `hbs_image_core.sv` and `hbs_image_rounds.sv`: SHA-256 of one long message, beside the engine.

use std::collections::VecDeque;

use hbs_hal::regs::{self, ImageState, control, image_control, image_fetch, image_status};
use sha2::block_api::compress256;

use super::Access;
use super::dma::{Dma, Port};

const QUEUE_WORDS: usize = 32;
const BLOCK_WORDS: usize = 16;
const BLOCK_BYTES: u32 = 4 * BLOCK_WORDS as u32;
/// A block takes 32 cycles of rounds, and two that add the hash value.
const LAST_PHASE: usize = 33;
/// The stages through which the addition of the hash value passes.
const ADDING_STAGES: u8 = 5;
/// FIPS 180-4, section 5.3.3.
const INITIAL_STATE: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];

/// The datapath. No register shows it at work, so a block is compressed when it starts.
struct Rounds {
    phase: usize,
    running: bool,
    /// A bit for each stage, which is set for two cycles.
    adding: u8,
    hash: [u32; 8],
}

impl Rounds {
    const CLEAR: Self = Self { phase: 0, running: false, adding: 0, hash: INITIAL_STATE };

    fn idle(&self) -> bool {
        !self.running && self.adding == 0
    }

    /// One cycle. Returns whether a word of the queue is no longer needed.
    fn tick(&mut self, queue: &VecDeque<u32>) -> bool {
        let frees = self.running && self.phase < BLOCK_WORDS;
        let between = self.idle() || (self.running && self.phase == LAST_PHASE);
        let ready = queue.len() >= BLOCK_WORDS;
        let adds = (between && (ready || self.running)) || self.adding & 0b11 == 0b01;
        self.adding = (self.adding << 1 | u8::from(adds)) % (1 << ADDING_STAGES);
        self.phase += usize::from(self.running);
        if between {
            self.phase = 0;
            self.running = ready;
            if ready {
                let block = std::array::from_fn(|at| queue[at / 4].to_be_bytes()[at % 4]);
                compress256(&mut self.hash, &[block]);
            }
        }
        frees
    }
}

pub(super) struct ImageCore {
    pub dma: Dma,
    rounds: Rounds,
    queue: VecDeque<u32>,
    state: ImageState,
    /// `IMAGE_CONTROL.open` was written in the last cycle.
    opened: bool,
    fetching: bool,
    addressed: bool,
    irq_enabled: bool,
}

impl ImageCore {
    pub fn new() -> Self {
        Self {
            dma: Dma::default(),
            rounds: Rounds::CLEAR,
            queue: VecDeque::with_capacity(QUEUE_WORDS),
            state: ImageState::Closed,
            opened: false,
            fetching: false,
            addressed: false,
            irq_enabled: false,
        }
    }

    fn is_open(&self) -> bool {
        self.state == ImageState::Open
    }

    fn drained(&self) -> bool {
        self.dma.idle() && self.rounds.idle() && self.queue.len() < BLOCK_WORDS
    }

    fn busy(&self) -> bool {
        !self.drained() || self.fetching
    }

    fn free(&self) -> usize {
        if self.is_open() && !self.fetching { QUEUE_WORDS - self.queue.len() } else { 0 }
    }

    pub fn irq(&self) -> bool {
        self.irq_enabled && !self.busy()
    }

    pub fn register(&self, offset: u16) -> u32 {
        if offset == regs::IMAGE_STATUS {
            return image_status::BUSY.put(self.busy().into())
                | image_status::STATE.put(self.state as u32)
                | image_status::IN_FREE.put(self.free() as u32);
        }
        let word = offset.checked_sub(regs::IMAGE_HASH).map(|at| usize::from(at / 4));
        let is_valid = self.is_open() && !self.busy() && !self.opened;
        word.filter(|_| is_valid).and_then(|at| self.rounds.hash.get(at)).copied().unwrap_or(0)
    }

    /// One cycle. Returns whether the next may differ from it.
    pub fn tick(&mut self, access: Access, wiping: bool, port: Port) -> bool {
        let is_open = self.is_open();
        let busy = self.busy();
        let drained = self.drained();
        let has_room = self.free() > 0;
        let is_empty = self.queue.is_empty();
        let dma_error = self.dma.error;
        let changed = busy || self.opened || dma_error;

        let (_, fetched) = self.dma.tick(port, !is_open);
        if self.rounds.tick(&self.queue) && is_open {
            self.queue.pop_front();
            self.dma.reserved -= u32::from(self.fetching);
        }
        self.queue.extend(fetched);
        if !is_open || self.opened {
            self.rounds = Rounds::CLEAR;
        }
        self.fetching &= !drained;

        let mut opens = false;
        let mut stops = wiping;
        let mut misused = false;
        match access {
            Access::Write(regs::CONTROL, value) => stops |= control::STOP.is_set(value),
            Access::Write(regs::IMAGE_CONTROL, value) => {
                opens = image_control::OPEN.is_set(value);
                self.irq_enabled = image_control::IRQ_IDLE.is_set(value);
            }
            Access::Write(regs::IMAGE_ADDR, address) if is_open && !busy => {
                self.dma.set_address(address);
                self.addressed = true;
            }
            Access::Write(regs::IMAGE_FETCH, value)
                if is_open && !busy && self.addressed && is_empty =>
            {
                self.dma.start((image_fetch::LAST_BLOCK.get(value) + 1) * BLOCK_BYTES - 1);
                self.addressed = false;
                self.fetching = true;
            }
            Access::Write(regs::IMAGE_DATA, word) if has_room => self.queue.push_back(word),
            Access::Write(regs::IMAGE_ADDR | regs::IMAGE_FETCH | regs::IMAGE_DATA, _) => {
                misused = true;
            }
            _ => {}
        }
        if !is_open || opens {
            self.queue.clear();
            self.dma.reserved = 0;
        }
        self.opened = opens;

        if stops {
            self.state = ImageState::Closed;
            self.irq_enabled = false;
        } else if opens {
            self.state = if busy { ImageState::Misused } else { ImageState::Open };
            self.addressed = false;
        } else if is_open && dma_error {
            self.state = ImageState::ReadFailed;
        } else if is_open && misused {
            self.state = ImageState::Misused;
        }
        changed
    }
}
