// A lane: SHA-256's rounds and message schedule (FIPS 180-4, section 6.2.2), and nothing else. It is
// ten adders. Each has one plain operand, so that the logic of the other fits in the adder's own LUTs.
// The state and the message enter through those adders too, while the plain operand is held at zero.
//
// A block takes 68 cycles. The half e to h loads in cycles 0 to 3, last word first, and runs round t
// in cycle t + 4. Its result shows on e_o in cycles 65 to 68. The half a to d does the same a cycle later.
module hbs_sha256_lane
  import hbs_sha256_pkg::*;
(
    input  logic        clk_i,
    input  logic        awake_i,       // else the lane clears itself and stands still
    input  logic        will_load_i,   // cycles -1 to 2
    input  logic [31:0] load_e_i,
    input  logic [31:0] load_a_i,
    input  logic        will_take_i,   // cycles 1 to 16
    input  logic [31:0] word_i,        // message word t, in cycle t + 2
    input  logic [31:0] constant_i,    // round constant t, in cycle t + 3
    output logic [31:0] a_o,
    output logic [31:0] e_o,
    output logic        active_o
);

  logic rest_q, take_q, load_e_q, load_a_q;

  always_ff @(posedge clk_i) begin
    rest_q   <= !awake_i;
    take_q   <= will_take_i && awake_i;
    load_e_q <= will_load_i && awake_i;
    load_a_q <= load_e_q;
  end

  // ---- The message schedule. Its delay line has a reset, and so takes flip-flops and no LUTs. ----

  logic [13:0][31:0] w_q;
  logic [31:0] oldest_q, older_q, next_w;

  assign next_w = older_q + (take_q ? word_i : sigma1(w_q[1]));

  always_ff @(posedge clk_i) begin
    w_q      <= rest_q ? '0 : {w_q[12:0], next_w};
    oldest_q <= w_q[13] + sigma0(w_q[12]);
    older_q  <= will_take_i ? '0 : oldest_q + w_q[5];
  end

  // ---- The rounds. h is not stored, as in hbs_sha256, and the late half's c is this round's d. ----

  logic [31:0] a_q, b_q, c_q, e_q, f_q, g_q, hkw_q, t1_q, t1, next_e, next_a;
  // Yosys merges a sum that only feeds another into a tree of compressors, which is larger. It leaves
  // a sum alone whose carry is kept.
  (* keep *) logic [32:0] hw, hkw_choice, t1_majority;

  assign hw          = 33'(g_q) + 33'(w_q[0]);
  assign hkw_choice  = 33'(hkw_q) + 33'(load_e_q ? '0 : choice(e_q, f_q, g_q));
  assign t1          = hkw_choice[31:0] + (load_e_q ? '0 : sum1(e_q));
  assign next_e      = t1 + (load_e_q ? load_e_i : c_q);
  assign t1_majority = 33'(t1_q) + 33'(load_a_q ? '0 : majority(a_q, b_q, c_q));
  assign next_a      = t1_majority[31:0] + (load_a_q ? load_a_i : sum0(a_q));

  always_ff @(posedge clk_i) begin
    hkw_q <= (will_load_i || rest_q) ? '0 : hw[31:0] + constant_i;
    t1_q  <= t1;
    a_q   <= rest_q ? '0 : next_a;
    b_q   <= a_q;
    c_q   <= b_q;
    e_q   <= rest_q ? '0 : next_e;
    f_q   <= e_q;
    g_q   <= f_q;
  end

  assign a_o = a_q;
  assign e_o = e_q;
  assign active_o = a_q != b_q;

  logic unused_carries;
  assign unused_carries = ^{hw[32], hkw_choice[32], t1_majority[32]};

endmodule
