//! The microprogram that both the RTL and the emulator run.

mod assembler;
pub(crate) mod isa;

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

/// The program for SHA-256 cores, and the one for Keccak cores.
pub(crate) static PROGRAMS: LazyLock<[Vec<Instruction>; 2]> = LazyLock::new(|| {
    [false, true].map(|keccak| {
        let (program, symbols) = assembler::assemble(&SOURCES, keccak);
        assert!(program.len() <= WORDS, "the microprogram has {} words", program.len());
        assert!(symbols["seed_command"] as usize <= VERIFY_ONLY_WORDS, "too much for a verifier");
        program
    })
});

/// The text of `rtl/core/hbs_microcode.sv`: the assembled microprogram as a ROM.
pub fn microcode_rom() -> String {
    let [sha256, keccak] = PROGRAMS.each_ref().map(|program| {
        let word = |instruction: &Instruction| format!("35'h{:09x}", instruction.encode());
        let words: Vec<_> = program.iter().map(word).collect();
        let lines: Vec<_> = words.chunks(6).map(|line| line.join(", ")).collect();
        format!("[{}] = '{{\n    {}\n  }}", program.len(), lines.join(",\n    "))
    });
    format!(
        "// Assembled from crates/hbs-emu/microcode/. Do not edit. To update it, run
//   HBS_UPDATE=1 cargo test -p hbs-sim --test microcode
module hbs_microcode #(
    parameter bit SIGNER = 1'b1,
    parameter bit KECCAK = 1'b0
) (
    input  logic        clk_i,
    input  logic [9:0]  addr_i,
    output logic [34:0] data_o
);

  localparam int Words = SIGNER ? {WORDS} : {VERIFY_ONLY_WORDS};

  localparam logic [34:0] Sha256Program{sha256};

  localparam logic [34:0] KeccakProgram{keccak};

  logic [34:0] rom[Words];

  initial begin
    for (int i = 0; i < Words; i++) begin
      if (KECCAK) rom[i] = i < $size(KeccakProgram) ? KeccakProgram[i] : '0;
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
