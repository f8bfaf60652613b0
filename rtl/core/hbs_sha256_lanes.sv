// The SHA-256 lanes on the hash bus, in groups of four. Each lane counts as a core there.
//
// A lane needs its group's control and memory for only a quarter of a block, so the four take turns of
// 17 ticks. All groups are in step. This module counts the ticks for them, and holds what is then the
// same for all: the round constants and the midstate.
module hbs_sha256_lanes
  import hbs_pkg::*;
  import hbs_sha256_pkg::*;
  import hbs_sha256_blocks_pkg::*;
#(
    parameter int LANES = 4
) (
    input  logic              clk_i,
    input  logic              flush_i,
    input  logic              wipe_i,
    input  logic              xmss_i,
    input  logic              n24_i,
    input  logic              churn_i,
    input  logic  [LANES-1:0] select_i,
    input  beat_t             beat_i,
    output logic              storing_o,  // a write to a lane, decided now, would meet its group's own
    output logic  [LANES-1:0] done_o,
    input  logic  [LANES-1:0] grant_i,
    output word_t [LANES-1:0] word_o,
    output logic  [LANES-1:0] active_o
);

  tick_t tick_q;
  lane_t turn_q;

  always_ff @(posedge clk_i) begin
    tick_q    <= tick_q == TickLast ? '0 : tick_q + 1'b1;
    storing_o <= tick_q inside {[TickStore - 5'd2 : TickStore + 5'd2]};
    if (tick_q == TickLast) turn_q <= turn_q + 1'b1;
    if (flush_i) begin
      tick_q    <= '0;
      turn_q    <= '0;
      storing_o <= '0;
    end
  end

  // ---- What lane l of every group needs, in the cycles of its block ----

  logic [GroupLanes-1:0] will_load_q, will_take_q;
  word_t [GroupLanes-1:0] constant_q;

  for (genvar l = 0; l < GroupLanes; l++) begin : g_lane
    logic its_turn;
    logic [5:0] round_q;
    word_t constant;

    assign its_turn = turn_q == lane_t'(l);

    hbs_sha256_constant u_constant (
        .round_i   (round_q),
        .constant_o(constant)
    );

    always_ff @(posedge clk_i) begin
      will_load_q[l] <= its_turn && tick_q inside {[TickBlock - 5'd2 : TickBlock + 5'd1]};
      if (tick_q == TickBlock) will_take_q[l] <= its_turn;
      if (tick_q == TickBlock - 5'd1 || flush_i) will_take_q[l] <= 1'b0;
      round_q       <= (its_turn && tick_q == TickBlock + 5'd1) ? '0 : round_q + 1'b1;
      constant_q[l] <= constant;
    end
  end

  // ---- The two halves of a state, a word of each in a tick. Half 0 is a to d, and a tick later. ----

  column_t [1:0] column_q;
  word_t [1:0] midstate;

  always_ff @(posedge clk_i) begin
    column_q[1] <= ~tick_q[1:0];
    column_q[0] <= column_q[1];
  end

  for (genvar half = 0; half < 2; half++) begin : g_half
    hbs_regfile #(
        .WORDS(4)
    ) u_midstate (
        .clk_i,
        .write_i     (beat_i.write && beat_i.addr[5:2] == {SlotMidstate, 1'(half)}),
        .write_addr_i(beat_i.addr[1:0]),
        .write_data_i(beat_i.data),
        .read_addr_i (column_q[half]),
        .read_data_o (midstate[half])
    );
  end

  for (genvar first = 0; first < LANES; first += GroupLanes) begin : g_group
    word_t word;

    assign word_o[first+:GroupLanes] = {GroupLanes{word}};

    hbs_sha256_lane_group u_group (
        .clk_i,
        .flush_i,
        .wipe_i,
        .xmss_i,
        .n24_i,
        .churn_i,
        .tick_i     (tick_q),
        .turn_i     (turn_q),
        .will_load_i(will_load_q),
        .will_take_i(will_take_q),
        .constant_i (constant_q),
        .column_i   (column_q),
        .midstate_i (midstate),
        .select_i   (select_i[first+:GroupLanes]),
        .beat_i,
        .done_o     (done_o[first+:GroupLanes]),
        .grant_i    (grant_i[first+:GroupLanes]),
        .word_o     (word),
        .active_o   (active_o[first+:GroupLanes])
    );
  end

endmodule
