// How the inputs of hbs_layout fall into SHA-256's blocks, and those blocks into the turns of lanes.
package hbs_sha256_blocks_pkg;
  import hbs_pkg::*;

  // With n = 32, a PRF's first block is the same for a whole tree, and its midstate is kept.
  function automatic logic starts_from_midstate(hash_e hash, logic n24);
    return is_prf(hash) && !n24;
  endfunction

  function automatic logic [1:0] blocks_after_first(hash_e hash, logic n24);
    unique case (hash)
      Keygen, HashH: return n24 ? 2'd1 : 2'd2;
      HashF:         return n24 ? 2'd0 : 2'd1;
      default:       return {1'b0, is_prf(hash) && n24};
    endcase
  endfunction

  function automatic slot_t first_segment(hash_e hash, logic xmss, logic n24);
    if (hash == Block) return SlotRight;
    if (!xmss) return SlotId;
    return starts_from_midstate(hash, n24) ? SlotAddress : SegmentDomain;
  endfunction

  // With n = 24, the domain is one word and not eight.
  function automatic logic [2:0] first_word(slot_t segment, logic n24);
    return (segment == SegmentDomain && n24) ? 3'd7 : 3'd0;
  endfunction

  function automatic logic [10:0] input_bits(hash_e hash, logic xmss, logic n24);
    if (!xmss) return n24 ? 11'd376 : 11'd440;
    if (is_prf(hash)) return n24 ? 11'd480 : 11'd768;
    if (hash == HashF) return n24 ? 11'd416 : 11'd768;
    if (hash == HashH) return n24 ? 11'd608 : 11'd1024;
    return n24 ? 11'd672 : 11'd1024;
  endfunction

  // The three bytes before the value in an LMS chain step. Chains 0x1FD to 0x1FF stand for 0xFFFD to
  // 0xFFFF.
  function automatic logic [23:0] lms_chain_and_step(logic [8:0] chain, logic [7:0] step);
    return {{7{&chain[8:7]}}, chain, step};
  endfunction

  // ---- Lanes ----

  localparam int GroupLanes = 4;
  typedef logic [1:0] lane_t;
  typedef logic [1:0] column_t;  // a word in either half of a slot

  // The ticks of a lane's turn, in which its block ends and its next begins.
  typedef logic [4:0] tick_t;
  localparam tick_t TickStore = 5'd4;  // the first word of the old block's result is stored
  localparam tick_t TickBlock = 5'd6;  // cycle 0 of the new block
  localparam tick_t TickLast = 5'd16;

  // What a lane does until its next turn.
  typedef struct packed {
    logic       has_job;
    logic       pauses;       // it leaves out this block's time, and runs the block after that
    logic       first_block;
    logic [1:0] blocks_left;
    hash_e      hash;
    logic       seeded;       // an LMS step reads the seed
    logic [7:0] step;
  } block_t;

  // A group keeps two slots for each lane. XMSS's key shares one with the state between blocks.
  typedef logic [4:0] row_t;
  function automatic row_t lane_row(lane_t lane, logic is_value, column_t column);
    return {lane, is_value, column};
  endfunction

endpackage
