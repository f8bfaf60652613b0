// Four lanes with their jobs, their memory and one feed-forward adder. In a lane's turn, the group
// stores the result of its old block and loads the state for its new one. For the half e to h:
//
//   ticks 1 to 4  read the old block's initial state    ticks 5 to 8  read the new block's
//   ticks 3 to 6  take the lane's working variables     ticks 6 to 9  the lane loads it
//   ticks 4 to 7  add the two, and store the sum
module hbs_sha256_lane_group
  import hbs_pkg::*;
  import hbs_sha256_pkg::*;
  import hbs_sha256_blocks_pkg::*;
(
    input  logic                     clk_i,
    input  logic                     flush_i,
    input  logic                     wipe_i,       // the 64 addresses of a core reach all four lanes' words
    input  logic                     xmss_i,
    input  logic                     n24_i,
    input  logic                     churn_i,
    input  tick_t                    tick_i,
    input  lane_t                    turn_i,
    input  logic    [GroupLanes-1:0] will_load_i,
    input  logic    [GroupLanes-1:0] will_take_i,
    input  word_t   [GroupLanes-1:0] constant_i,
    input  column_t [1:0]            column_i,     // the words of the initial state that are read
    input  word_t   [1:0]            midstate_i,
    input  logic    [GroupLanes-1:0] select_i,
    input  beat_t                    beat_i,
    output logic    [GroupLanes-1:0] done_o,
    input  logic    [GroupLanes-1:0] grant_i,      // the result follows on word_o, from three cycles later
    output word_t                    word_o,
    output logic    [GroupLanes-1:0] active_o
);

  function automatic lane_t lane_of(logic [GroupLanes-1:0] one);
    lane_of = '0;
    for (int l = 0; l < GroupLanes; l++) if (one[l]) lane_of |= lane_t'(l);
  endfunction

  // ---- The jobs. Each keeps the leaf that was last written before it, so leaves can overlap. ----

  typedef struct packed {
    logic       seeded;
    logic [7:0] from;
    logic [7:0] to;
  } span_t;

  typedef struct packed {
    leaf_t      leaf;
    logic [8:0] chain;
  } position_t;

  span_t spans[GroupLanes];
  position_t positions[GroupLanes];
  position_t position_q;
  job_t job_q;
  leaf_t leaf_q;
  lane_t message_lane, job_lane_q;
  block_t old_block, new_block;
  logic [GroupLanes-1:0] pending_q, busy_q;
  logic written, go_q, starts, ends;

  assign written = beat_i.write && (|select_i);

  always_ff @(posedge clk_i) begin
    if (written && beat_i.addr == leaf_word(xmss_i)) leaf_q <= leaf_t'(beat_i.data);
    go_q       <= beat_i.go && (|select_i);
    job_q      <= beat_i.job;
    job_lane_q <= lane_of(select_i);
    position_q <= positions[message_lane];
    if (go_q) begin
      spans[job_lane_q]     <= '{seeded: job_q.kind == KindSeededChain, from: job_q.from, to: job_q.to};
      positions[job_lane_q] <= '{leaf: leaf_q, chain: job_q.chain};
    end

    for (int l = 0; l < GroupLanes; l++) begin
      if (tick_i == TickBlock - 5'd1 && turn_i == lane_t'(l)) begin
        if (starts) pending_q[l] <= 1'b0;
        if (ends) done_o[l] <= 1'b1;
      end
      if (go_q && job_lane_q == lane_t'(l)) begin
        pending_q[l] <= 1'b1;
        busy_q[l]    <= 1'b1;
      end
      if (grant_i[l]) done_o[l] <= 1'b0;
      if (grant_i[l] || flush_i) busy_q[l] <= 1'b0;
    end
    if (flush_i) begin
      go_q      <= '0;
      pending_q <= '0;
      done_o    <= '0;
    end
  end

  hbs_sha256_lane_steps u_steps (
      .clk_i,
      .flush_i,
      .xmss_i,
      .n24_i,
      .tick_i,
      .pending_i(pending_q[turn_i]),
      .seeded_i (spans[turn_i].seeded),
      .from_i   (spans[turn_i].from),
      .to_i     (spans[turn_i].to),
      .old_o    (old_block),
      .new_o    (new_block),
      .starts_o (starts),
      .ends_o   (ends)
  );

  // ---- The memory: words 0 to 3 of each slot in one half, 4 to 7 in the other ----

  typedef enum logic [1:0] {FromIv, FromMidstate, FromState} origin_e;

  block_t read_block;  // the block whose initial state is read
  origin_e origin;
  origin_e [1:0] origin_q;
  logic [1:0] store_q;
  column_t [1:0] store_column_q;
  lane_t turn_q, result_lane_q;
  logic [2:0] result_word_q;
  logic to_value_q, masks_q, stores_q, bus_writes;
  row_t message_row, bus_row;
  word_t [1:0] message_words, result_words, initial_q;
  word_t [GroupLanes-1:0][1:0] working;

  assign read_block = tick_i < TickStore ? old_block : new_block;

  always_comb begin
    if (!xmss_i || !read_block.has_job) origin = FromIv;
    else if (!read_block.first_block) origin = FromState;
    else origin = starts_from_midstate(read_block.hash, n24_i) ? FromMidstate : FromIv;
  end

  assign bus_writes = written && (wipe_i || beat_i.addr[5:3] == SlotValue);
  assign bus_row = wipe_i ? {beat_i.addr[5:3], beat_i.addr[1:0]} : lane_row(lane_of(select_i), 1'b1, beat_i.addr[1:0]);

  always_ff @(posedge clk_i) begin
    turn_q         <= turn_i;
    stores_q       <= old_block.has_job && !old_block.pauses;
    to_value_q     <= !xmss_i || (old_block.blocks_left == '0 && old_block.hash != MakeKey);
    masks_q        <= xmss_i && old_block.blocks_left == '0 && old_block.hash == MaskValue;
    origin_q       <= {origin, origin_q[1]};
    store_q        <= {stores_q && tick_i inside {[TickStore - 5'd1 : TickStore + 5'd2]}, store_q[1]};
    store_column_q <= {column_i[1] + 2'd2, store_column_q[1]};
    if (flush_i) store_q <= '0;

    // A grant starts the count at -1.
    result_word_q <= (|grant_i) ? '1 : result_word_q + 1'b1;
    if (|grant_i) result_lane_q <= lane_of(grant_i);
    word_o <= result_words[result_word_q[2]];
  end

  for (genvar half = 0; half < 2; half++) begin : g_half
    word_t working_q, late_q, later_q, state, replaced, result;
    row_t write_row, state_row, result_row;

    assign write_row = store_q[half] ? lane_row(turn_q, to_value_q, store_column_q[half]) : bus_row;
    assign state_row = lane_row(turn_q, 1'b0, column_i[half]);
    assign result_row = lane_row(result_lane_q, 1'b1, result_word_q[1:0]);
    assign result = (later_q + working_q) ^ (masks_q ? replaced : '0);

    hbs_regfile #(
        .READS(4)
    ) u_memory (
        .clk_i,
        .write_i     (store_q[half] || (bus_writes && beat_i.addr[2] == 1'(half))),
        .write_addr_i(write_row),
        .write_data_i(store_q[half] ? result : beat_i.data),
        .read_addr_i ({write_row, state_row, message_row, result_row}),
        .read_data_o ({replaced, state, message_words[half], result_words[half]})
    );

    always_ff @(posedge clk_i) begin
      unique case (origin_q[half])
        FromState:    initial_q[half] <= state;
        FromMidstate: initial_q[half] <= midstate_i[half];
        default:      initial_q[half] <= InitialState[~{1'(half), column_i[half]}];
      endcase
      late_q    <= initial_q[half];
      later_q   <= late_q;
      working_q <= working[turn_q][half];
    end
  end

  // ---- The lanes ----

  word_t message;

  hbs_sha256_lane_message u_message (
      .clk_i,
      .flush_i,
      .xmss_i,
      .n24_i,
      .tick_i,
      .turn_i,
      .block_i     (new_block),
      .write_i     (written),
      .write_addr_i(beat_i.addr),
      .write_data_i(beat_i.data),
      .lane_o      (message_lane),
      .chain_i     (position_q.chain),
      .leaf_i      (position_q.leaf),
      .row_o       (message_row),
      .row_i       (message_words),
      .word_o      (message)
  );

  for (genvar l = 0; l < GroupLanes; l++) begin : g_lane
    hbs_sha256_lane u_lane (
        .clk_i,
        .awake_i    (busy_q[l] || churn_i),
        .will_load_i(will_load_i[l]),
        .load_e_i   (initial_q[1]),
        .load_a_i   (initial_q[0]),
        .will_take_i(will_take_i[l]),
        .word_i     (message),
        .constant_i (constant_i[l]),
        .a_o        (working[l][0]),
        .e_o        (working[l][1]),
        .active_o   (active_o[l])
    );
  end

  logic unused;
  assign unused = ^{read_block.pauses, read_block.blocks_left, read_block.seeded, read_block.step};

`ifndef SYNTHESIS
  bit flushed_q;  // the state is arbitrary until the first flush

  always_ff @(posedge clk_i) begin
    if (flush_i) flushed_q <= 1'b1;
    else if (flushed_q) begin
      BusWriteMeetsNoStore : assert (!(bus_writes && (|store_q)));
      LanesRunOnlyChains : assert (!go_q || job_q.kind inside {KindChain, KindSeededChain});
      NoJobIsLost : assert (!(go_q && busy_q[job_lane_q]));
      GrantedOnlyWhenDone : assert ((grant_i & ~done_o) == '0);
    end
  end
`endif

endmodule
