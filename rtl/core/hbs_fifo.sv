// A queue of words whose head is a register. A word shows two cycles after its push.
module hbs_fifo #(
    parameter int DEPTH = 32  // a power of two
) (
    input  logic                   clk_i,
    input  logic                   clear_i,
    input  logic                   wipe_i,   // while empty: overwrite one more word with data_i
    input  logic                   push_i,
    input  logic [31:0]            data_i,
    output logic [$clog2(DEPTH):0] used_o,
    input  logic                   pop_i,
    output logic [31:0]            data_o,
    output logic                   valid_o,
    output logic [$clog2(DEPTH):0] level_o   // words that can be popped
);

  localparam int Bits = $clog2(DEPTH);

  logic [Bits-1:0] write_q, read_q, read_d;
  logic pushed_q;

  assign read_d = (pop_i || wipe_i) ? read_q + 1'b1 : read_q;

  // A word that is read as it is written is not yet valid, and is read again in the next cycle.
  hbs_ram #(
      .WORDS(DEPTH),
      .BITS (Bits)
  ) u_words (
      .clk_i,
      .write_i     (push_i || wipe_i),
      .write_addr_i(write_q),
      .write_data_i(data_i),
      .read_i      (1'b1),
      .read_addr_i (read_d),
      .read_data_o (data_o)
  );

  always_ff @(posedge clk_i) begin
    if (push_i || wipe_i) write_q <= write_q + 1'b1;
    read_q   <= read_d;
    pushed_q <= push_i;
    if (push_i != pop_i) used_o <= push_i ? used_o + 1'b1 : used_o - 1'b1;
    if (pushed_q != pop_i) begin
      level_o <= pushed_q ? level_o + 1'b1 : level_o - 1'b1;
      valid_o <= pushed_q || level_o != 1;
    end
    if (clear_i) begin
      write_q  <= '0;
      read_q   <= '0;
      pushed_q <= '0;
      used_o   <= '0;
      level_o  <= '0;
      valid_o  <= '0;
    end
  end

`ifndef SYNTHESIS
  bit cleared_q;  // the state is arbitrary until the first clear

  always_ff @(posedge clk_i) begin
    if (clear_i) cleared_q <= 1'b1;
    else if (cleared_q) begin
      NeverOverflows : assert (!push_i || int'(used_o) < DEPTH);
      NeverUnderflows : assert (!pop_i || valid_o);
      ValidMatchesLevel : assert (valid_o == (level_o != '0));
      WipedOnlyWhileEmpty : assert (!wipe_i || (used_o == '0 && !push_i));
    end
  end
`endif

endmodule
