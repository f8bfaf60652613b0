// The parity of each column of a Keccak state: C of FIPS 202, algorithm 1.
(* keep_hierarchy *)
module hbs_keccak_parity (
    input  logic [24:0][63:0] state_i,
    output logic [4:0][63:0]  parity_o
);

  for (genvar x = 0; x < 5; x++) begin : g_column
    assign parity_o[x] = state_i[x] ^ state_i[x+5] ^ state_i[x+10] ^ state_i[x+15] ^ state_i[x+20];
  end

endmodule
