// Lays out the message of each lane's block, a word a cycle, from the lanes' memory and from the words
// that all chains of a tree share. Word t is looked up in cycle t of the block and read in the next.
module hbs_sha256_lane_message
  import hbs_pkg::*;
  import hbs_sha256_pkg::*;
  import hbs_sha256_blocks_pkg::*;
(
    input  logic        clk_i,
    input  logic        flush_i,
    input  logic        xmss_i,
    input  logic        n24_i,
    input  tick_t       tick_i,
    input  lane_t       turn_i,
    input  block_t      block_i,  // the block that begins in this turn
    input  logic        write_i,  // the bus writes a word to the group
    input  logic  [5:0] write_addr_i,
    input  word_t       write_data_i,
    output lane_t       lane_o,   // the lane whose message this is
    input  logic  [8:0] chain_i,  // its chain and its leaf, from a cycle later
    input  leaf_t       leaf_i,
    output row_t        row_o,
    input  word_t [1:0] row_i,
    output word_t       word_o
);

  typedef struct packed {
    slot_t      segment;
    logic [2:0] word;
  } place_t;

  typedef enum logic [1:0] {FromLowHalf, FromHighHalf, FromShared, FromLeaf} origin_e;

  // ---- Looking up ----

  block_t block_q;
  place_t place_q;
  place_t [GroupLanes-2:0] waiting_q;  // where the other lanes' next blocks go on
  slot_t new_segment, next_segment;
  logic [6:0] field;
  logic feeding_q, last_word_q, segment_ends, from_memory, ends_input;

  // hbs_sha256_lane_steps orders the hashes.
  /* verilator lint_off PINCONNECTEMPTY */
  hbs_layout u_layout (
      .xmss_i,
      .n24_i,
      .job_i         ('{kind: KindChain, chain: chain_i, from: block_q.step, to: '0}),
      .seeded_i      (block_q.seeded),
      .hash_i        (block_q.hash),
      .segment_i     (place_q.segment),
      .word_i        (place_q.word),
      .is_chain_o    (),
      .first_hash_o  (),
      .next_hash_o   (),
      .target_o      (),
      .masks_o       (),
      .next_segment_o(next_segment),
      .segment_ends_o(segment_ends),
      .from_memory_o (from_memory),
      .literal_o     (field)
  );
  /* verilator lint_on PINCONNECTEMPTY */

  assign new_segment = first_segment(block_i.hash, xmss_i, n24_i);
  assign ends_input = last_word_q && place_q.segment == SegmentZeros && block_q.blocks_left == '0;

  always_ff @(posedge clk_i) begin
    last_word_q <= tick_i == TickBlock - 5'd3;
    if (last_word_q || flush_i) feeding_q <= 1'b0;

    if (tick_i == TickBlock - 5'd1) begin
      lane_o    <= turn_i;
      block_q   <= block_i;
      feeding_q <= block_i.has_job && !block_i.pauses && !flush_i;
      waiting_q <= {place_q, waiting_q[GroupLanes-2:1]};
      place_q   <= block_i.first_block ? {new_segment, first_word(new_segment, n24_i)} : waiting_q[0];
    end else if (segment_ends) place_q <= '{segment: next_segment, word: '0};
    else place_q.word <= place_q.word + 1'b1;
  end

  origin_e origin_q;
  logic [4:0] shared_at_q;
  logic [10:0] literal_q;
  logic reading_q, mark_q, shift_q;

  always_ff @(posedge clk_i) begin
    if (place_q.segment inside {SlotValue, SlotKey}) origin_q <= place_q.word[2] ? FromHighHalf : FromLowHalf;
    else origin_q <= place_q == leaf_word(xmss_i) ? FromLeaf : FromShared;
    row_o       <= lane_row(lane_o, place_q.segment == SlotValue, place_q.word[1:0]);
    shared_at_q <= place_q[4:0];
    reading_q   <= feeding_q && from_memory;
    mark_q      <= feeding_q && place_q.segment == SegmentMark;
    shift_q     <= feeding_q && !xmss_i && place_q.segment != SlotId;
    if (!feeding_q) literal_q <= '0;
    else literal_q <= ends_input ? input_bits(block_q.hash, xmss_i, n24_i) : 11'(field);
  end

  // ---- Reading. LMS's 23-byte prefix puts the value three bytes off the word grid. ----

  word_t shared_word, fetched;
  logic [23:0] carry_q;

  // The upper four slots of a core's memory, with the seed, the identifier and the address.
  hbs_regfile u_shared (
      .clk_i,
      .write_i     (write_i && write_addr_i[5]),
      .write_addr_i(write_addr_i[4:0]),
      .write_data_i,
      .read_addr_i (shared_at_q),
      .read_data_o (shared_word)
  );

  always_comb begin
    unique case (origin_q)
      FromLowHalf:  fetched = row_i[0];
      FromHighHalf: fetched = row_i[1];
      FromShared:   fetched = shared_word;
      FromLeaf:     fetched = 32'(leaf_i);
    endcase
    if (!reading_q) fetched = {mark_q, 31'd0};
  end

  always_ff @(posedge clk_i) begin
    carry_q <= shift_q ? fetched[23:0] : lms_chain_and_step(chain_i, block_q.step);
    word_o  <= (shift_q ? {carry_q, fetched[31:24]} : fetched) | 32'(literal_q);
  end

  logic unused;
  assign unused = ^{block_q.has_job, block_q.pauses, block_q.first_block};

endmodule
