// Hands out the chains of one leaf, in order, each to the first chain unit that is free. It cuts the
// digest into digits a bit at a time, and appends their checksum. Chain i has the tag i.
//
// With AHEAD it can hand out a leaf while the last one's chains still run. The tags then count from a
// first tag that is not 0, and each chain brings the number of its leaf.
module hbs_dispatcher
  import hbs_pkg::*;
#(
    parameter bit AHEAD = 1'b0
) (
    input  logic        clk_i,
    input  logic        flush_i,
    input  logic        xmss_i,
    input  logic        n24_i,
    input  logic [1:0]  w_log_i,
    input  logic        digest_write_i,
    input  logic [2:0]  digest_addr_i,
    input  logic [31:0] digest_data_i,
    input  logic        leaf_write_i,
    input  leaf_t       leaf_i,
    input  logic        start_i,
    input  span_e       span_i,
    input  tag_t        first_tag_i,
    output logic        busy_o,
    output logic        ahead_o,
    input  logic        core_free_i,
    input  core_t       core_i,
    output logic        claim_o,
    input  logic        invited_i,      // a sole core takes an LMS chain behind the one that it runs
    input  logic        input_valid_i,
    input  logic [31:0] input_data_i,
    output logic        send_o,         // beat_o is valid
    output logic        input_pop_o,
    output beat_t       beat_o,
    output tag_t        tag_o,
    output core_t       core_o
);

  typedef enum logic [1:0] {Idle, Gather, Claim, Send} state_e;

  // Positions below 256 are bits of the digest; 256 to 271 are the 16 bits of the checksum.
  localparam logic [8:0] End = 9'd272;

  state_e state_q;
  span_e span_q;
  logic [31:0] digest[8];
  logic [8:0] position_q, chain_q, checksum_start;
  logic [7:0] digit_q, largest;
  logic [12:0] checksum_q;
  logic [15:0] checksum;
  logic [2:0] count_q, last_bit;
  leaf_t leaf_q;
  tag_t tag_q;
  logic in_checksum_q, ahead_q, seeded, next_bit;

  logic queues, queues_q, from_right;

  always_comb begin
    unique case (w_log_i)
      2'd0: begin
        largest        = 8'h01;
        last_bit       = 3'd0;
        checksum_start = n24_i ? End - 9'd8 : End - 9'd9;
      end
      2'd1: begin
        largest        = 8'h03;
        last_bit       = 3'd1;
        checksum_start = End - 9'd10;
      end
      2'd2: begin
        largest        = 8'h0f;
        last_bit       = 3'd3;
        checksum_start = End - 9'd12;
      end
      2'd3: begin
        largest        = 8'hff;
        last_bit       = 3'd7;
        checksum_start = End - 9'd16;
      end
    endcase
  end

  assign checksum = 16'(checksum_q);
  assign next_bit = position_q[8] ? checksum[~position_q[3:0]] : digest[position_q[7:5]][~position_q[4:0]];
  assign seeded = span_q != SpanDigitToEnd;
  assign busy_o = state_q != Idle;
  assign claim_o = state_q == Claim && core_free_i;
  // A queued chain starts where a seed would lie, and so it must have a step.
  assign queues = invited_i && (seeded || digit_q != largest);
  assign from_right = seeded || queues_q;
  assign send_o = state_q == Send && (seeded || input_valid_i);
  assign input_pop_o = send_o && !seeded;
  assign ahead_o = AHEAD && ahead_q;
  assign tag_o = AHEAD ? tag_q : tag_t'(chain_q);

  assign beat_o = '{
          write: !seeded || ahead_o,
          addr: ahead_o ? leaf_word(xmss_i) : {queues_q ? SlotRight : SlotValue, count_q},
          data: ahead_o ? 32'(leaf_q) : input_data_i,
          go: seeded || count_q == (n24_i ? 3'd5 : 3'd7),
          job: '{
              kind: from_right ? KindSeededChain : KindChain,
              chain: chain_q,
              from: seeded ? 8'hff : digit_q,
              to: span_q == SpanSeedToDigit ? digit_q : largest
          }
      };

  always_ff @(posedge clk_i) begin
    if (digest_write_i) digest[digest_addr_i] <= digest_data_i;
    if (leaf_write_i) leaf_q <= leaf_i;

    unique case (state_q)
      Idle: begin
        position_q <= '0;
        chain_q    <= '0;
        digit_q    <= '0;
        checksum_q <= '0;
        count_q    <= '0;
        span_q     <= span_i;
        tag_q      <= first_tag_i;
        ahead_q    <= first_tag_i != '0;
        if (start_i) state_q <= Gather;
      end
      Gather: begin
        digit_q       <= {digit_q[6:0], next_bit};
        in_checksum_q <= position_q[8];
        position_q    <= position_q == (n24_i ? 9'd191 : 9'd255) ? checksum_start : position_q + 1'b1;
        count_q       <= count_q + 1'b1;
        if (count_q == last_bit) state_q <= Claim;
      end
      Claim: begin
        core_o   <= core_i;
        count_q  <= '0;
        queues_q <= queues;
        if (core_free_i || queues) begin
          if (!in_checksum_q) checksum_q <= checksum_q + {5'd0, largest ^ digit_q};
          state_q <= Send;
        end
      end
      Send:
      if (send_o) begin
        count_q <= count_q + 1'b1;
        if (beat_o.go) begin
          digit_q <= '0;
          count_q <= '0;
          chain_q <= chain_q + 1'b1;
          tag_q   <= tag_q + 1'b1;
          state_q <= position_q == End ? Idle : Gather;
        end
      end
    endcase

    if (flush_i) state_q <= Idle;
  end

`ifndef SYNTHESIS
  bit flushed_q;  // the state is arbitrary until the first flush

  always_ff @(posedge clk_i) begin
    if (flush_i) flushed_q <= 1'b1;
    else if (flushed_q) begin
      StartsOnlyWhileIdle : assert (!(start_i && busy_o));
      LeafHoldsStill : assert (!(leaf_write_i && busy_o));
      OnlySeededChainsRunAhead : assert (!(busy_o && ahead_o) || seeded);
      DigestHoldsStill : assert (!(digest_write_i && busy_o));
      PositionInRange : assert (!busy_o || position_q <= End);
    end
  end
`endif

endmodule
