//! The microprogram of the hbs accelerator, and its assembler.
//!
//! The accelerator's sequencer runs this program to check operands, build trees and do BDS
//! traversal. Its source is in `program/`. The RTL holds it as a ROM, and `hbs-emu` runs the same
//! instructions. After an edit, `cargo xtask microcode` writes the ROM again.
//!
//! ```
//! assert!(hbs_microcode::rom().contains("module hbs_microcode"));
//! ```

mod assembler;
mod constants;
// For `hbs-emu` of the same version. The instruction set follows the RTL, and changes with it.
#[doc(hidden)]
pub mod isa;
mod rom;

use std::sync::LazyLock;

use assembler::{Program, Source};
use isa::{CoreKind, Instruction};
pub use rom::rom;

macro_rules! source {
    ($name:literal) => {
        Source { name: $name, text: include_str!(concat!("../program/", $name)) }
    };
}

/// In the order of their addresses. The commands that use a seed come last.
const SOURCES: &[Source] = &[
    source!("symbols.asm"),
    source!("control.asm"),
    source!("hashing.asm"),
    source!("public.asm"),
    source!("trees.asm"),
    source!("signer.asm"),
    source!("left_leaves.asm"),
];

/// The first label that a verify-only build never reaches.
const FIRST_SEED_LABEL: &str = "seed_command";

impl Program {
    /// The words that a verify-only build keeps.
    fn verifier_words(&self) -> usize {
        self.symbols[FIRST_SEED_LABEL] as usize
    }
}

/// The program for one kind of hash core.
#[doc(hidden)]
pub fn program(core: CoreKind) -> &'static [Instruction] {
    &assembled(core).instructions
}

fn assembled(core: CoreKind) -> &'static Program {
    static SHA256: LazyLock<Program> = LazyLock::new(|| assemble(CoreKind::Sha256));
    static KECCAK: LazyLock<Program> = LazyLock::new(|| assemble(CoreKind::Keccak));
    match core {
        CoreKind::Sha256 => &SHA256,
        CoreKind::Keccak => &KECCAK,
    }
}

/// The sources are this crate's own, so a mistake in them is a panic.
fn assemble(core: CoreKind) -> Program {
    assembler::assemble(SOURCES, core).unwrap_or_else(|error| panic!("{error}"))
}
