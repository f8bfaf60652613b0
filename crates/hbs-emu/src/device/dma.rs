//! `hbs_dma.sv`: fetches a byte string at any alignment.

use super::memory::{DmaPort, Memory};

/// What the memory does for one reader in one cycle.
#[derive(Clone, Copy, Default)]
pub(super) struct Port {
    pub granted: bool,
    /// A word, or `None` for an error.
    pub answer: Option<Option<u32>>,
}

impl Port {
    /// One cycle, with the address that is asked for, if any.
    #[inline(always)]
    pub fn serve<M: Memory>(port: &mut DmaPort<M>, now: u64, address: Option<u32>) -> Self {
        let answer = port.answer(now);
        let granted = address.filter(|_| port.grant(now));
        if let Some(address) = granted {
            port.request(now, address);
        }
        Self { granted: granted.is_some(), answer }
    }
}

#[derive(Default)]
pub(super) struct Dma {
    word: u32,
    offset: u32,
    rest: u32,
    previous: u32,
    outstanding: u32,
    /// Places in the input queue that are filled or spoken for.
    pub reserved: u32,
    active: bool,
    prime_request: bool,
    prime_answer: bool,
    repeat: bool,
    discard: bool,
    pub error: bool,
}

const LAST_WORD: u32 = (1 << 30) - 1;

impl Dma {
    pub fn idle(&self) -> bool {
        !self.active && self.outstanding == 0
    }

    /// The address that it asks for.
    pub fn request(&self) -> Option<u32> {
        (self.active && self.reserved < super::INPUT_WORDS as u32).then_some(self.word << 2)
    }

    /// One cycle at the port. Returns whether anything happened, and a word for the input queue.
    #[inline(always)]
    pub fn tick(&mut self, Port { granted, answer }: Port, flush: bool) -> (bool, Option<u32>) {
        let had_error = std::mem::take(&mut self.error);
        let requests = self.request().is_some();
        let mut word = None;

        if let Some(data) = answer {
            let swapped = data.unwrap_or(0).swap_bytes();
            let joined = u64::from(self.previous) << 32 | u64::from(swapped);
            if !self.prime_answer && !self.discard {
                word = Some((joined >> ((32 - 8 * self.offset) % 32)) as u32);
            }
            self.error = data.is_none() && !self.discard;
            self.previous = swapped;
            self.prime_answer = false;
            self.outstanding -= 1;
        }
        if granted {
            let primes = std::mem::take(&mut self.prime_request);
            let finishes = self.discard || !primes && self.rest == 0;
            let repeats = self.repeat && self.rest == u32::from(!primes);
            let advances = !finishes && !repeats;
            let wraps = advances && self.word == LAST_WORD;
            self.word = (self.word + u32::from(advances)) & LAST_WORD;
            self.rest = self.rest.wrapping_sub(u32::from(!primes));
            self.reserved += u32::from(!primes && !self.discard);
            self.outstanding += 1;
            self.active = !finishes && !wraps;
            self.error |= wraps;
        }
        if flush {
            self.active = requests && !granted;
            self.discard = true;
            self.error = false;
        }
        (granted || answer.is_some() || had_error, word)
    }

    pub fn set_address(&mut self, address: u32) {
        self.word = address >> 2;
        self.offset = address & 3;
        self.discard = false;
    }

    /// Starts a string whose last byte is `last` bytes after its first.
    pub fn start(&mut self, last: u32) {
        let unaligned = self.offset != 0;
        self.active = true;
        self.rest = last >> 2;
        self.prime_request = unaligned;
        self.prime_answer = unaligned;
        self.repeat = unaligned && self.offset + (last & 3) < 4;
    }
}
