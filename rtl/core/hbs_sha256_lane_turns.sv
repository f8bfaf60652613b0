// Counts the turns of the lanes in a group, and the ticks of each. Every group counts for itself, so
// that these signals need not cross the chip. A flush puts all the counters in step.
module hbs_sha256_lane_turns
  import hbs_sha256_blocks_pkg::*;
(
    input  logic  clk_i,
    input  logic  flush_i,
    output tick_t tick_o,
    output lane_t turn_o
);

  always_ff @(posedge clk_i) begin
    tick_o <= tick_o == TickLast ? '0 : tick_o + 1'b1;
    if (tick_o == TickLast) turn_o <= turn_o + 1'b1;
    if (flush_i) begin
      tick_o <= '0;
      turn_o <= '0;
    end
  end

endmodule
