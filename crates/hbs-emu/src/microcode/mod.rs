//! The microprogram that both the RTL and the emulator run.

mod assembler;
pub(crate) mod isa;

use std::fmt::Write;
use std::sync::LazyLock;

use isa::Instruction;

const SOURCES: [&str; 6] = [
    include_str!("../../microcode/symbols.asm"),
    include_str!("../../microcode/control.asm"),
    include_str!("../../microcode/hashing.asm"),
    include_str!("../../microcode/public.asm"),
    include_str!("../../microcode/trees.asm"),
    include_str!("../../microcode/signer.asm"),
];

/// Words of program memory with and without the signer.
const WORDS: usize = 1024;
const VERIFY_ONLY_WORDS: usize = 512;

pub(crate) static PROGRAM: LazyLock<Vec<Instruction>> = LazyLock::new(|| {
    let (program, symbols) = assembler::assemble(&SOURCES);
    assert!(program.len() <= WORDS, "the microprogram has {} words", program.len());
    assert!(symbols["seed_command"] as usize <= VERIFY_ONLY_WORDS, "too much for a verifier");
    program
});

/// The text of `rtl/core/hbs_microcode.sv`: the assembled microprogram as a ROM.
pub fn microcode_rom() -> String {
    let mut text = format!(
        "// Assembled from crates/hbs-emu/microcode/. Do not edit. To update it, run
//   HBS_UPDATE=1 cargo test -p hbs-emu --test microcode
module hbs_microcode #(
    parameter bit SIGNER = 1'b1
) (
    input  logic        clk_i,
    input  logic [9:0]  addr_i,
    output logic [34:0] data_o
);

  localparam int Words = SIGNER ? {WORDS} : {VERIFY_ONLY_WORDS};
  localparam logic [34:0] Program[{WORDS}] = '{{"
    );
    for address in 0..WORDS {
        let word = PROGRAM.get(address).map_or(0, |instruction| instruction.encode());
        let gap = if address % 6 == 0 { "\n    " } else { " " };
        let comma = if address + 1 < WORDS { "," } else { "" };
        write!(text, "{gap}35'h{word:09x}{comma}").expect("a String takes any write");
    }
    text + "
  };

  logic [34:0] rom[Words];
  initial for (int i = 0; i < Words; i++) rom[i] = Program[i];
  always_ff @(posedge clk_i) data_o <= rom[addr_i[$clog2(Words)-1:0]];

  logic unused;
  assign unused = addr_i[9];

endmodule
"
}
