// The SHA-256 datapath (FIPS 180-4, section 6.2.2): one round a cycle, with the message entering a
// word at a time.
//
// Message word t enters two cycles before round t. The working variable h is not stored: its sum
// with the round constant and the schedule word is formed a cycle early, from g. The state enters
// and leaves in two columns, through a and e, last word first.
module hbs_sha256 (
    input  logic        clk_i,
    input  logic        take_i,      // word_i is the next schedule word
    input  logic [31:0] word_i,
    input  logic        rewind_i,    // word_i is word 0
    input  logic        load_i,      // shift load_a_i and load_e_i in
    input  logic [31:0] load_a_i,
    input  logic [31:0] load_e_i,
    input  logic        preset_h_i,  // the cycle before preset_i
    input  logic        preset_i,    // set the state to the initial value at once
    output logic [31:0] a_o,
    output logic [31:0] e_o
);

  localparam logic [64*32-1:0] RoundConstants = {
    32'h428a2f98, 32'h71374491, 32'hb5c0fbcf, 32'he9b5dba5,
    32'h3956c25b, 32'h59f111f1, 32'h923f82a4, 32'hab1c5ed5,
    32'hd807aa98, 32'h12835b01, 32'h243185be, 32'h550c7dc3,
    32'h72be5d74, 32'h80deb1fe, 32'h9bdc06a7, 32'hc19bf174,
    32'he49b69c1, 32'hefbe4786, 32'h0fc19dc6, 32'h240ca1cc,
    32'h2de92c6f, 32'h4a7484aa, 32'h5cb0a9dc, 32'h76f988da,
    32'h983e5152, 32'ha831c66d, 32'hb00327c8, 32'hbf597fc7,
    32'hc6e00bf3, 32'hd5a79147, 32'h06ca6351, 32'h14292967,
    32'h27b70a85, 32'h2e1b2138, 32'h4d2c6dfc, 32'h53380d13,
    32'h650a7354, 32'h766a0abb, 32'h81c2c92e, 32'h92722c85,
    32'ha2bfe8a1, 32'ha81a664b, 32'hc24b8b70, 32'hc76c51a3,
    32'hd192e819, 32'hd6990624, 32'hf40e3585, 32'h106aa070,
    32'h19a4c116, 32'h1e376c08, 32'h2748774c, 32'h34b0bcb5,
    32'h391c0cb3, 32'h4ed8aa4a, 32'h5b9cca4f, 32'h682e6ff3,
    32'h748f82ee, 32'h78a5636f, 32'h84c87814, 32'h8cc70208,
    32'h90befffa, 32'ha4506ceb, 32'hbef9a3f7, 32'hc67178f2
  };

  // One bit of all 64 constants. As 32 such tables they stay logic and take no block RAM.
  function automatic logic [63:0] column(int position);
    for (int t = 0; t < 64; t++) column[t] = RoundConstants[(63-t)*32+position];
  endfunction

  function automatic logic [31:0] rotate(logic [31:0] x, int by);
    return (x >> by) | (x << (32 - by));
  endfunction

  logic [5:0] round_q;
  logic [31:0] constant;

  for (genvar i = 0; i < 32; i++) begin : g_constant
    localparam logic [63:0] Column = column(i);
    assign constant[i] = Column[round_q];
  end

  // The delay line has no reset or enable, so that it maps to shift registers. An idle core feeds
  // it zeros, which clears it.
  logic [13:0][31:0] w_q;
  logic [31:0] oldest_q, older_q, sigma0, sigma1, schedule;

  assign sigma0 = rotate(w_q[12], 7) ^ rotate(w_q[12], 18) ^ (w_q[12] >> 3);
  assign sigma1 = rotate(w_q[1], 17) ^ rotate(w_q[1], 19) ^ (w_q[1] >> 10);
  assign schedule = sigma1 + older_q;

  always_ff @(posedge clk_i) begin
    round_q  <= rewind_i ? '0 : round_q + 1'b1;
    w_q      <= {w_q[12:0], take_i ? word_i : schedule};
    oldest_q <= sigma0 + w_q[13];
    older_q  <= oldest_q + w_q[5];
  end

  logic [31:0] a_q, b_q, c_q, d_q, e_q, f_q, g_q, hkw_q;
  logic [31:0] sum0, sum1, choice, majority, gw, partial, t1, t2, next_a, next_e;

  assign sum0     = rotate(a_q, 2) ^ rotate(a_q, 13) ^ rotate(a_q, 22);
  assign sum1     = rotate(e_q, 6) ^ rotate(e_q, 11) ^ rotate(e_q, 25);
  assign choice   = (e_q & f_q) | (~e_q & g_q);
  assign majority = (a_q & b_q) | (c_q & (a_q | b_q));

  assign gw       = g_q + w_q[0];
  assign partial  = hkw_q + choice;
  assign t1       = partial + sum1;
  assign t2       = sum0 + majority;
  assign next_a   = t1 + t2;
  assign next_e   = t1 + d_q;

  always_ff @(posedge clk_i) begin
    hkw_q <= gw + constant;
    if (preset_i) begin
      a_q <= 32'h6a09e667;
      b_q <= 32'hbb67ae85;
      c_q <= 32'h3c6ef372;
      d_q <= 32'ha54ff53a;
      e_q <= 32'h510e527f;
      f_q <= 32'h9b05688c;
      g_q <= 32'h1f83d9ab;
    end else begin
      a_q <= load_i ? load_a_i : next_a;
      b_q <= a_q;
      c_q <= b_q;
      d_q <= c_q;
      e_q <= load_i ? load_e_i : next_e;
      f_q <= e_q;
      g_q <= preset_h_i ? 32'h5be0cd19 : f_q;
    end
  end

  assign a_o = a_q;
  assign e_o = e_q;

endmodule
