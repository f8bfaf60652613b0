// A RAM of 32-bit words with one write port and one registered read port. For an ASIC, replace this
// module with a macro; docs/asic.md says what the macro must do.
//
// A read of the word that is being written may return anything.
//
// This file is also Verilog-2005, because `cargo xtask export` copies it as it stands.
module hbs_ram #(
    parameter integer WORDS = 32,
    parameter integer BITS  = 5    // of an address
) (
    input  wire            clk_i,
    input  wire            write_i,
    input  wire [BITS-1:0] write_addr_i,
    input  wire [31:0]     write_data_i,
    input  wire            read_i,
    input  wire [BITS-1:0] read_addr_i,
    output reg  [31:0]     read_data_o   // holds until the next read
);

  (* no_rw_check *) reg [31:0] memory[0:WORDS-1];

  always @(posedge clk_i) begin
    if (write_i) memory[write_addr_i] <= write_data_i;
    if (read_i) read_data_o <= memory[read_addr_i];
  end

endmodule
