//! The assembled program as a SystemVerilog ROM.

use crate::isa::{CoreKind, Instruction, ROM_WORDS, VERIFY_ONLY_ROM_WORDS};
use crate::program;

const WORDS_PER_LINE: usize = 6;

/// The text of `rtl/core/hbs_microcode.sv`.
pub fn rom() -> String {
    let sha256 = array(program(CoreKind::Sha256));
    let keccak = array(program(CoreKind::Keccak));
    format!(
        "// Assembled from crates/hbs-microcode/program/ by `cargo xtask microcode`. Do not edit.
module hbs_microcode
  import hbs_pkg::*;
#(
    parameter bit SIGNER = 1'b1,
    parameter core_e CORE = CoreSha256
) (
    input  logic        clk_i,
    input  logic [9:0]  addr_i,
    output logic [34:0] data_o
);

  localparam int Words = SIGNER ? {ROM_WORDS} : {VERIFY_ONLY_ROM_WORDS};

  localparam logic [34:0] Sha256Program{sha256};

  localparam logic [34:0] KeccakProgram{keccak};

  logic [34:0] rom[Words];

  initial begin
    for (int i = 0; i < Words; i++) begin
      if (CORE == CoreKeccak) rom[i] = i < $size(KeccakProgram) ? KeccakProgram[i] : '0;
      else rom[i] = i < $size(Sha256Program) ? Sha256Program[i] : '0;
    end
  end

  always_ff @(posedge clk_i) data_o <= rom[addr_i[$clog2(Words)-1:0]];

  // A verifier's program is shorter.
  logic unused;
  assign unused = addr_i[9];

endmodule
"
    )
}

/// An array's dimension and its value.
fn array(program: &[Instruction]) -> String {
    let literal = |instruction: &Instruction| format!("35'h{:09x}", instruction.encode());
    let words: Vec<_> = program.iter().map(literal).collect();
    let lines: Vec<_> = words.chunks(WORDS_PER_LINE).map(|line| line.join(", ")).collect();
    format!("[{}] = '{{\n    {}\n  }}", program.len(), lines.join(",\n    "))
}
