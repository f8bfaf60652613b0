// A SHA-256 core on the hash bus: the datapath, a 64-word memory, and the logic that lays out each
// hash of a job from that memory. Any core runs stream blocks and XMSS joins; with CHAIN it also
// runs whole Winternitz chains.
//
// A block takes 69 cycles, counted by cycle_q: 0 to 3 load the state, 4 to 67 are the rounds, and 65
// to 68 add the feed-forward and store the result. Message word t is looked up in cycle t. The steps
// of an LMS chain start from the initial value, need no load, and so overlap to 65 cycles.
//
// A SOLE core has no other to cover its pauses, so it spends some logic to shorten LMS chains:
// - Only a job's first step loads the state. The others skip round 0, and so overlap to 64 cycles.
// - In a chain's last step it invites the next, which follows like a further step. That must be a
//   seeded job, which starts from the slot Right. The first chain's result leaves once the second has
//   read its message.
module hbs_sha256_core
  import hbs_pkg::*;
  import hbs_sha256_blocks_pkg::*;
#(
    parameter bit CHAIN = 1'b1,
    parameter bit SOLE  = 1'b0
) (
    input  logic        clk_i,
    input  logic        flush_i,
    input  logic        xmss_i,
    input  logic        n24_i,
    input  logic        churn_i,    // run dummy rounds while there is no job
    input  logic        select_i,
    input  beat_t       beat_i,
    output logic        drained_o,  // the stream's block has been read, and may be replaced
    output logic        storing_o,  // a bus write decided now would meet the core's own
    output logic        invites_o,  // SOLE: the next chain may be sent from now on
    output logic        done_o,
    input  logic        grant_i,    // the result follows on word_o, from three cycles later
    output logic [31:0] word_o,
    output logic        active_o
);

  typedef enum logic [1:0] {Idle, Run, Done, Read} state_e;

  // ---- The job, and the hashes that it consists of ----

  state_e state_q;
  job_t job_q;
  hash_e hash_q, first_hash, next_hash, new_hash;
  logic [6:0] cycle_q;
  logic [1:0] blocks_left_q;
  logic [2:0] word_q;
  logic [6:0] field;
  logic [7:0] next_step;
  slot_t initial_q, hash_target, target, segment_q, next_segment;
  logic pending_q, seeded_q, ends_stream_q, last_step_q, turn_q, end_q;
  logic is_chain, lms, masks, segment_ends, from_memory;
  logic skip_q, behind_q, reads_behind_q, step_ends, follows, queued, reads_result;
  logic empty, start, last_block, hash_ends, job_ends, begin_hash, begin_block;

  hbs_layout #(
      .CHAIN(CHAIN)
  ) u_layout (
      .xmss_i,
      .n24_i,
      .job_i         (job_q),
      .seeded_i      (seeded_q),
      .hash_i        (hash_q),
      .segment_i     (segment_q),
      .word_i        (word_q),
      .is_chain_o    (is_chain),
      .first_hash_o  (first_hash),
      .next_hash_o   (next_hash),
      .target_o      (hash_target),
      .masks_o       (masks),
      .next_segment_o(next_segment),
      .segment_ends_o(segment_ends),
      .from_memory_o (from_memory),
      .literal_o     (field)
  );

  assign lms = CHAIN && !xmss_i && hash_q == Lms;
  assign next_step = job_q.from + 1'b1;
  assign last_block = blocks_left_q == '0;
  assign empty = is_chain && !job_q.kind[0] && job_q.from == job_q.to;
  assign step_ends = SOLE ? skip_q : turn_q;
  assign queued = SOLE && pending_q;  // job_q is the next job's already
  assign follows = queued && lms && step_ends;
  assign start = follows || (pending_q && (state_q == Idle || (end_q && hash_q == Block && !ends_stream_q)));
  assign hash_ends = lms ? ((step_ends && !last_step_q) || end_q) : (end_q && last_block);
  assign job_ends = end_q && last_block &&
      (hash_q inside {Block, HashH} || lms || (hash_q inside {Keygen, HashF} && last_step_q));
  assign begin_hash = (start && !empty) || (hash_ends && !job_ends);
  assign begin_block = begin_hash || (end_q && !last_block);
  assign new_hash = (state_q == Idle || hash_q == Block) ? first_hash : next_hash;
  assign target = (!last_block || (hash_q == Block && !ends_stream_q)) ? SlotState : hash_target;

  always_ff @(posedge clk_i) begin
    cycle_q     <= (begin_block || state_q != Run) ? '0 : cycle_q + 1'b1;
    skip_q      <= cycle_q == 7'd62;
    turn_q      <= cycle_q == 7'd63;
    end_q       <= cycle_q == 7'd67;
    drained_o   <= cycle_q == 7'd14 && hash_q == Block;
    storing_o   <= (cycle_q == 7'd63 || (storing_o && cycle_q != 7'd67)) &&
        (hash_q == Block || (SOLE && lms && last_step_q && !follows));
    // By then the result of the chain before has left.
    invites_o   <= SOLE && lms && last_step_q && cycle_q == 7'd28;
    if (!queued) last_step_q <= next_step == job_q.to;

    if (begin_hash) begin
      hash_q        <= new_hash;
      blocks_left_q <= blocks_after_first(new_hash, n24_i);
      if (starts_from_midstate(new_hash, n24_i)) initial_q <= SlotMidstate;
      else initial_q <= (new_hash == Block && job_q.kind[0]) ? SlotState : SlotIv;
    end else if (begin_block) begin
      blocks_left_q <= blocks_left_q - 1'b1;
      initial_q     <= SlotState;
    end

    // The seed stands before step 0, so a seeded chain starts at step 255.
    if (hash_ends && !queued && (lms || hash_q inside {Keygen, HashF})) begin
      job_q.from <= next_step;
      seeded_q   <= 1'b0;
    end

    if (start) begin
      state_q       <= empty ? Done : Run;
      pending_q     <= 1'b0;
      seeded_q      <= job_q.kind == KindSeededChain;
      ends_stream_q <= job_q.kind[1];
    end else if (job_ends) state_q <= (hash_q == Block && !ends_stream_q) ? Idle : Done;
    else if (grant_i && !behind_q) state_q <= Read;
    else if (state_q == Read && word_q == 3'd7) state_q <= Idle;

    behind_q       <= SOLE && (follows || (behind_q && !grant_i));
    reads_behind_q <= SOLE && (grant_i ? behind_q : reads_behind_q && word_q != 3'd7);

    if (select_i && beat_i.go) begin
      pending_q <= 1'b1;
      job_q     <= beat_i.job;
    end

    if (flush_i) begin
      state_q        <= Idle;
      pending_q      <= 1'b0;
      cycle_q        <= '0;
      skip_q         <= '0;
      turn_q         <= '0;
      end_q          <= '0;
      drained_o      <= '0;
      storing_o      <= '0;
      invites_o      <= '0;
      behind_q       <= '0;
      reads_behind_q <= '0;
    end_q     <= '0;
      drained_o <= '0;
      storing_o <= '0;
    end
  end

  assign done_o = state_q == Done || (behind_q && cycle_q[4]);
  assign reads_result = state_q == Read || reads_behind_q;

  // ---- Looking up the words of a block ----

  slot_t new_segment;
  logic feeding, ends_input;
  logic [10:0] literal;

  assign feeding = state_q == Run && cycle_q < 7'd16;
  assign new_segment = first_segment(new_hash, xmss_i, n24_i);
  assign ends_input = segment_q == SegmentZeros && last_block && cycle_q[3:0] == 4'd15;
  assign literal = ends_input ? input_bits(hash_q, xmss_i, n24_i) : 11'(field);

  logic [4:0] read_row_q;
  logic [1:0] column_q, next_column;
  logic [10:0] literal_q;
  logic read_low_q, read_high_q, mark_q, shift_q, load_q, store_q, mask_q, reading;

  assign next_column = (turn_q || start) ? 2'd3 : column_q - 1'b1;
  assign reading = (feeding && from_memory) || reads_result;

  always_ff @(posedge clk_i) begin
    if (begin_hash) begin
      segment_q <= new_segment;
      word_q    <= first_word(new_segment, n24_i);
    end else if (grant_i) begin
      segment_q <= SlotValue;
      word_q    <= '0;
    end else if (feeding && segment_ends) begin
      segment_q <= next_segment;
      word_q    <= '0;
    end else if (feeding || reads_result) word_q <= word_q + 1'b1;

    // Once the message is in, the port that read it fetches the value that a mask applies to.
    read_row_q  <= cycle_q[6] ? {target, next_column} : {segment_q, word_q[1:0]};
    read_low_q  <= reading && !word_q[2];
    read_high_q <= reading && word_q[2];
    mark_q      <= feeding && segment_q == SegmentMark;
    shift_q     <= feeding && lms && segment_q != SlotId;
    literal_q   <= feeding ? literal : '0;

    column_q    <= next_column;
    load_q      <= begin_block ? !(begin_hash && new_hash == Lms && (!SOLE || step_ends)) : (load_q && column_q != '0);
    store_q     <= turn_q || (store_q && column_q != '0);
    mask_q      <= masks && last_block;
    if (flush_i) begin
      load_q  <= '0;
      store_q <= '0;
    end
  end

  // ---- The memory: words 0 to 3 of each slot in one bank, 4 to 7 in the other ----

  logic [1:0][31:0] working, initial_word, operand;
  slot_t target_q;
  logic [4:0] write_row;

  always_ff @(posedge clk_i) target_q <= target;
  assign write_row = store_q ? {target_q, column_q} : {beat_i.addr[5:3], beat_i.addr[1:0]};

  for (genvar bank = 0; bank < 2; bank++) begin : g_bank
    logic [31:0] result;

    assign result = (working[bank] + initial_word[bank]) ^ (mask_q ? operand[bank] : '0);

    hbs_regfile #(
        .WORDS(32),
        .READS(2)
    ) u_memory (
        .clk_i,
        .write_i     (store_q || (select_i && beat_i.write && beat_i.addr[2] == 1'(bank))),
        .write_addr_i(write_row),
        .write_data_i(store_q ? result : beat_i.data),
        .read_addr_i ({{initial_q, column_q}, read_row_q}),
        .read_data_o ({initial_word[bank], operand[bank]})
    );
  end

  // ---- The message word. LMS's 23-byte prefix puts the value three bytes off the word grid. ----

  logic [31:0] fetched, message_q;
  logic [23:0] carry_q;
  logic take_q, rewind_q, keep_q, preset_h_q, preset_q, resting;

  assign fetched = (read_low_q ? operand[0] : '0) | (read_high_q ? operand[1] : '0) | {mark_q, 31'd0};
  assign resting = state_q != Run && !churn_i && !start;

  always_ff @(posedge clk_i) begin
    carry_q    <= shift_q ? fetched[23:0] : lms_chain_and_step(job_q.chain, job_q.from);
    message_q  <= (shift_q ? {carry_q, fetched[31:24]} : fetched) | 32'(literal_q);
    take_q     <= resting || cycle_q inside {[7'd1 : 7'd16]};
    rewind_q   <= resting || cycle_q == 7'd1;
    keep_q     <= cycle_q == 7'd4;
    preset_h_q <= lms && (SOLE ? store_q && cycle_q == 7'd2 : cycle_q == 7'd1);
    preset_q   <= resting || preset_h_q;
  end

  assign word_o = message_q;

  hbs_sha256 #(
      .SKIP(SOLE)
  ) u_sha256 (
      .clk_i,
      .forget_i  (flush_i),
      .keep_i    (keep_q),
      .take_i    (take_q),
      .word_i    (message_q),
      .rewind_i  (rewind_q),
      .load_i    (load_q),
      .load_a_i  (initial_word[0]),
      .load_e_i  (initial_word[1]),
      .preset_h_i(preset_h_q),
      .preset_i  (preset_q),
      .a_o       (working[0]),
      .e_o       (working[1])
  );

  logic [31:0] previous_q;
  always_ff @(posedge clk_i) previous_q <= working[0];
  assign active_o = previous_q != working[0];

`ifndef SYNTHESIS
  bit flushed_q;  // the state is arbitrary until the first flush

  always_ff @(posedge clk_i) begin
    if (flush_i) flushed_q <= 1'b1;
    else if (flushed_q) begin
      BusWriteMeetsNoStore : assert (!(select_i && beat_i.write && store_q));
      NoJobIsLost : assert (!(select_i && beat_i.go && pending_q && !start));
      GrantedOnlyWhenDone : assert (!grant_i || done_o);
      QueuedBehindLastStep : assert (!follows || (last_step_q && job_q.kind == KindSeededChain));
      ResultLeavesInTime : assert (!(invites_o && (behind_q || reads_behind_q)));
      BlockEndsInTime : assert (cycle_q <= 7'd69);
    end
  end
`endif

endmodule
