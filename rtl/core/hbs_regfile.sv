// A small memory with one write port, and read ports that answer in the same cycle.
// An FPGA makes it of LUTs. For an ASIC, leave it to flip-flops or replace it with a macro.
module hbs_regfile #(
    parameter int WORDS = 32,
    parameter int READS = 1,
    parameter int WIDTH = 32
) (
    input  logic                                clk_i,
    input  logic                                write_i,
    input  logic [$clog2(WORDS)-1:0]            write_addr_i,
    input  logic [WIDTH-1:0]                    write_data_i,
    input  logic [READS-1:0][$clog2(WORDS)-1:0] read_addr_i,
    output logic [READS-1:0][WIDTH-1:0]         read_data_o
);

  logic [WIDTH-1:0] memory[WORDS];

  always_ff @(posedge clk_i) if (write_i) memory[write_addr_i] <= write_data_i;

  for (genvar port = 0; port < READS; port++) begin : g_read
    assign read_data_o[port] = memory[read_addr_i[port]];
  end

endmodule
