// A SHAKE256 core on the hash bus, with the ports and jobs of the SHA-256 core.
//
// It has two states. The working state takes a round a cycle. The sponge is a ring that absorbs a
// word a cycle, and changes places with the working state to be permuted. An LMS step loads the
// working state directly, so the sponge is free to absorb the ends of the chains: a core with CHAIN
// computes a whole one-time public key, and crosses the bus once for it.
module hbs_keccak_core
  import hbs_pkg::*;
  import hbs_keccak_pkg::*;
#(
    parameter bit CHAIN  = 1'b1,
    parameter bit STREAM = 1'b1   // the whole sponge can be written and read, to resume a stream
) (
    input  logic        clk_i,
    input  logic        flush_i,
    input  logic        xmss_i,
    input  logic        n24_i,
    input  logic        churn_i,    // run dummy rounds while there is no job
    input  logic        select_i,
    input  beat_t       beat_i,
    output logic        drained_o,  // from the next cycle the sponge takes the stream's words again
    output logic        done_o,
    input  logic        grant_i,    // the result follows on word_o, from three cycles later
    output logic [31:0] word_o,
    output logic        active_o
);

  localparam logic [31:0] Mark = 32'h1f000000;

  typedef enum logic [3:0] {Idle, Feed, Pad, Load, Rounds, Restore, Absorb, Store, Done, Read} state_e;

  state_e state_q, after_q;
  job_t job_q;
  hash_e hash_q, first_hash, next_hash;
  slot_t segment_q, next_segment, target;
  logic [8:0] chain_q;
  logic [7:0] next_step;
  logic [6:0] literal;
  logic [5:0] position_q;
  logic [4:0] round_q;
  logic [2:0] word_q;
  logic pending_q, first_step_q, marking_q, closes_q;
  logic is_chain, is_leaf, squeezes, segment_ends, from_memory, masks, full, exchanges, closes;

  hbs_layout #(
      .CHAIN(CHAIN)
  ) u_layout (
      .xmss_i,
      .n24_i,
      .job_i         (job_q),
      .seeded_i      (1'b0),
      .hash_i        (hash_q),
      .segment_i     (segment_q),
      .word_i        (word_q),
      .is_chain_o    (is_chain),
      .first_hash_o  (first_hash),
      .next_hash_o   (next_hash),
      .target_o      (target),
      .masks_o       (masks),
      .next_segment_o(next_segment),
      .segment_ends_o(segment_ends),
      .from_memory_o (from_memory),
      .literal_o     (literal)
  );

  assign is_leaf = CHAIN && !xmss_i && job_q.kind == KindLeaf;
  assign squeezes = STREAM && job_q.kind == KindSqueeze;
  assign next_step = job_q.from + 1'b1;
  assign full = position_q == 6'(Rate);
  assign closes = state_q == Pad && full && closes_q;
  assign exchanges = (state_q inside {Pad, Absorb} && full) || state_q == Restore;
  assign drained_o = hash_q == Block && (closes || state_q == Restore);
  assign done_o = state_q == Done;

  always_ff @(posedge clk_i) begin
    round_q <= (exchanges || state_q == Load) ? '0 : round_q + 1'b1;

    unique case (state_q)
      Idle: begin
        hash_q       <= is_leaf ? Lms : first_hash;
        segment_q    <= xmss_i ? SegmentDomain : SlotId;
        word_q       <= (first_hash != Block && xmss_i && n24_i) ? 3'd7 : 3'd0;
        chain_q      <= is_leaf ? '0 : job_q.chain;
        closes_q     <= job_q.kind != KindBlock;
        first_step_q <= 1'b1;
        marking_q    <= 1'b0;
        pending_q    <= 1'b0;
        if (!pending_q) state_q <= Idle;
        else if (is_chain && !job_q.kind[0] && job_q.from == job_q.to) state_q <= Done;
        else if (is_leaf || (xmss_i && first_hash != Block)) state_q <= Feed;
        else state_q <= is_chain ? Load : (squeezes ? Store : Pad);
      end
      Feed: begin
        word_q <= segment_ends ? '0 : word_q + 1'b1;
        if (segment_ends) segment_q <= next_segment;
        if (is_leaf && segment_ends) state_q <= Load;
        if (segment_q == SegmentMark) state_q <= Pad;
      end
      Pad:
      if (full) begin
        state_q <= Rounds;
        after_q <= closes_q ? Store : Restore;
      end
      Load: begin
        state_q      <= Rounds;
        after_q      <= next_step != job_q.to ? Load : (is_leaf ? Absorb : Store);
        job_q.from   <= next_step;
        first_step_q <= 1'b0;
      end
      Rounds:  if (round_q == 5'd23) state_q <= after_q;
      Restore: state_q <= hash_q == Lms ? Absorb : Idle;
      Absorb:
      if (full) begin
        state_q <= Rounds;
        after_q <= Restore;
      end else if (marking_q) state_q <= Pad;
      else if (word_q != (n24_i ? 3'd5 : 3'd7)) word_q <= word_q + 1'b1;
      else begin
        word_q       <= '0;
        chain_q      <= chain_q + 1'b1;
        job_q.from   <= 8'hff;
        first_step_q <= 1'b1;
        if (chain_q == job_q.chain) marking_q <= 1'b1;
        else state_q <= Load;
      end
      Store: begin
        word_q <= word_q + 1'b1;
        if (word_q == 3'd7) begin
          if (hash_q inside {Keygen, HashF}) job_q.from <= next_step;
          if (!xmss_i || hash_q inside {Block, HashH} ||
              (hash_q inside {Keygen, HashF} && next_step == job_q.to)) begin
            state_q <= Done;
          end else begin
            state_q   <= Feed;
            hash_q    <= next_hash;
            segment_q <= SegmentDomain;
            word_q    <= n24_i ? 3'd7 : 3'd0;
          end
        end
      end
      Done: begin
        word_q <= '0;
        if (grant_i) state_q <= Read;
      end
      Read: begin
        word_q <= word_q + 1'b1;
        if (word_q == 3'd7) state_q <= Idle;
      end
      default: ;
    endcase

    if (select_i && beat_i.go) begin
      pending_q <= 1'b1;
      job_q     <= beat_i.job;
    end
    if (flush_i) begin
      state_q   <= Idle;
      pending_q <= 1'b0;
    end
  end

  // ---- The memory. On the bus, its Key slot stands for the rate and its Iv slot for the sponge. ----

  logic [49:0][31:0] work_q, sponge_q, rounded;
  logic [31:0] fetched, result, read_q;
  slot_t slot, bus_slot;
  logic bus_writes;

  assign bus_writes = select_i && beat_i.write;
  assign bus_slot = beat_i.addr[5:3];
  assign slot = state_q == Feed ? segment_q : (state_q == Store ? target : SlotValue);
  assign result = swap(squeezes ? sponge_q[0] : work_q[0]) ^ (masks ? fetched : '0);

  hbs_regfile #(
      .WORDS(64)
  ) u_memory (
      .clk_i,
      .write_i     (state_q == Store || bus_writes),
      .write_addr_i(state_q == Store ? {target, word_q} : beat_i.addr),
      .write_data_i(state_q == Store ? result : beat_i.data),
      .read_addr_i ({slot, word_q}),
      .read_data_o (fetched)
  );

  always_ff @(posedge clk_i) begin
    read_q <= fetched;
    word_o <= read_q;
  end

  // ---- An LMS step's input, all at once: I, q, i, j, and the seed, a given value or the last step. ----

  logic [4:0][31:0] prefix_q;
  logic [7:0][31:0] operand_q, value;
  logic [1599:0] step;

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < 8; i++) begin
      if (bus_writes && beat_i.addr[2:0] == 3'(i)) begin
        if (bus_slot == SlotId && i < 5) prefix_q[i%5] <= swap(beat_i.data);
        if (bus_slot inside {SlotValue, SlotRight}) operand_q[i] <= swap(beat_i.data);
      end
    end
  end

  assign value = first_step_q ? operand_q : work_q[7:0];
  assign step = lms_step(prefix_q, chain_q, job_q.from, value, n24_i);

  // ---- The two states ----

  logic [31:0] absorbed, entering, leaving;
  logic [15:0] half_q;
  logic in_leaf, turns_rate, turns_all;

  assign in_leaf = CHAIN && state_q == Absorb;
  assign leaving = marking_q ? Mark : swap(work_q[0]);
  assign turns_rate = (!full && (state_q inside {Feed, Pad} || in_leaf)) || (STREAM && bus_writes && bus_slot == SlotKey);
  assign turns_all = STREAM && ((bus_writes && bus_slot == SlotIv) || (squeezes && state_q == Store));
  assign entering = sponge_q[0] ^ swap(absorbed);

  always_comb begin
    if (state_q == Feed) absorbed = from_memory ? fetched : (segment_q == SegmentMark ? Mark : 32'(literal));
    else if (in_leaf) absorbed = {half_q, leaving[31:16]};
    else absorbed = (STREAM && bus_writes) ? beat_i.data : '0;
  end

  hbs_keccak_round u_round (
      .state_i(work_q),
      .round_i(round_q),
      .state_o(rounded)
  );

  always_ff @(posedge clk_i) begin
    // LMS's 22-byte prefix ends in this half word, and shifts all that follows.
    if (state_q == Feed || flush_i) half_q <= 16'h8080;
    else if (in_leaf && !full) half_q <= leaving[15:0];

    if (flush_i || closes) sponge_q <= '0;
    else if (exchanges) sponge_q <= work_q;
    else if (turns_all) sponge_q <= {entering, sponge_q[49:1]};
    else if (turns_rate) sponge_q[Rate-1:0] <= {entering, sponge_q[Rate-1:1]};

    if (flush_i || exchanges) position_q <= '0;
    else if (turns_rate) position_q <= position_q + 1'b1;

    // The working state never holds still: while its first eight words shift out, the rest runs on.
    work_q <= rounded;
    if (state_q == Idle && !churn_i) work_q <= '0;
    else if (CHAIN && state_q == Load) work_q <= step;
    else if (exchanges) begin
      work_q <= sponge_q;
      work_q[Rate-1][31] <= sponge_q[Rate-1][31] ^ closes;
    end else if (state_q == Store || in_leaf) work_q[6:0] <= work_q[7:1];
  end

  logic [49:0][31:0] previous_q;
  always_ff @(posedge clk_i) previous_q <= work_q;
  assign active_o = previous_q != work_q;

`ifndef SYNTHESIS
  bit flushed_q;  // the state is arbitrary until the first flush

  always_ff @(posedge clk_i) begin
    if (flush_i) flushed_q <= 1'b1;
    else if (flushed_q) begin
      LegalState : assert (state_q <= Read);
      MemoryWriteMeetsNoStore : assert (!(bus_writes && bus_slot != SlotKey && state_q == Store));
      NoJobIsLost : assert (!(select_i && beat_i.go && pending_q));
      GrantedOnlyWhenDone : assert (!grant_i || done_o);
      SpongeNeverOverflows : assert (position_q <= 6'(Rate));
    end
  end
`endif

endmodule
