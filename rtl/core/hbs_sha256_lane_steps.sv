// Takes the four lanes of a group through the steps of their chains. In each lane's turn it decides
// the next block. The lanes' blocks go round in a ring, so that no multiplexer has to pick one out.
module hbs_sha256_lane_steps
  import hbs_pkg::*;
  import hbs_sha256_blocks_pkg::*;
(
    input  logic       clk_i,
    input  logic       flush_i,
    input  logic       xmss_i,
    input  logic       n24_i,
    input  tick_t      tick_i,
    // The job of the lane whose turn it is, as it stands in tick 0.
    input  logic       pending_i,
    input  logic       seeded_i,
    input  logic [7:0] from_i,
    input  logic [7:0] to_i,
    output block_t     old_o,      // the block that ends in this turn
    // These three hold from tick 3 on.
    output block_t     new_o,
    output logic       starts_o,   // the pending job is taken
    output logic       ends_o      // the job ends in this turn
);

  block_t [GroupLanes-1:0] ring_q;
  block_t old, next;
  logic [7:0] from_q, to_q, next_step;
  logic seeded_q, reaches_end_q, ends_hash, ends_step, begins_hash, ends;

  assign old = ring_q[0];
  assign old_o = old;
  assign next_step = old.has_job ? old.step + 1'b1 : from_q;
  assign ends_hash = old.has_job && !old.pauses && old.blocks_left == '0;
  // The seed stands before step 0, so a seeded chain starts at step 255.
  assign ends_step = ends_hash && (!xmss_i || old.hash inside {Keygen, HashF});
  assign begins_hash = ends_hash || !old.has_job;
  assign ends = reaches_end_q && (ends_step || (starts_o && !seeded_q));

  always_comb begin
    next = old;
    next.has_job = (old.has_job || starts_o) && !ends;
    if (ends_step || !old.has_job) begin
      next.step   = next_step;
      next.seeded = !old.has_job && seeded_q;
      next.hash   = next.seeded ? Keygen : MaskValue;
    end else if (ends_hash) next.hash = old.hash == MaskValue ? MakeKey : HashF;
    if (!xmss_i) next.hash = Lms;

    if (!old.pauses) begin
      next.first_block = begins_hash;
      next.blocks_left = old.blocks_left - 1'b1;
    end
    if (begins_hash) next.blocks_left = blocks_after_first(next.hash, n24_i);
    // With n = 24 the key is word 1 of F's block, which is read before the key can be stored.
    next.pauses = xmss_i && n24_i && ends_hash && old.hash == MakeKey;
  end

  always_ff @(posedge clk_i) begin
    if (tick_i == '0) starts_o <= pending_i;
    seeded_q      <= seeded_i;
    from_q        <= from_i;
    to_q          <= to_i;
    reaches_end_q <= next_step == to_q;
    new_o         <= next;
    ends_o        <= ends;
    if (tick_i == TickLast) ring_q <= {new_o, ring_q[GroupLanes-1:1]};
    if (flush_i) ring_q <= '0;
  end

endmodule
