// Copies a run of words for the sequencer, one a cycle unless the source or the sink stalls. Words
// from the node memory pass through one more stage than the others.
module hbs_mover
  import hbs_pkg::*;
(
    input  logic        clk_i,
    input  logic        flush_i,
    input  logic        start_i,
    input  source_e     source_i,       // held, like register_i, until done_o
    input  addr_t       from_i,
    input  addr_t       to_i,
    input  logic [25:0] count_i,        // at least 1
    output logic        done_o,
    input  logic        available_i,    // the source has a word
    output logic        take_o,
    input  logic [31:0] register_i,
    input  logic [31:0] input_i,
    input  logic [31:0] sideload_i,
    output logic        ram_read_o,
    output addr_t       ram_addr_o,
    input  logic [31:0] ram_i,
    output logic        wants_o,        // take_o, if the source had a word
    output logic        valid_o,
    output logic        last_o,
    output addr_t       addr_o,
    output logic [31:0] data_o,
    input  logic        accept_i
);

  logic [25:0] left_q;
  logic more_q, fetched_q, fetched_last_q, advance, last;

  assign advance = !valid_o || accept_i;
  assign wants_o = more_q && advance;
  assign take_o = wants_o && available_i;
  assign last = left_q == 26'd1;
  assign ram_read_o = advance;
  assign done_o = valid_o && last_o && accept_i;

  always_ff @(posedge clk_i) begin
    if (take_o) begin
      left_q          <= left_q - 1'b1;
      ram_addr_o[2:0] <= ram_addr_o[2:0] + 1'b1;  // a run stays within its slot
      more_q          <= !last;
    end
    if (valid_o && accept_i) addr_o[2:0] <= addr_o[2:0] + 1'b1;

    if (advance) begin
      fetched_q      <= take_o && source_i == SourceRam;
      fetched_last_q <= last;
      valid_o        <= source_i == SourceRam ? fetched_q : take_o;
      last_o         <= source_i == SourceRam ? fetched_last_q : last;
      unique case (source_i)
        SourceRegister: data_o <= register_i;
        SourceRam:      data_o <= ram_i;
        SourceInput:    data_o <= input_i;
        SourceSideload: data_o <= sideload_i;
      endcase
    end

    if (start_i) begin
      more_q     <= 1'b1;
      left_q     <= count_i;
      ram_addr_o <= from_i;
      addr_o     <= to_i;
    end
    if (flush_i) begin
      more_q    <= '0;
      fetched_q <= '0;
      valid_o   <= '0;
    end
  end

`ifndef SYNTHESIS
  bit flushed_q;  // the state is arbitrary until the first flush

  always_ff @(posedge clk_i) begin
    if (flush_i) flushed_q <= 1'b1;
    else if (flushed_q) begin
      StartsOnlyWhileIdle : assert (!start_i || !(more_q || fetched_q || valid_o));
      CountIsPositive : assert (!start_i || count_i != '0);
      RunStaysInItsSlot : assert (!(take_o && source_i == SourceRam && ram_addr_o[2:0] == '1) || last);
    end
  end
`endif

endmodule
