// The SHA-256 lanes on the hash bus, in groups of four. Each lane counts as a core there.
//
// A lane needs its group's control and memory for only a quarter of a block, so the four take turns of
// 17 ticks. All groups are in step, so this module holds the round constants and the midstate for all.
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

  tick_t tick;
  lane_t turn;
  column_t [1:0] column_q;  // a tick ahead of the groups' own
  word_t [GroupLanes-1:0] constant_q;
  word_t [1:0] midstate, midstate_q;

  hbs_sha256_lane_turns u_turns (
      .clk_i,
      .flush_i,
      .tick_o(tick),
      .turn_o(turn)
  );

  always_ff @(posedge clk_i) begin
    // A word reaches a group's memory two cycles after it is decided. Half 0 is stored a tick late.
    storing_o   <= tick inside {[TickStore - 5'd3 : TickStore + 5'd1]} && !flush_i;
    column_q[1] <= tick == TickLast ? '1 : ~(tick[1:0] + 1'b1);
    column_q[0] <= column_q[1];
    midstate_q  <= midstate;
  end

  for (genvar l = 0; l < GroupLanes; l++) begin : g_lane
    logic [5:0] round_q;
    word_t constant;

    hbs_sha256_constant u_constant (
        .round_i   (round_q),
        .constant_o(constant)
    );

    always_ff @(posedge clk_i) begin
      round_q       <= (turn == lane_t'(l) && tick == TickBlock + 5'd1) ? '0 : round_q + 1'b1;
      constant_q[l] <= constant;
    end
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
        .constant_i(constant_q),
        .midstate_i(midstate_q),
        .select_i  (select_i[first+:GroupLanes]),
        .beat_i,
        .done_o    (done_o[first+:GroupLanes]),
        .grant_i   (grant_i[first+:GroupLanes]),
        .word_o    (word),
        .active_o  (active_o[first+:GroupLanes])
    );
  end

endmodule
