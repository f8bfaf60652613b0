//! The sequencer's instruction set. `rtl/core/hbs_pkg.sv` has the same encodings.

/// Declares an enum whose variants have a name in the assembly language.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($variant:ident $(= $code:literal)? : $name:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $type { $($variant $(= $code)?),* }

        impl $type {
            pub(crate) fn named(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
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
    KeyTake: "key_take", KeyReady: "key_ready", Fail: "fail", End: "end",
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
pub(crate) enum Op {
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
pub(crate) struct Instruction {
    pub op: Op,
    pub a: u8,
    pub b: u8,
    pub immediate: u16,
}

impl Instruction {
    /// The 35-bit word: opcode, d, a, b and immediate.
    pub(crate) fn encode(self) -> u64 {
        let (opcode, d, bits, extra) = match self.op {
            Op::Alu(alu, d) => (alu as u8, d, 16, 0),
            Op::Get(port, d) => (7, d, 0, port as u16),
            Op::Put(port) => (8, port as u8, 16, 0),
            Op::Load(d) => (9, d, 16, 0),
            Op::Move(count, source, sink) => {
                (10, (source as u8) << 3 | sink as u8, 13, (count as u16) << 13)
            }
            Op::Branch(when, target) => (when as u8, (target >> 5) as u8, 11, (target & 31) << 11),
            Op::Jump(d) => (15, d, 16, 0),
        };
        assert!(u32::from(self.immediate) >> bits == 0, "{self:?} has too large an immediate");
        let fields = [opcode, d, self.a, self.b];
        let head = fields.iter().fold(0, |word, &field| word << 5 | u64::from(field));
        head << 16 | u64::from(self.immediate | extra)
    }
}
