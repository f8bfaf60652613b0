// The hashes that a job consists of, and the input of each as a list of segments. Every kind of core
// walks these tables; only the padding is its own.
module hbs_layout
  import hbs_pkg::*;
#(
    parameter bit CHAIN = 1'b1
) (
    input  logic       xmss_i,
    input  logic       n24_i,
    input  job_t       job_i,
    input  logic       seeded_i,        // an LMS step reads the seed
    input  hash_e      hash_i,
    input  slot_t      segment_i,
    input  logic [2:0] word_i,
    output logic       is_chain_o,
    output hash_e      first_hash_o,
    output hash_e      next_hash_o,
    output slot_t      target_o,        // the slot that takes the hash
    output logic       masks_o,         // it is xor-ed in
    output slot_t      next_segment_o,
    output logic       segment_ends_o,
    output logic       from_memory_o,   // else the word is literal_o
    output logic [6:0] literal_o
);

  // RFC 8391, sections 2.5 and 5.1, and SP 800-208, section 5.
  localparam logic [6:0] TypeOts = 7'd0;
  localparam logic [6:0] TypeLTree = 7'd1;
  localparam logic [6:0] TypeHashTree = 7'd2;
  localparam logic [6:0] DomainF = 7'd0;
  localparam logic [6:0] DomainH = 7'd1;
  localparam logic [6:0] DomainPrf = 7'd3;
  localparam logic [6:0] DomainPrfKeygen = 7'd4;

  logic is_chain, prf, in_address;

  assign is_chain = CHAIN && job_i.kind[2:1] == KindChain[2:1];
  assign is_chain_o = is_chain;
  assign prf = is_prf(hash_i);
  assign in_address = xmss_i && segment_i == SlotAddress;
  assign masks_o = xmss_i && hash_i inside {MaskValue, MaskRight};
  assign target_o = hash_i == MaskRight ? SlotRight : (hash_i == MakeKey ? SlotKey : SlotValue);

  always_comb begin
    if (xmss_i && job_i.kind[2:1] == KindTreeJoin[2:1]) first_hash_o = MaskValue;
    else if (!is_chain) first_hash_o = Block;
    else if (!xmss_i) first_hash_o = Lms;
    else first_hash_o = job_i.kind[0] ? Keygen : MaskValue;

    unique case (hash_i)
      MaskValue: next_hash_o = is_chain ? MakeKey : MaskRight;
      MaskRight: next_hash_o = MakeKey;
      MakeKey:   next_hash_o = is_chain ? HashF : HashH;
      default:   next_hash_o = MaskValue;
    endcase
    if (!xmss_i) next_hash_o = Lms;

    unique case (segment_i)
      SegmentDomain: next_segment_o = prf ? SlotId : (hash_i == Keygen ? SlotRight : SlotKey);
      SlotId:        next_segment_o = xmss_i ? SlotAddress : (seeded_i ? SlotRight : SlotValue);
      SlotKey:       next_segment_o = SlotValue;
      SlotValue:     next_segment_o = hash_i == HashH ? SlotRight : SegmentMark;
      SlotRight:     next_segment_o = hash_i == Block ? SlotKey : (hash_i == Keygen ? SlotId : SegmentMark);
      SlotAddress:   next_segment_o = SegmentMark;
      default:       next_segment_o = SegmentZeros;
    endcase

    if (segment_i == SegmentMark) segment_ends_o = 1'b1;
    else if (!xmss_i && segment_i == SlotId) segment_ends_o = word_i == 3'd4;
    else if (!n24_i || hash_i == Block || in_address || segment_i == SegmentDomain)
      segment_ends_o = word_i == 3'd7;
    else segment_ends_o = word_i == 3'd5;

    from_memory_o = segment_i > SegmentZeros;
    literal_o = '0;
    if (in_address) begin
      // The words of an address (RFC 8391, section 2.5). Its layer and tree come from memory.
      unique case (word_i)
        3'd3: begin  // the type
          from_memory_o = 1'b0;
          if (is_chain) literal_o = TypeOts;
          else literal_o = job_i.kind[0] ? TypeHashTree : TypeLTree;
        end
        3'd4: from_memory_o = job_i.kind != KindTreeJoin;  // the leaf, or padding
        3'd5: begin  // the chain, or the height
          from_memory_o = 1'b0;
          literal_o     = is_chain ? job_i.chain[6:0] : 7'(job_i.to[4:0]);
        end
        3'd6: begin  // the step, or the index in the tree
          from_memory_o = !is_chain;
          literal_o     = (is_chain && prf) ? 7'(job_i.from[3:0]) : 7'd0;
        end
        3'd7: begin  // keyAndMask
          from_memory_o = 1'b0;
          literal_o     = {5'd0, hash_i == MaskRight, hash_i == MaskValue};
        end
        default: ;
      endcase
    end else if (xmss_i && segment_i == SegmentDomain && word_i == 3'd7) begin
      if (prf) literal_o = DomainPrf;
      else if (hash_i == Keygen) literal_o = DomainPrfKeygen;
      else literal_o = hash_i == HashH ? DomainH : DomainF;
    end
  end

  // XMSS has fewer chains and steps than LMS.
  logic unused;
  assign unused = ^{job_i.chain[8:7], job_i.from[7:4], job_i.to[7:5]};

endmodule
