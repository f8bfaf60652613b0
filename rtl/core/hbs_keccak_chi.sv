// One word of a Keccak round: chi of three neighbouring words, each with what theta adds to it.
(* keep_hierarchy *)
module hbs_keccak_chi (
    input  logic [2:0][63:0] word_i,
    input  logic [2:0][63:0] effect_i,
    output logic [63:0]      word_o
);

  logic [2:0][63:0] sum;

  assign sum = word_i ^ effect_i;
  assign word_o = sum[0] ^ (~sum[1] & sum[2]);

endmodule
