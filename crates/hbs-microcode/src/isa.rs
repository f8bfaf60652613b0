//! The sequencer's instruction set. `rtl/core/hbs_pkg.sv` has the same encodings.

/// The width of the program counter. A build's ROM has only the address bits that its program needs.
pub(crate) const ADDRESS_BITS: u32 = 11;
/// The sequencer's registers.
pub const REGISTERS: usize = 32;

/// The kind of hash core, each of which has its own program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoreKind {
    Sha256,
    Keccak,
}

/// Declares an enum whose variants have a name in the assembly language.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($variant:ident $(= $code:literal)? : $name:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $type { $($variant $(= $code)?),* }

        impl $type {
            pub(crate) fn named(name: &str) -> Result<Self, String> {
                match name {
                    $($name => Ok(Self::$variant),)*
                    _ => Err(format!("`{name}` is no {}", stringify!($type))),
                }
            }
        }
    };
}

named!(Alu { Add: "add", Sub: "sub", And: "and", Or: "or", Xor: "xor", Shl: "shl", Shr: "shr" });

named!(
    /// Comparisons are unsigned.
    Condition { Equal = 11: "beq", Unequal: "bne", Less: "blt", NotLess: "bge" }
);

named!(Source { Register: "reg", Ram: "ram", Input: "input", Sideload: "sideload" });

named!(Sink {
    Ram: "ram",
    Stream: "stream",
    StreamEnd: "stream_end",
    Core: "core",
    AllCores: "cores",
    Output: "output",
    Digest: "digest",
    Register: "reg",
});

named!(
    /// `Fill` reaches all but the last word of a block; `Long` takes the count from operand a.
    Count { One: "1", Value: "n", Slot: "8", Four: "4", Fill: "fill", Long: "long" }
);

named!(Put {
    Mode: "mode", Tag: "tag", Half: "half", Resume: "resume", ClaimChain: "claim_chain",
    ClaimAny: "claim_any", Dispatch: "dispatch", Await: "await", Sync: "sync",
    DmaAddress: "dma_address", DmaLast: "dma_last", KeyDrop: "key_drop", KeyLoad: "key_load",
    KeyTake: "key_take", KeyReady: "key_ready", Fail: "fail", End: "end", Leaf: "leaf",
    GoChain = 24: "go_chain", GoSeededChain: "go_seeded_chain", GoLJoin: "go_l_join",
    GoTreeJoin: "go_tree_join", GoLeaf: "go_leaf", GoSqueeze: "go_squeeze",
});

named!(Get {
    Zero: "zero",
    Command: "command",
    Features: "features",
    MaxHeight: "max_height",
    BdsK: "bds_k",
    RamWords: "ram_words",
    Index: "index",
    KeyState: "key_state",
});

/// What an instruction does; a `u8` is the register that it writes.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    Alu(Alu, u8),
    Get(Get, u8),
    Put(Put),
    Load(u8),
    Move(Count, Source, Sink),
    Branch(Condition, u16),
    Jump(u8),
}

/// Operand a is register `a`; operand b is register `b`, or-ed with `immediate`.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub op: Op,
    pub a: u8,
    pub b: u8,
    pub immediate: u16,
}

// The opcodes that are neither an `Alu` nor a `Condition`.
const GET: u8 = 7;
const PUT: u8 = 8;
const LOAD: u8 = 9;
const MOVE: u8 = 10;
const JUMP: u8 = 15;

/// The width of each of the fields d, a and b.
const FIELD_BITS: u32 = 5;
/// A move keeps its count above this many bits of immediate.
const MOVE_IMMEDIATE_BITS: u32 = 13;
/// A branch keeps this many low bits of its target above its immediate, and the high bits in d.
const LOW_TARGET_BITS: u32 = ADDRESS_BITS - FIELD_BITS;
const BRANCH_IMMEDIATE_BITS: u32 = u16::BITS - LOW_TARGET_BITS;
/// A move keeps its sink in this many bits of d, below its source.
const SINK_BITS: u32 = 3;

impl Op {
    /// The bits of the immediate that are left for operand b.
    pub(crate) fn immediate_bits(self) -> u32 {
        match self {
            Op::Get(..) => 0,
            Op::Move(..) => MOVE_IMMEDIATE_BITS,
            Op::Branch(..) => BRANCH_IMMEDIATE_BITS,
            _ => u16::BITS,
        }
    }
}

impl Instruction {
    /// The 35-bit word: opcode, d, a, b and immediate.
    pub(crate) fn encode(self) -> u64 {
        let (opcode, d) = match self.op {
            Op::Alu(alu, d) => (alu as u8, d),
            Op::Get(_, d) => (GET, d),
            Op::Put(port) => (PUT, port as u8),
            Op::Load(d) => (LOAD, d),
            Op::Move(_, source, sink) => (MOVE, ((source as u8) << SINK_BITS) | sink as u8),
            Op::Branch(when, target) => (when as u8, (target >> LOW_TARGET_BITS) as u8),
            Op::Jump(d) => (JUMP, d),
        };
        let above_immediate = match self.op {
            Op::Get(port, _) => port as u32,
            Op::Move(count, ..) => count as u32,
            Op::Branch(_, target) => u32::from(target) % (1 << LOW_TARGET_BITS),
            _ => 0,
        };
        let immediate = (above_immediate << self.op.immediate_bits()) | u32::from(self.immediate);
        let fields = [opcode, d, self.a, self.b];
        let head = fields.iter().fold(0, |word, &field| (word << FIELD_BITS) | u64::from(field));
        (head << u16::BITS) | u64::from(immediate)
    }
}
