// Generated from rtl/hbs.rdl by `cargo xtask regs`. Do not edit.

use super::Field;

/// Identifies the device and the version of this register map.
pub const ID: u16 = 0x000;
/// The value of `id.version` after reset.
pub const ID_VERSION_RESET: u32 = 0x1;
/// The value of `id.magic` after reset.
pub const ID_MAGIC_RESET: u32 = 0x484253;
/// The fields of [`ID`].
pub mod id {
    use super::Field;

    /// Rises when the map changes incompatibly.
    pub const VERSION: Field = Field::new(0, 8);
    /// The letters HBS.
    pub const MAGIC: Field = Field::new(8, 24);
}

/// The synthesis parameters.
pub const CAPS: u16 = 0x004;
/// The fields of [`CAPS`].
pub mod caps {
    use super::Field;

    /// Hash cores.
    pub const CORES: Field = Field::new(0, 7);
    /// Cores with a chain unit.
    pub const CHAINS: Field = Field::new(7, 7);
    /// Largest tree height.
    pub const MAX_HEIGHT: Field = Field::new(14, 5);
    /// The top levels of a tree that the signer stores: the k of BDS traversal.
    pub const BDS_K: Field = Field::new(19, 4);
    /// LMS is built in.
    pub const LMS: Field = Field::new(23, 1);
    /// XMSS is built in.
    pub const XMSS: Field = Field::new(24, 1);
    /// Commands that use a seed are built in.
    pub const SIGNER: Field = Field::new(25, 1);
    /// The cores compute SHAKE256 and not SHA-256.
    pub const KECCAK: Field = Field::new(26, 1);
    /// The build has no DMA: all input must go through DATA_IN.
    pub const NO_DMA: Field = Field::new(27, 1);
    /// The image core is built in.
    pub const IMAGE_CORE: Field = Field::new(28, 1);
    /// The chain units are lanes. That changes the time that a command takes, and nothing else.
    pub const LANES: Field = Field::new(29, 1);
    /// The command JOINS is built in.
    pub const JOINS: Field = Field::new(30, 1);
}

/// Options that stay set from one command to the next.
pub const CONFIG: u16 = 0x008;
/// The fields of [`CONFIG`].
pub mod config {
    use super::Field;

    /// Interrupt while STATUS.done is set.
    pub const IRQ_DONE: Field = Field::new(0, 1);
    /// Interrupt while DATA_OUT holds a word.
    pub const IRQ_OUTPUT: Field = Field::new(1, 1);
    /// Cores without a job run dummy rounds while a command runs.
    pub const CONSTANT_ACTIVITY: Field = Field::new(2, 1);
}

/// A write starts a command, empties both data queues and clears STATUS.done and STATUS.fault.
pub const COMMAND: u16 = 0x00c;
/// The fields of [`COMMAND`].
pub mod command {
    use super::Field;

    /// What to do.
    pub const OPCODE: Field = Field::new(0, 4);
    /// Fetch the input by DMA, and not from DATA_IN.
    pub const DMA: Field = Field::new(4, 1);
    /// HASH: resume from a state. CHAINS: start from SEED. VERIFY: VALUE is the digest. LOAD_KEY:
    /// take the secrets from the sideload port. JOINS: the nodes are in an L-tree.
    pub const VARIANT: Field = Field::new(5, 1);
}

/// Each bit acts once when written as 1.
pub const CONTROL: u16 = 0x010;
/// The fields of [`CONTROL`].
pub mod control {
    use super::Field;

    /// Clear STATUS.done and STATUS.misuse.
    pub const ACKNOWLEDGE: Field = Field::new(0, 1);
    /// Stop the running command, and close the image core's hash. Each one's busy bit falls once
    /// its DMA has stopped.
    pub const STOP: Field = Field::new(1, 1);
    /// Stop, unload the key and clear every memory.
    pub const ZEROIZE: Field = Field::new(2, 1);
}

/// The state of the device.
pub const STATUS: u16 = 0x014;
/// The fields of [`STATUS`].
pub mod status {
    use super::Field;

    /// A command, or the wipe after reset or zeroize, is running.
    pub const BUSY: Field = Field::new(0, 1);
    /// A command or wipe has ended.
    pub const DONE: Field = Field::new(1, 1);
    /// An access was dropped: COMMAND or an operand while busy, DATA_IN when full or not in use, or
    /// DATA_OUT when empty.
    pub const MISUSE: Field = Field::new(2, 1);
    /// The signer holds a key.
    pub const KEY_LOADED: Field = Field::new(3, 1);
    /// The signer's traversal state matches INDEX.
    pub const KEY_READY: Field = Field::new(4, 1);
    /// The two copies of the index differed, so the signer refuses to sign. Only a new key or
    /// zeroize clears this.
    pub const LOCKED: Field = Field::new(5, 1);
    /// Why the last command failed.
    pub const FAULT: Field = Field::new(8, 4);
    /// Words that DATA_IN can take.
    pub const IN_FREE: Field = Field::new(12, 6);
    /// Words waiting in DATA_OUT.
    pub const OUT_LEVEL: Field = Field::new(20, 11);
}

/// Cycles for which the last command was busy, modulo 2^32.
pub const CYCLES: u16 = 0x018;

/// The index that the signer uses next.
pub const INDEX: u16 = 0x01c;
/// The fields of [`INDEX`].
pub mod index {
    use super::Field;

    /// The value.
    pub const VALUE: Field = Field::new(0, 26);
}

/// The next index, once the host has saved it in non-volatile storage. The signer uses only indices
/// below it.
pub const DURABLE: u16 = 0x020;
/// The fields of [`DURABLE`].
pub mod durable {
    use super::Field;

    /// The value.
    pub const VALUE: Field = Field::new(0, 26);
}

/// The running command's input, when it does not use DMA.
pub const DATA_IN: u16 = 0x024;

/// The command's output. Each read takes one word.
pub const DATA_OUT: u16 = 0x028;

/// Controls the image core, which computes one SHA-256 hash while commands run. Without
/// CAPS.image_core, its registers read 0 and ignore writes.
pub const IMAGE_CONTROL: u16 = 0x040;
/// The fields of [`IMAGE_CONTROL`].
pub mod image_control {
    use super::Field;

    /// Open a new hash. The image core must not be busy.
    pub const OPEN: Field = Field::new(0, 1);
    /// Interrupt while IMAGE_STATUS.busy is clear. It holds until the next write, CONTROL.stop or a
    /// wipe.
    pub const IRQ_IDLE: Field = Field::new(1, 1);
}

/// The state of the image core.
pub const IMAGE_STATUS: u16 = 0x044;
/// The fields of [`IMAGE_STATUS`].
pub mod image_status {
    use super::Field;

    /// A whole block is not yet hashed, or DMA is under way.
    pub const BUSY: Field = Field::new(0, 1);
    /// Whether a hash is open, or why it ended.
    pub const STATE: Field = Field::new(8, 2);
    /// Words that IMAGE_DATA can take.
    pub const IN_FREE: Field = Field::new(12, 6);
}

/// Byte address of the blocks for the next IMAGE_FETCH. The image core must not be busy.
pub const IMAGE_ADDR: u16 = 0x048;

/// A write adds blocks of 64 bytes to the open hash, by DMA. IMAGE_ADDR must be written before
/// each, and IMAGE_DATA must have had whole blocks.
pub const IMAGE_FETCH: u16 = 0x04c;
/// The fields of [`IMAGE_FETCH`].
pub mod image_fetch {
    use super::Field;

    /// The number of blocks, less one.
    pub const LAST_BLOCK: Field = Field::new(0, 22);
}

/// A write adds a word to the open hash.
pub const IMAGE_DATA: u16 = 0x050;

/// The SHA-256 state after the whole blocks so far: the digest, if they end with their padding. It
/// reads 0 unless a hash is open and the image core is not busy.
pub const IMAGE_HASH: u16 = 0x060;
/// The length of [`IMAGE_HASH`].
pub const IMAGE_HASH_WORDS: usize = 8;

/// 0 for LMS, 1 for XMSS.
pub const SCHEME: u16 = 0x100;

/// Bytes in a hash value: 24 or 32.
pub const N: u16 = 0x104;

/// Bits in a Winternitz digit: 1, 2, 4 or 8. XMSS takes only 4.
pub const W: u16 = 0x108;

/// Height of the tree, from 1 to CAPS.max_height.
pub const HEIGHT: u16 = 0x10c;

/// XMSS: the tree's layer.
pub const LAYER: u16 = 0x110;

/// XMSS: upper half of the tree's number in its layer.
pub const TREE_HI: u16 = 0x114;

/// XMSS: lower half of the tree's number in its layer.
pub const TREE_LO: u16 = 0x118;

/// LMS: I. XMSS: PUB_SEED.
pub const IDENTIFIER: u16 = 0x120;
/// The length of [`IDENTIFIER`].
pub const IDENTIFIER_WORDS: usize = 8;

/// LMS: SEED. XMSS: SK_SEED.
pub const SEED: u16 = 0x140;
/// The length of [`SEED`].
pub const SEED_WORDS: usize = 8;

/// XMSS: SK_PRF, for LOAD_KEY.
pub const PRF_KEY: u16 = 0x160;
/// The length of [`PRF_KEY`].
pub const PRF_KEY_WORDS: usize = 8;

/// A midstate, a digest or a root, depending on the command.
pub const VALUE: u16 = 0x180;
/// The length of [`VALUE`].
pub const VALUE_WORDS: usize = 8;

/// A leaf's index in its tree.
pub const LEAF: u16 = 0x1a0;

/// Chains, joins or leaves in a batch, or the height of a subtree.
pub const COUNT: u16 = 0x1a4;

/// SUBTREE: the lowest height to report. JOINS: the height of the inputs.
pub const FLOOR: u16 = 0x1a8;

/// Byte address of the message or other input.
pub const DATA_ADDR: u16 = 0x1ac;

/// Bytes in the message, below 2^28.
pub const DATA_LEN: u16 = 0x1b0;

/// VERIFY: byte address of the chain values.
pub const OTS_ADDR: u16 = 0x1b4;

/// VERIFY: byte address of the authentication path.
pub const PATH_ADDR: u16 = 0x1b8;

/// XMSS VERIFY: upper half of the signature's index.
pub const MESSAGE_INDEX_HI: u16 = 0x1bc;

/// XMSS VERIFY: lower half of the signature's index.
pub const MESSAGE_INDEX_LO: u16 = 0x1c0;

/// VERIFY: byte address of the randomizer. HASH on Keccak cores: of the state to resume from.
pub const RANDOMIZER_ADDR: u16 = 0x1c4;

/// JOINS: the first parent's position on its level, from the left.
pub const POSITION: u16 = 0x1c8;

/// The values of a field of type `opcode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[non_exhaustive]
pub enum Opcode {
    /// Hash whole blocks, and return the state.
    Hash = 1,
    /// Advance a batch of Winternitz chains of one leaf.
    Chains = 2,
    /// Compute the root that a signature leads to. The host must compare it with the public key's.
    Verify = 3,
    /// Compute leaves at any indices.
    Leaves = 4,
    /// Build a subtree and report its upper nodes.
    Subtree = 5,
    /// Load a key and its next index into the signer.
    LoadKey = 6,
    /// Build the signer's tree and its traversal state.
    Build = 7,
    /// Sign with the next index, then update the traversal state.
    Sign = 8,
    /// Write out the traversal state.
    Export = 9,
    /// Check and load an exported traversal state.
    Import = 10,
    /// Hash a batch of pairs of nodes into their parents.
    Joins = 11,
}

impl Opcode {
    /// The value that `bits` encode, if any.
    pub const fn from_bits(bits: u32) -> Option<Self> {
        match bits {
            1 => Some(Self::Hash),
            2 => Some(Self::Chains),
            3 => Some(Self::Verify),
            4 => Some(Self::Leaves),
            5 => Some(Self::Subtree),
            6 => Some(Self::LoadKey),
            7 => Some(Self::Build),
            8 => Some(Self::Sign),
            9 => Some(Self::Export),
            10 => Some(Self::Import),
            11 => Some(Self::Joins),
            _ => None,
        }
    }
}

/// The values of a field of type `fault`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[non_exhaustive]
pub enum Fault {
    /// The command succeeded.
    None = 0,
    /// The opcode is unknown, or this build lacks it.
    Command = 1,
    /// This build does not serve SCHEME, N, W or HEIGHT.
    Parameters = 2,
    /// A length or count is out of range.
    Length = 3,
    /// A leaf, chain, step or node is out of range.
    Operand = 4,
    /// A DMA read failed, or its range wraps around.
    Address = 5,
    /// CONTROL.stop ended the command.
    Aborted = 6,
    /// No key is loaded.
    NoKey = 7,
    /// The key's parameters or identifier changed, so the device wiped itself.
    KeyChanged = 8,
    /// The signer has no traversal state: run BUILD or IMPORT.
    NotReady = 9,
    /// DURABLE is not above INDEX.
    NotDurable = 10,
    /// Every index of the key is used.
    Exhausted = 11,
    /// The two copies of the index differ.
    Locked = 12,
    /// The imported state is damaged, belongs to another key or root, or is ahead of INDEX.
    BadState = 13,
    /// COMMAND.dma is set, and this build has no DMA.
    NoDma = 14,
}

impl Fault {
    /// The value that `bits` encode, if any.
    pub const fn from_bits(bits: u32) -> Option<Self> {
        match bits {
            0 => Some(Self::None),
            1 => Some(Self::Command),
            2 => Some(Self::Parameters),
            3 => Some(Self::Length),
            4 => Some(Self::Operand),
            5 => Some(Self::Address),
            6 => Some(Self::Aborted),
            7 => Some(Self::NoKey),
            8 => Some(Self::KeyChanged),
            9 => Some(Self::NotReady),
            10 => Some(Self::NotDurable),
            11 => Some(Self::Exhausted),
            12 => Some(Self::Locked),
            13 => Some(Self::BadState),
            14 => Some(Self::NoDma),
            _ => None,
        }
    }
}

/// The values of a field of type `image_state`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[non_exhaustive]
pub enum ImageState {
    /// No hash is open: after reset, CONTROL.stop or a wipe.
    Closed = 0,
    /// A hash is open, and has taken all that it was given.
    Open = 1,
    /// A DMA read failed, or its range wraps around.
    ReadFailed = 2,
    /// A write to the image core came when it was not allowed.
    Misused = 3,
}

impl ImageState {
    /// The value that `bits` encode, if any.
    pub const fn from_bits(bits: u32) -> Option<Self> {
        match bits {
            0 => Some(Self::Closed),
            1 => Some(Self::Open),
            2 => Some(Self::ReadFailed),
            3 => Some(Self::Misused),
            _ => None,
        }
    }
}
