//! The assembled program as a SystemVerilog ROM.

use crate::assembled;
use crate::isa::{ADDRESS_BITS, CoreKind, Instruction};

/// Each kind of core, with its name in `hbs_pkg::core_e`.
const CORES: [(CoreKind, &str); 2] =
    [(CoreKind::Sha256, "CoreSha256"), (CoreKind::Keccak, "CoreKeccak")];
const WORDS_PER_LINE: usize = 3;

/// The text of `rtl/core/hbs_microcode.sv`.
pub fn rom() -> String {
    let builds = CORES.into_iter().flat_map(|(core, name)| {
        let program = assembled(core);
        let label = name.trim_start_matches("Core").to_lowercase();
        let whole = &program.instructions[..];
        let verifier = &whole[..program.verifier_words()];
        [
            table(&format!("CORE == {name} && SIGNER"), &format!("{label}_signer"), whole),
            table(&format!("CORE == {name}"), &format!("{label}_verifier"), verifier),
        ]
    });
    let builds = Vec::from_iter(builds).join(" else ");
    format!(
        "// Assembled from crates/hbs-microcode/program/ by `cargo xtask microcode`. Do not edit.
module hbs_microcode
  import hbs_pkg::*;
#(
    parameter bit SIGNER = 1'b1,
    parameter core_e CORE = CoreSha256
) (
    input  logic        clk_i,
    input  pc_t         addr_i,
    output pc_t         mask_o,  // the bits of an address that this build's program needs
    output logic [34:0] data_o
);

  {builds}

  logic unused;
  assign unused = ^addr_i;

endmodule
"
    )
}

/// One build's branch of the generate block. Its `case` has only the address bits that `program`
/// needs, since Yosys makes a memory with a word for each value of them.
fn table(condition: &str, label: &str, program: &[Instruction]) -> String {
    let bits = program.len().next_power_of_two().ilog2();
    let item = |(address, instruction): (usize, &Instruction)| {
        format!("{bits}'h{address:03x}: word = 35'h{:09x};", instruction.encode())
    };
    let items: Vec<_> = program.iter().enumerate().map(item).collect();
    let lines: Vec<_> = items.chunks(WORDS_PER_LINE).map(|line| line.join(" ")).collect();
    format!(
        "if ({condition}) begin : g_{label}
    logic [34:0] word;

    assign mask_o = {ADDRESS_BITS}'h{mask:03x};
    always_ff @(posedge clk_i) data_o <= word;

    always_comb begin
      case (addr_i[{top}:0])
        {lines}
        default: word = '0;
      endcase
    end
  end",
        mask = (1 << bits) - 1,
        top = bits - 1,
        lines = lines.join("\n        "),
    )
}
