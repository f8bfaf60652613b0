//! What the firmware tells the host.

const CYCLES: u32 = 1;
const DONE: u32 = 2;
const REFUSED: u32 = 3;
const APPLICATION: u32 = 4;
const FAILED: u32 = 5;

/// Why the firmware gave up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The CPU took an exception.
    Trap,
    /// The firmware panicked.
    Panic,
    /// The driver did not find the accelerator.
    NoAccelerator,
    /// The engine returned an error.
    Engine,
}

impl Failure {
    const ALL: [Self; 4] = [Self::Trap, Self::Panic, Self::NoAccelerator, Self::Engine];
}

/// One message in the mailbox. Every letter but `Cycles` ends the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Letter {
    /// The job took this many cycles.
    Cycles(u32),
    /// The job is done. This is the first word of its result.
    Done(u32),
    /// The image or the signature is not authentic.
    Refused,
    /// The application runs at this address.
    Application(u32),
    /// The firmware gave up.
    Failed(Failure),
}

impl Letter {
    /// The two words that the firmware writes to the mailbox: a kind and a value.
    pub fn to_words(self) -> [u32; 2] {
        match self {
            Self::Cycles(cycles) => [CYCLES, cycles],
            Self::Done(word) => [DONE, word],
            Self::Refused => [REFUSED, 0],
            Self::Application(address) => [APPLICATION, address],
            Self::Failed(failure) => [FAILED, failure as u32],
        }
    }

    /// Reads what [`to_words`](Self::to_words) wrote.
    pub fn from_words([kind, value]: [u32; 2]) -> Option<Self> {
        match kind {
            CYCLES => Some(Self::Cycles(value)),
            DONE => Some(Self::Done(value)),
            REFUSED => Some(Self::Refused),
            APPLICATION => Some(Self::Application(value)),
            FAILED => Failure::ALL.get(value as usize).copied().map(Self::Failed),
            _ => None,
        }
    }
}
