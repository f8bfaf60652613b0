//! What the host asks of the firmware.

use hbs_core::Scheme;
use hbs_core::engine::Rung;

/// What the benchmark does. The bootloader always verifies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Verify the message.
    Verify,
    /// Build a subtree.
    Subtree,
    /// Hash the message and make its one-time signature.
    OneTimeSignature,
    /// Hash the message.
    Hash,
}

impl Task {
    const ALL: [Self; 4] = [Self::Verify, Self::Subtree, Self::OneTimeSignature, Self::Hash];
}

/// What computes the hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Software, with the unrolled rounds of `hbs-core`'s `Fast`.
    Unrolled,
    /// Software, with a loop of rounds that fits the instruction cache.
    Looped,
    /// The accelerator with DMA. The CPU sleeps until the interrupt.
    Interrupt,
    /// The accelerator with DMA. The CPU polls.
    Polled,
    /// The accelerator through its data window. The CPU polls.
    Window,
}

impl Engine {
    const ALL: [Self; 5] =
        [Self::Unrolled, Self::Looped, Self::Interrupt, Self::Polled, Self::Window];

    /// Whether the system needs the accelerator for it.
    pub fn is_accelerator(self) -> bool {
        matches!(self, Self::Interrupt | Self::Polled | Self::Window)
    }
}

/// What to do, and on which engine.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// What to do.
    pub task: Task,
    /// What computes the hashes.
    pub engine: Engine,
    /// The highest level of work that the accelerator is given.
    pub rung: Rung,
    /// The key's scheme: HSS or XMSS.
    pub scheme: Scheme,
    /// The number of bytes at [`KEY`](crate::layout::KEY).
    pub key_len: u32,
    /// The number of bytes at [`SIGNATURE`](crate::layout::SIGNATURE).
    pub signature_len: u32,
    /// The number of bytes in the message, or the height of the subtree.
    pub size: u32,
}

impl Job {
    /// The words that the host writes to RAM.
    pub fn to_words(self) -> [u32; 7] {
        [
            self.task as u32,
            self.engine as u32,
            self.rung as u32,
            (self.scheme == Scheme::Xmss).into(),
            self.key_len,
            self.signature_len,
            self.size,
        ]
    }

    /// Reads what [`to_words`](Self::to_words) wrote.
    pub fn from_words(words: [u32; 7]) -> Option<Self> {
        let [task, engine, rung, is_xmss, key_len, signature_len, size] = words;
        Some(Self {
            task: *Task::ALL.get(task as usize)?,
            engine: *Engine::ALL.get(engine as usize)?,
            rung: *Rung::ALL.iter().find(|&&known| known as u32 == rung)?,
            scheme: if is_xmss == 1 { Scheme::Xmss } else { Scheme::Hss },
            key_len,
            signature_len,
            size,
        })
    }
}
