// Fetches a byte string at any alignment, and delivers it as big-endian words. It asks only for
// words that the input queue has room for, so an answer never waits.
module hbs_dma (
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        flush_i,
    input  logic        clear_i,        // the input queue is being emptied
    input  logic        set_address_i,  // only while idle
    input  logic        start_i,        // value_i is the length less one
    input  logic [31:0] value_i,
    output logic        idle_o,
    output logic        error_o,
    output logic        push_o,
    output logic [31:0] data_o,
    input  logic        pop_i,
    output logic        req_o,
    output logic [31:0] addr_o,
    input  logic        gnt_i,
    input  logic        rvalid_i,
    input  logic [31:0] rdata_i,
    input  logic        err_i
);

  logic [29:0] word_q;
  logic [25:0] rest_q;
  logic [23:0] previous_q;
  logic [5:0] outstanding_q, reserved_q;
  logic [1:0] offset_q;
  logic [31:0] swapped;
  // An unaligned string needs one read more than it has words, and the first yields nothing. If the
  // last would lie beyond the string, it repeats the address before it.
  logic active_q, prime_request_q, prime_answer_q, repeat_q, discard_q;
  logic granted, finishes, advances, wraps, reserves;

  assign req_o = active_q && !reserved_q[5];
  assign addr_o = {word_q, 2'b00};
  assign idle_o = !active_q && outstanding_q == '0;
  assign granted = req_o && gnt_i;
  assign finishes = discard_q || (!prime_request_q && rest_q == '0);
  assign advances = !finishes && !(repeat_q && rest_q == {25'd0, !prime_request_q});
  assign wraps = granted && advances && (&word_q);
  assign reserves = granted && !prime_request_q && !discard_q;

  assign swapped = {rdata_i[7:0], rdata_i[15:8], rdata_i[23:16], rdata_i[31:24]};
  assign push_o = rvalid_i && !prime_answer_q && !discard_q;

  always_comb begin
    unique case (offset_q)
      2'd0: data_o = swapped;
      2'd1: data_o = {previous_q, swapped[31:24]};
      2'd2: data_o = {previous_q[15:0], swapped[31:16]};
      2'd3: data_o = {previous_q[7:0], swapped[31:8]};
    endcase
  end

  always_ff @(posedge clk_i) begin
    error_o <= !flush_i && (wraps || (rvalid_i && err_i && !discard_q));
    if (granted != rvalid_i) outstanding_q <= granted ? outstanding_q + 1'b1 : outstanding_q - 1'b1;
    if (reserves != pop_i) reserved_q <= reserves ? reserved_q + 1'b1 : reserved_q - 1'b1;
    if (clear_i) reserved_q <= '0;

    if (granted) begin
      prime_request_q <= 1'b0;
      if (!prime_request_q) rest_q <= rest_q - 1'b1;
      if (advances) word_q <= word_q + 1'b1;
      if (finishes || wraps) active_q <= 1'b0;
    end
    if (rvalid_i) prime_answer_q <= 1'b0;
    if (discard_q) previous_q <= '0;
    else if (rvalid_i) previous_q <= swapped[23:0];

    if (set_address_i) begin
      word_q    <= value_i[31:2];
      offset_q  <= value_i[1:0];
      discard_q <= 1'b0;
    end
    if (start_i) begin
      active_q        <= 1'b1;
      rest_q          <= value_i[27:2];
      prime_request_q <= offset_q != '0;
      prime_answer_q  <= offset_q != '0;
      repeat_q        <= offset_q != '0 && 3'(offset_q) + 3'(value_i[1:0]) < 3'd4;
    end

    // A request that is on the port stays there until it is granted.
    if (flush_i) begin
      active_q  <= req_o && !gnt_i;
      discard_q <= 1'b1;
    end
    if (!rst_ni) begin
      active_q      <= '0;
      outstanding_q <= '0;
      error_o       <= '0;
    end
  end

`ifndef SYNTHESIS
  bit was_reset_q;  // the state is arbitrary until the first reset
  logic waited_q;
  logic [29:0] waiting_word_q;

  always_ff @(posedge clk_i) begin
    waited_q       <= rst_ni && req_o && !gnt_i;
    waiting_word_q <= word_q;
    if (!rst_ni) was_reset_q <= 1'b1;
    else if (was_reset_q) begin
      RequestIsHeldUntilGranted : assert (!waited_q || (req_o && word_q == waiting_word_q));
      AnswerWasRequested : assert (!rvalid_i || outstanding_q != '0);
      QueueHasRoom : assert (clear_i || reserved_q <= 6'd32);
      AddressSetOnlyWhileIdle : assert (!set_address_i || idle_o);
    end
  end
`endif

endmodule
