// The SHA-256 datapath (FIPS 180-4, section 6.2.2): one round a cycle, with the message entering a
// word at a time.
//
// Message word t enters two cycles before round t. The working variable h is not stored: its sum
// with the round constant and the schedule word is formed a cycle early, from g. The state enters
// and leaves in two columns, through a and e, last word first.
//
// With SKIP a preset gives the state after round 0, and not the one before. That serves a message
// whose word 0 is that of the last one for which keep_i was raised.
module hbs_sha256
  import hbs_sha256_pkg::*;
#(
    parameter bit SKIP = 1'b0
) (
    input  logic        clk_i,
    input  logic        forget_i,    // SKIP: clear what keep_i kept
    input  logic        keep_i,      // SKIP: round 0 has just ended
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

  logic [5:0] round_q;
  word_t constant;

  hbs_sha256_constant u_constant (
      .round_i   (round_q),
      .constant_o(constant)
  );

  // The delay line has no reset or enable, so that it maps to shift registers. An idle core feeds
  // it zeros, which clears it.
  logic [13:0][31:0] w_q;
  word_t oldest_q, older_q, schedule;

  assign schedule = sigma1(w_q[1]) + older_q;

  always_ff @(posedge clk_i) begin
    round_q  <= rewind_i ? '0 : round_q + 1'b1;
    w_q      <= {w_q[12:0], take_i ? word_i : schedule};
    oldest_q <= sigma0(w_q[12]) + w_q[13];
    older_q  <= oldest_q + w_q[5];
  end

  logic [31:0] a_q, b_q, c_q, d_q, e_q, f_q, g_q, hkw_q;
  word_t gw, partial, t1, t2, next_a, next_e;

  assign gw      = g_q + w_q[0];
  assign partial = hkw_q + choice(e_q, f_q, g_q);
  assign t1      = partial + sum1(e_q);
  assign t2      = sum0(a_q) + majority(a_q, b_q, c_q);
  assign next_a  = t1 + t2;
  assign next_e  = t1 + d_q;

  logic [7:0][31:0] preset;

  if (SKIP) begin : g_skip
    logic [31:0] kept_a_q, kept_e_q;

    always_ff @(posedge clk_i) begin
      if (keep_i) {kept_a_q, kept_e_q} <= {a_q, e_q};
      if (forget_i) {kept_a_q, kept_e_q} <= '0;
    end

    assign preset = {kept_a_q, InitialState[7:5], kept_e_q, InitialState[3:1]};
  end else begin : g_whole
    logic unused;
    assign unused = forget_i ^ keep_i;
    assign preset = InitialState;
  end

  always_ff @(posedge clk_i) begin
    hkw_q <= gw + constant;
    if (preset_i) begin
      {a_q, b_q, c_q, d_q, e_q, f_q, g_q} <= preset[7:1];
    end else begin
      a_q <= load_i ? load_a_i : next_a;
      b_q <= a_q;
      c_q <= b_q;
      d_q <= c_q;
      e_q <= load_i ? load_e_i : next_e;
      f_q <= e_q;
      g_q <= preset_h_i ? preset[0] : f_q;
    end
  end

  assign a_o = a_q;
  assign e_o = e_q;

endmodule
