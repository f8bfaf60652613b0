// Gathers the core's reads of single words into AXI4 bursts. A burst holds only words that the core
// has asked for, at most 16 of them, and never crosses a border of 4 KiB.
//
// A burst that could still grow is held back while the memory works on an earlier one. So a slow
// memory gets long bursts, and an idle one does not wait.
module hbs_axi_bursts (
    input  logic        clk_i,
    input  logic        rst_ni,

    input  logic        req_i,
    input  logic [31:2] addr_i,
    output logic        gnt_o,

    output logic        arvalid_o,
    input  logic        arready_i,
    output logic [31:2] araddr_o,
    output logic [ 3:0] arlen_o,
    input  logic        burst_end_i  // the last word of a burst arrives
);

  localparam logic [2:0] MostOutstanding = 3'd4;

  // The word after the burst's last, in its page. The top bit is set at the page's end.
  logic [12:2] next_q;
  logic [ 2:0] outstanding_q;
  logic gathering_q, full, follows, complete, sent;

  assign full     = (&arlen_o) || next_q[12];
  assign follows  = addr_i == {araddr_o[31:12], next_q[11:2]};
  assign gnt_o    = gathering_q ? (follows && !full) : !arvalid_o;
  assign complete = full || (req_i ? !follows : outstanding_q == '0);
  assign sent     = arvalid_o && arready_i;

  always_ff @(posedge clk_i) begin
    if (req_i && gnt_o) begin
      gathering_q <= 1'b1;
      next_q      <= {1'b0, addr_i[11:2]} + 1'b1;
      arlen_o     <= gathering_q ? arlen_o + 1'b1 : '0;
    end
    if (req_i && !gathering_q && !arvalid_o) araddr_o <= addr_i;

    if (gathering_q && complete && outstanding_q != MostOutstanding) begin
      gathering_q <= 1'b0;
      arvalid_o   <= 1'b1;
    end
    if (sent) arvalid_o <= 1'b0;
    if (sent != burst_end_i) outstanding_q <= sent ? outstanding_q + 1'b1 : outstanding_q - 1'b1;

    if (!rst_ni) begin
      gathering_q   <= '0;
      arvalid_o     <= '0;
      outstanding_q <= '0;
    end
  end

`ifndef SYNTHESIS
  bit was_reset_q;  // the state is arbitrary until the first reset

  always_ff @(posedge clk_i) begin
    if (!rst_ni) was_reset_q <= 1'b1;
    else if (was_reset_q) begin
      OfferedBurstHoldsStill : assert (!(arvalid_o && req_i && gnt_o));
      BurstStaysInItsPage : assert (!arvalid_o || int'(araddr_o[11:2]) + int'(arlen_o) < 1024);
      BurstWasRequested : assert (!burst_end_i || outstanding_q != '0);
    end
  end
`endif

endmodule
