// One round of Keccak-f[1600]. Lane (x, y) is element x + 5y.
module hbs_keccak_round (
    input  logic [24:0][63:0] state_i,
    input  logic [4:0]        round_i,  // rounds beyond 23 continue the sequence of constants
    output logic [24:0][63:0] state_o
);

  function automatic logic [63:0] rotate(logic [63:0] lane, int by);
    return (lane << by) | (lane >> (64 - by));
  endfunction

  // FIPS 202, algorithm 2.
  function automatic int rotation(int lane);
    int x = 1, y = 0, next_y;
    rotation = 0;
    for (int t = 0; t < 24; t++) begin
      if (x + 5 * y == lane) rotation = ((t + 1) * (t + 2) / 2) % 64;
      next_y = (2 * x + 3 * y) % 5;
      x = y;
      y = next_y;
    end
  endfunction

  // Bit 2^j - 1 of each round's constant. FIPS 202, algorithm 5.
  function automatic logic [31:0] constant_bits(int j);
    logic [7:0] lfsr = 8'h01;
    constant_bits = '0;
    for (int t = 0; t < 32 * 7; t++) begin
      if (t % 7 == j) constant_bits[t/7] = lfsr[0];
      lfsr = (lfsr << 1) ^ (lfsr[7] ? 8'h71 : 8'h00);
    end
  endfunction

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
