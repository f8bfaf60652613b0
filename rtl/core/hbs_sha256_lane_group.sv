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
    input  logic                   clk_i,
    input  logic                   flush_i,
    input  logic                   wipe_i,      // the 64 addresses of a core reach all four lanes' words
    input  logic                   xmss_i,
    input  logic                   n24_i,
    input  logic                   churn_i,
    input  word_t [GroupLanes-1:0] constant_i,
    input  word_t [1:0]            midstate_i,  // its words, in the ticks that read an initial state
    input  logic  [GroupLanes-1:0] select_i,
    input  beat_t                  beat_i,
    output logic  [GroupLanes-1:0] done_o,
    input  logic  [GroupLanes-1:0] grant_i,     // the result follows on word_o, from three cycles later
    output word_t                  word_o,
    output logic  [GroupLanes-1:0] active_o
);

  function automatic lane_t lane_of(logic [GroupLanes-1:0] one);
    lane_of = '0;
    for (int l = 0; l < GroupLanes; l++) if (one[l]) lane_of |= lane_t'(l);
  endfunction

  tick_t tick;
  lane_t turn;

  hbs_sha256_lane_turns u_turns (
      .clk_i,
      .flush_i,
      .tick_o(tick),
      .turn_o(turn)
  );

  // ---- The bus is far away, so each beat is registered again, with the mode. ----

  beat_t beat_q;
  logic xmss_q, n24_q, selected;

  assign selected = |select_i;

  always_ff @(posedge clk_i) begin
    if (selected) {beat_q, xmss_q, n24_q} <= {beat_i, xmss_i, n24_i};
    beat_q.write <= selected && beat_i.write && !flush_i;
    beat_q.go    <= selected && beat_i.go && !flush_i;
  end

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
  leaf_t leaf_q;
  lane_t message_lane, job_lane_q;
  block_t old_block, new_block;
  logic [GroupLanes-1:0] pending_q, busy_q, grant_q;
  logic starts, ends;

  always_ff @(posedge clk_i) begin
    if (selected && beat_i.write && beat_i.addr == leaf_word(xmss_q)) leaf_q <= leaf_t'(beat_i.data);
    grant_q    <= grant_i;
    job_lane_q <= lane_of(select_i);
    position_q <= positions[message_lane];
    if (beat_q.go) begin
      spans[job_lane_q]     <= '{seeded: beat_q.job.kind == KindSeededChain, from: beat_q.job.from, to: beat_q.job.to};
      positions[job_lane_q] <= '{leaf: leaf_q, chain: beat_q.job.chain};
    end

    for (int l = 0; l < GroupLanes; l++) begin
      if (tick == TickBlock - 5'd1 && turn == lane_t'(l)) begin
        if (starts) pending_q[l] <= 1'b0;
        if (ends) done_o[l] <= 1'b1;
      end
      if (beat_q.go && job_lane_q == lane_t'(l)) begin
        pending_q[l] <= 1'b1;
        busy_q[l]    <= 1'b1;
      end
      if (grant_q[l]) done_o[l] <= 1'b0;
      if (grant_q[l] || flush_i) busy_q[l] <= 1'b0;
    end
    if (flush_i) begin
      pending_q <= '0;
      done_o    <= '0;
    end
  end

  hbs_sha256_lane_steps u_steps (
      .clk_i,
      .flush_i,
      .xmss_i   (xmss_q),
      .n24_i    (n24_q),
      .tick_i   (tick),
      .pending_i(pending_q[turn]),
      .seeded_i (spans[turn].seeded),
      .from_i   (spans[turn].from),
      .to_i     (spans[turn].to),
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
  logic [1:0] will_store_q, store_q;
  column_t [1:0] column_q, store_column_q;
  lane_t turn_q, result_lane_q;
  logic [2:0] result_word_q;
  logic to_value_q, masks_q, stores_q, bus_writes;
  row_t message_row, bus_row, bus_row_q;
  word_t [1:0] message_words, result_words, initial_q;
  word_t [GroupLanes-1:0][1:0] working;

  assign read_block = tick < TickStore ? old_block : new_block;

  always_comb begin
    if (!xmss_q || !read_block.has_job) origin = FromIv;
    else if (!read_block.first_block) origin = FromState;
    else origin = starts_from_midstate(read_block.hash, n24_q) ? FromMidstate : FromIv;
  end

  assign bus_writes = selected && beat_i.write && !flush_i && (wipe_i || beat_i.addr[5:3] == SlotValue);
  assign bus_row = wipe_i ? {beat_i.addr[5:3], beat_i.addr[1:0]} : lane_row(lane_of(select_i), 1'b1, beat_i.addr[1:0]);

  always_ff @(posedge clk_i) begin
    turn_q         <= turn;
    bus_row_q      <= bus_row;
    stores_q       <= old_block.has_job && !old_block.pauses;
    to_value_q     <= !xmss_q || (old_block.blocks_left == '0 && old_block.hash != MakeKey);
    masks_q        <= xmss_q && old_block.blocks_left == '0 && old_block.hash == MaskValue;
    origin_q       <= {origin, origin_q[1]};
    column_q       <= {~tick[1:0], column_q[1]};
    will_store_q   <= {stores_q && tick inside {[TickStore - 5'd2 : TickStore + 5'd1]}, will_store_q[1]};
    store_column_q <= {column_q[1] + 2'd1, store_column_q[1]};
    store_q        <= will_store_q;
    if (flush_i) {will_store_q, store_q} <= '0;

    result_word_q <= (|grant_q) ? '0 : result_word_q + 1'b1;
    if (|grant_q) result_lane_q <= lane_of(grant_q);
    word_o <= result_words[result_word_q[2]];
  end

  for (genvar half = 0; half < 2; half++) begin : g_half
    word_t working_q, late_q, later_q, state, replaced, result;
    row_t store_row_q, write_row, state_row, result_row;
    logic write_q;

    assign write_row = store_q[half] ? store_row_q : bus_row_q;
    assign state_row = lane_row(turn_q, 1'b0, column_q[half]);
    assign result_row = lane_row(result_lane_q, 1'b1, result_word_q[1:0]);
    assign result = (later_q + working_q) ^ (masks_q ? replaced : '0);

    hbs_regfile #(
        .READS(4)
    ) u_memory (
        .clk_i,
        .write_i     (write_q),
        .write_addr_i(write_row),
        .write_data_i(store_q[half] ? result : beat_q.data),
        .read_addr_i ({write_row, state_row, message_row, result_row}),
        .read_data_o ({replaced, state, message_words[half], result_words[half]})
    );

    always_ff @(posedge clk_i) begin
      unique case (origin_q[half])
        FromState:    initial_q[half] <= state;
        FromMidstate: initial_q[half] <= midstate_i[half];
        default:      initial_q[half] <= InitialState[~{1'(half), column_q[half]}];
      endcase
      late_q      <= initial_q[half];
      later_q     <= late_q;
      working_q   <= working[turn_q][half];
      write_q     <= (will_store_q[half] && !flush_i) || (bus_writes && beat_i.addr[2] == 1'(half));
      store_row_q <= lane_row(turn_q, to_value_q, store_column_q[half]);
    end
  end

  // ---- The lanes ----

  word_t message;

  hbs_sha256_lane_message u_message (
      .clk_i,
      .flush_i,
      .xmss_i      (xmss_q),
      .n24_i       (n24_q),
      .tick_i      (tick),
      .turn_i      (turn),
      .block_i     (new_block),
      .write_i     (beat_q.write),
      .write_addr_i(beat_q.addr),
      .write_data_i(beat_q.data),
      .lane_o      (message_lane),
      .chain_i     (position_q.chain),
      .leaf_i      (position_q.leaf),
      .row_o       (message_row),
      .row_i       (message_words),
      .word_o      (message)
  );

  for (genvar l = 0; l < GroupLanes; l++) begin : g_lane
    logic its_turn, will_load_q, will_take_q;

    assign its_turn = turn == lane_t'(l);

    always_ff @(posedge clk_i) begin
      will_load_q <= its_turn && tick inside {[TickBlock - 5'd2 : TickBlock + 5'd1]};
      if (tick == TickBlock) will_take_q <= its_turn;
      if (tick == TickBlock - 5'd1 || flush_i) will_take_q <= 1'b0;
    end

    hbs_sha256_lane u_lane (
        .clk_i,
        .awake_i    (busy_q[l] || churn_i),
        .will_load_i(will_load_q),
        .load_e_i   (initial_q[1]),
        .load_a_i   (initial_q[0]),
        .will_take_i(will_take_q),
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
      BusWriteMeetsNoStore : assert (!(bus_writes && (|will_store_q)));
      LanesRunOnlyChains : assert (!beat_q.go || beat_q.job.kind inside {KindChain, KindSeededChain});
      NoJobIsLost : assert (!(beat_q.go && busy_q[job_lane_q]));
      GrantedOnlyWhenDone : assert ((grant_i & ~done_o) == '0);
    end
  end
`endif

endmodule
