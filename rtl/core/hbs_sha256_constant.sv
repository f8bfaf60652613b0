// SHA-256's round constants, as 32 tables of one bit. So they stay logic and take no block RAM.
module hbs_sha256_constant
  import hbs_sha256_pkg::*;
(
    input  logic [5:0] round_i,
    output word_t      constant_o
);

  function automatic logic [63:0] column(logic [4:0] position);
    for (int t = 0; t < 64; t++) column[t] = RoundConstants[63-t][position];
  endfunction

  for (genvar i = 0; i < 32; i++) begin : g_bit
    localparam logic [63:0] Column = column(5'(i));
    assign constant_o[i] = Column[round_i];
  end

endmodule
