//! `hbs_dispatcher.sv`: hands out the chains of one leaf.

use super::cores::{RIGHT, VALUE, leaf_word};
use super::{Job, JobKind, Mode, SEED_STEP};

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Idle,
    /// Cycles left, at one for each bit of the digit.
    Gather(u32),
    Claim,
    /// Words of the value sent so far.
    Send(usize),
}

const SEED_TO_DIGIT: u32 = 1;
const DIGIT_TO_END: u32 = 2;
const SPAN_MASK: u32 = 3;
const MOST_CHAINS: usize = 265;

#[derive(Default)]
pub(super) struct Dispatcher {
    pub digest: [u32; 8],
    pub leaf: u32,
    state: State,
    span: u32,
    /// Unless it is 0, the dispatcher runs a leaf ahead.
    first_tag: u16,
    chain: u16,
    checksum: u32,
    digit: u8,
    last: bool,
    core: usize,
    /// The chain goes behind the one that a sole core runs.
    queues: bool,
}

/// A cycle of the bus: a word with its address, the start of the job, or both.
pub(super) struct Beat {
    pub core: usize,
    pub word: Option<(usize, u32)>,
    pub takes_input: bool,
    pub job: Option<Job>,
    pub tag: u16,
}

impl Dispatcher {
    pub fn busy(&self) -> bool {
        self.state != State::Idle
    }

    pub fn wants_core(&self) -> bool {
        self.state == State::Claim
    }

    pub fn wants_input(&self) -> bool {
        matches!(self.state, State::Send(_)) && self.span == DIGIT_TO_END
    }

    /// Whether `slot` belongs to a chain that is yet to be handed out.
    pub fn will_fill(&self, slot: usize) -> bool {
        self.busy() && self.first_tag == 0 && (usize::from(self.chain)..MOST_CHAINS).contains(&slot)
    }

    /// `order` is the address of the first chain's slot, or-ed with the span.
    pub fn start(&mut self, order: u32, mode: Mode) {
        self.span = order & SPAN_MASK;
        self.first_tag = (order / 8) as u16;
        self.chain = 0;
        self.checksum = 0;
        self.state = State::Gather(mode.w);
    }

    pub fn flush(&mut self) {
        self.state = State::Idle;
    }

    /// Returns whether anything happened, and the beat that it sends.
    pub fn tick(
        &mut self,
        claimed: Option<usize>,
        invited: bool,
        input: Option<u32>,
        mode: Mode,
    ) -> (bool, Option<Beat>) {
        match (self.state, claimed) {
            (State::Gather(1), _) => {
                self.next_digit(mode);
                self.state = State::Claim;
            }
            (State::Gather(left), _) => self.state = State::Gather(left - 1),
            (State::Claim, Some(core)) => {
                self.core = core;
                self.queues = false;
                self.state = State::Send(0);
            }
            // A queued chain starts where a seed would lie, and so it must have a step.
            (State::Claim, None) if invited && self.has_step(mode) => {
                self.queues = true;
                self.state = State::Send(0);
            }
            (State::Send(sent), _) if self.span != DIGIT_TO_END || input.is_some() => {
                return (true, Some(self.send(sent, input, mode)));
            }
            _ => return (false, None),
        }
        (true, None)
    }

    fn has_step(&self, mode: Mode) -> bool {
        self.span != DIGIT_TO_END || u32::from(self.digit) < (1 << mode.w) - 1
    }

    fn next_digit(&mut self, mode: Mode) {
        let w = mode.w;
        let bits = 32 * mode.words() as u32;
        let largest = (1 << w) - 1;
        let checksum_bits = (bits / w * largest).ilog2() / w * w + w;
        let end = (u32::from(self.chain) + 1) * w;
        let digit = if end <= bits {
            let digit = self.digest[(end - 1) as usize / 32] >> (end.wrapping_neg() % 32) & largest;
            self.checksum += largest - digit;
            digit
        } else {
            self.checksum >> (bits + checksum_bits - end) & largest
        };
        self.digit = digit as u8;
        self.last = end == bits + checksum_bits;
    }

    fn send(&mut self, sent: usize, input: Option<u32>, mode: Mode) -> Beat {
        let chain = self.chain;
        let largest = ((1u32 << mode.w) - 1) as u8;
        let whole = Job { kind: JobKind::SeededChain, chain, from: SEED_STEP, to: largest };
        let job = match self.span {
            DIGIT_TO_END if self.queues => Job { from: self.digit, ..whole },
            DIGIT_TO_END => Job { kind: JobKind::Chain, from: self.digit, ..whole },
            SEED_TO_DIGIT => Job { to: self.digit, ..whole },
            _ => whole,
        };
        let takes_input = self.span == DIGIT_TO_END;
        let word = if takes_input {
            let slot = if self.queues { RIGHT } else { VALUE };
            input.map(|word| (8 * slot + sent, word))
        } else {
            (self.first_tag != 0).then_some((leaf_word(mode), self.leaf))
        };
        let starts = !takes_input || sent + 1 == mode.words();
        self.state = match (starts, self.last) {
            (false, _) => State::Send(sent + 1),
            (true, false) => State::Gather(mode.w),
            (true, true) => State::Idle,
        };
        self.chain += u16::from(starts);
        let tag = self.first_tag + chain;
        Beat { core: self.core, word, takes_input, job: starts.then_some(job), tag }
    }
}
