// The image core's SHA-256 datapath: two rounds a cycle, and a block every 34 cycles.
//
// A round makes two new words, and the other working variables are older values of these:
//
//   e[t+1] = e[t-3] + K[t] + W[t] + a[t-3] + sum1(e[t]) + choice(e[t], e[t-1], e[t-2])
//   a[t+1] = e[t+1] - a[t-3] + sum0(a[t]) + majority(a[t], a[t-1], a[t-2])
//
// The a half runs a cycle behind the e half. So every term but the last two is known early, and a
// cycle's longest path has only two adders.
//
// The same adders add the hash value H, in four more rounds that leave out all other terms:
// e[t+1] = e[t-3] + H and a[t+1] = a[t-3] + H. Their results are the new H, and also the working
// variables of the next block. An idle datapath holds zeros, so the same rounds load H after a pause.
//
// A block has the phases 0 to 33, and takes its words in phases 1 to 8. The e half adds H in phases
// 2 and 3, and then runs the block's rounds up to phase 1 of the next block.
module hbs_image_rounds
  import hbs_sha256_pkg::*;
(
    input  logic        clk_i,
    input  logic        clear_i,  // abandon any block, and set H to the initial value
    input  logic        ready_i,  // a whole block waits
    output logic        take_o,   // even_i and odd_i are the block's next two words
    input  word_t       even_i,
    input  word_t       odd_i,
    output logic        free_o,   // one word of the block is no longer needed
    output logic        idle_o,
    output word_t [7:0] hash_o    // H0 has index 0; valid while idle
);

  localparam int LastPhase = 33;
  localparam int BlockWords = 16;
  // The phase in which the first two round constants are added to their words.
  localparam int FirstConstants = 2;

  // ---- Control ----

  logic [5:0] phase_q;
  logic [4:0] adding_q;  // bit k is set in phases k and k + 1, also after the last block
  logic running_q, e_live_q, a_live_q, between;

  assign idle_o  = !running_q && adding_q == '0;
  assign between = idle_o || (running_q && phase_q == 6'(LastPhase));
  assign free_o  = running_q && phase_q < 6'(BlockWords);

  always_ff @(posedge clk_i) begin
    if (running_q) phase_q <= phase_q + 1'b1;
    if (between) begin
      phase_q   <= '0;
      running_q <= ready_i;
    end
    adding_q[0]   <= (between && (ready_i || running_q)) || (adding_q[0] && !adding_q[1]);
    adding_q[4:1] <= adding_q[3:0];
    take_o        <= running_q && phase_q < 6'(BlockWords / 2);
    e_live_q      <= !idle_o && (e_live_q || adding_q[1]);
    a_live_q      <= e_live_q;
    if (clear_i) begin
      phase_q   <= '0;
      running_q <= '0;
      adding_q  <= '0;
      take_o    <= '0;
      e_live_q  <= '0;
    end
  end

  // ---- The message schedule, as its even and its odd words, newest first ----

  // One bit of every second constant, by phase. As such tables they stay logic.
  function automatic logic [31:0] column(int parity, logic [4:0] position);
    for (int pair = 0; pair < 32; pair++) begin
      column[(pair+FirstConstants)%32] = RoundConstants[63-2*pair-parity][position];
    end
  endfunction

  word_t even_constant, odd_constant;

  for (genvar i = 0; i < 32; i++) begin : g_constant
    localparam logic [31:0] Even = column(0, 5'(i));
    localparam logic [31:0] Odd = column(1, 5'(i));
    assign even_constant[i] = Even[phase_q[4:0]];
    assign odd_constant[i]  = Odd[phase_q[4:0]];
  end

  // The delay lines have no reset or enable, so that they map to shift registers. An idle datapath
  // feeds them zeros, which clears them.
  word_t [5:0] even_q, odd_q;
  word_t even_oldest_q, odd_oldest_q, even_older_q, odd_older_q;

  always_ff @(posedge clk_i) begin
    even_oldest_q <= even_q[5] + sigma0(odd_q[5]);
    odd_oldest_q  <= odd_q[5] + sigma0(even_q[4]);
    even_older_q  <= even_oldest_q + odd_q[2];
    odd_older_q   <= odd_oldest_q + even_q[1];
    even_q        <= {even_q[4:0], take_o ? even_i : even_older_q + sigma1(even_q[0])};
    odd_q         <= {odd_q[4:0], take_o ? odd_i : odd_older_q + sigma1(odd_q[0])};
    if (!running_q) begin
      even_q[0] <= '0;
      odd_q[0]  <= '0;
    end
  end

  // ---- The rounds ----

  // A sum of three with one carry chain.
  function automatic word_t add3(word_t x, word_t y, word_t z);
    return (x ^ y ^ z) + (majority(x, y, z) << 1);
  endfunction

  function automatic word_t unless(logic adding, word_t x);
    return adding ? '0 : x;
  endfunction

  // e - a in a round, and H + a while H is added.
  function automatic word_t early_a(logic adding, word_t h, word_t e, word_t a);
    return 32'(({adding ? h : e, 1'b1} + {adding ? a : ~a, !adding}) >> 1);
  endfunction

  word_t [7:0] hash_q;
  word_t a_q, b_q, c_q, e_q, f_q, g_q;
  // "First" and "second" are the two rounds of a cycle.
  word_t first_kw_q, second_kw_q, first_early_e_q, second_hkw_q, first_early_a_q;
  word_t first_e, second_e, first_a, second_a, second_early_e, second_early_a, next_early_a;
  logic e_adds, a_adds;

  assign e_adds = adding_q[2];
  assign a_adds = adding_q[3];

  assign second_early_e = second_hkw_q + unless(e_adds, a_q);
  assign second_early_a = early_a(a_adds, hash_q[2], e_q, c_q);
  assign next_early_a   = early_a(e_adds, hash_q[3], first_e, b_q);

  assign first_e = add3(
      first_early_e_q, unless(e_adds, sum1(e_q)), unless(e_adds, choice(e_q, f_q, g_q))
  );
  assign second_e = add3(
      second_early_e, unless(e_adds, sum1(first_e)), unless(e_adds, choice(first_e, e_q, f_q))
  );
  assign first_a = add3(
      first_early_a_q, unless(a_adds, sum0(a_q)), unless(a_adds, majority(a_q, b_q, c_q))
  );
  assign second_a = add3(
      second_early_a, unless(a_adds, sum0(first_a)), unless(a_adds, majority(first_a, a_q, b_q))
  );

  always_ff @(posedge clk_i) begin
    first_kw_q      <= adding_q[0] ? hash_q[7] : even_q[0] + even_constant;
    second_kw_q     <= adding_q[0] ? hash_q[6] : odd_q[0] + odd_constant;
    first_early_e_q <= f_q + first_kw_q + unless(adding_q[1], first_a);
    second_hkw_q    <= e_q + second_kw_q;
    // The two early sums feed each other, so one of them must be cleared too.
    first_early_a_q <= e_live_q ? next_early_a : '0;

    e_q <= e_live_q ? second_e : '0;
    f_q <= e_live_q ? first_e : '0;
    g_q <= e_q;
    a_q <= a_live_q ? second_a : '0;
    b_q <= a_live_q ? first_a : '0;
    c_q <= a_q;
  end

  // H lies in four queues of two words. Each moves on as the adders read it, and again to take their
  // results.
  always_ff @(posedge clk_i) begin
    if (adding_q[0] || adding_q[3]) hash_q[7:4] <= {hash_q[5:4], f_q, e_q};
    if (adding_q[2] || adding_q[4]) {hash_q[3], hash_q[1]} <= {hash_q[1], b_q};
    if (adding_q[3] || adding_q[4]) {hash_q[2], hash_q[0]} <= {hash_q[0], a_q};
    if (clear_i) for (int i = 0; i < 8; i++) hash_q[i] <= InitialState[7-i];
  end

  assign hash_o = hash_q;

endmodule
