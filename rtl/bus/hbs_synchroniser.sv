// Brings pins that change at any time into the domain of clk_i, each on its own and two cycles late.
// For an ASIC, replace this module with the library's synchroniser cell.
module hbs_synchroniser #(
    parameter int WIDTH = 1
) (
    input  logic             clk_i,
    input  logic [WIDTH-1:0] pins_i,
    output logic [WIDTH-1:0] levels_o
);

  (* ASYNC_REG = "TRUE", altera_attribute = "-name SYNCHRONIZER_IDENTIFICATION FORCED", syn_preserve = 1 *)
  logic [WIDTH-1:0] first_q, second_q;

  always_ff @(posedge clk_i) begin
    first_q  <= pins_i;
    second_q <= first_q;
  end

  assign levels_o = second_q;

endmodule
