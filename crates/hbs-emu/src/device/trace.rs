//! What the emulator reports beside its results.

/// Something that happens on the hash bus, in the cycle in which the RTL's trace ports show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A job goes to a core.
    Job {
        /// Cycles since reset.
        cycle: u64,
        /// The core that runs it.
        core: u8,
        /// Its index in [`JobKind::ALL`].
        kind: u8,
        /// The slot of the node memory that takes its result.
        tag: u16,
    },
    /// A core's result wins the bus.
    Result {
        /// Cycles since reset.
        cycle: u64,
        /// The core that offers it.
        core: u8,
        /// The tag of its job.
        tag: u16,
    },
}

impl Event {
    /// Cycles since reset.
    pub fn cycle(&self) -> u64 {
        let (Self::Job { cycle, .. } | Self::Result { cycle, .. }) = self;
        *cycle
    }
}

/// What a job asks of a core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobKind {
    /// The first of a stream's several blocks; for Keccak, any but the last.
    FirstBlock,
    /// A block in mid-stream.
    MiddleBlock,
    /// A stream of one block; for Keccak, any stream's last.
    OnlyBlock,
    /// The last of a stream's several blocks.
    LastBlock,
    /// A Winternitz chain from a given value.
    Chain,
    /// A Winternitz chain from the seed, or an LMS chain that is queued on a sole SHA-256 core.
    SeededChain,
    /// An XMSS join within a leaf.
    LTreeJoin,
    /// An XMSS join in the tree.
    TreeJoin,
    /// Keccak: a whole LMS one-time public key.
    Leaf,
    /// Keccak: the next eight words of a stream's state.
    Squeeze,
}

impl JobKind {
    /// Every kind, in the order of its code on the bus.
    pub const ALL: [Self; 10] = [
        Self::FirstBlock,
        Self::MiddleBlock,
        Self::OnlyBlock,
        Self::LastBlock,
        Self::Chain,
        Self::SeededChain,
        Self::LTreeJoin,
        Self::TreeJoin,
        Self::Leaf,
        Self::Squeeze,
    ];

    /// Whether an [`Event::Result`] follows the job.
    pub fn has_result(self) -> bool {
        !matches!(self, Self::FirstBlock | Self::MiddleBlock)
    }

    pub(super) fn is_block(self) -> bool {
        (self as u8) < Self::Chain as u8
    }

    pub(super) fn continues(self) -> bool {
        matches!(self, Self::MiddleBlock | Self::LastBlock)
    }
}

/// What the sequencer waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    /// A job's result.
    Result,
    /// A free core.
    Core,
    /// The stream's core, which has yet to take its last block.
    Stream,
    /// The hash bus or the memory's write port.
    Bus,
    /// DMA, `DATA_IN` or the sideload port.
    Input,
    /// Room in the output queue.
    Output,
}

impl Stall {
    /// Every cause.
    pub const ALL: [Self; 6] =
        [Self::Result, Self::Core, Self::Stream, Self::Bus, Self::Input, Self::Output];
}

/// Where the cycles went, since reset or the last [`take_stats`](super::Device::take_stats).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Cycles in which a command or a wipe ran.
    pub busy: u64,
    /// Cycles of hashing given to each core. An aborted job counts in full.
    pub core_busy: Vec<u64>,
    /// Jobs sent over the hash bus.
    pub jobs: u64,
    /// Cycles that finished cores spent waiting for the bus, summed over the cores.
    pub results_waiting: u64,
    pub(super) stalls: [u64; Stall::ALL.len()],
}

impl Stats {
    /// Cycles for which the sequencer waited for `cause`.
    pub fn stalled(&self, cause: Stall) -> u64 {
        self.stalls[cause as usize]
    }
}
