// One stage of a ring of Keccak lanes: a round and its register.
//
// Theta's sum is made anew for each of chi's inputs, so a bit of the result is one LUT of six inputs.
// The two submodules keep their boundaries, or a mapper that seeks speed would spread the round over
// nearly twice as many LUTs.
module hbs_keccak_stage
  import hbs_keccak_pkg::*;
(
    input  logic              clk_i,
    input  logic [24:0][63:0] state_i,
    input  logic [4:0]        round_i,
    output logic [24:0][63:0] state_o,
    output logic [4:0]        round_o,  // the next round
    output logic              active_o
);

  logic [24:0][63:0] mixed, rounded;
  logic [4:0][63:0] parity;
  logic [63:0] effect[5], moved[25], moved_effect[25], constant;

  hbs_keccak_parity u_parity (
      .state_i,
      .parity_o(parity)
  );

  for (genvar i = 0; i < 64; i++) begin : g_constant
    localparam logic [31:0] Bits = (i & (i + 1)) == 0 ? constant_bits($clog2(i + 1)) : '0;
    assign constant[i] = Bits[round_i];
  end

  for (genvar x = 0; x < 5; x++) begin : g_column
    assign effect[x] = parity[(x+4)%5] ^ rotate(parity[(x+1)%5], 1);
    for (genvar y = 0; y < 5; y++) begin : g_word
      localparam int By = rotation(x + 5 * y);
      localparam int To = y + 5 * ((2 * x + 3 * y) % 5);
      assign moved[To] = rotate(state_i[x+5*y], By);
      assign moved_effect[To] = rotate(effect[x], By);

      hbs_keccak_chi u_chi (
          .word_i  ({moved[(x+2)%5+5*y], moved[(x+1)%5+5*y], moved[x+5*y]}),
          .effect_i({moved_effect[(x+2)%5+5*y], moved_effect[(x+1)%5+5*y], moved_effect[x+5*y]}),
          .word_o  (mixed[x+5*y])
      );
    end
  end

  assign rounded = {mixed[24:1], mixed[0] ^ constant};

  always_ff @(posedge clk_i) begin
    state_o  <= rounded;
    round_o  <= round_i + 1'b1;
    active_o <= rounded != state_o;
  end

endmodule
