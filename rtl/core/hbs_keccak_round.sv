// One round of Keccak-f[1600]. Lane (x, y) is element x + 5y.
module hbs_keccak_round
  import hbs_keccak_pkg::*;
(
    input  logic [24:0][63:0] state_i,
    input  logic [4:0]        round_i,  // rounds beyond 23 continue the sequence of constants
    output logic [24:0][63:0] state_o
);

  logic [63:0] parity[5], moved[25], constant;

  for (genvar i = 0; i < 64; i++) begin : g_constant
    localparam logic [31:0] Bits = (i & (i + 1)) == 0 ? constant_bits($clog2(i + 1)) : '0;
    assign constant[i] = Bits[round_i];
  end

  for (genvar x = 0; x < 5; x++) begin : g_column
    assign parity[x] = state_i[x] ^ state_i[x+5] ^ state_i[x+10] ^ state_i[x+15] ^ state_i[x+20];
    for (genvar y = 0; y < 5; y++) begin : g_lane
      localparam int By = rotation(x + 5 * y);
      assign moved[y+5*((2*x+3*y)%5)] =
          rotate(state_i[x+5*y] ^ parity[(x+4)%5] ^ rotate(parity[(x+1)%5], 1), By);
      assign state_o[x+5*y] =
          moved[x+5*y] ^ (~moved[(x+1)%5+5*y] & moved[(x+2)%5+5*y]) ^ (x + y == 0 ? constant : '0);
    end
  end

endmodule
