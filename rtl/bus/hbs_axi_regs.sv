// AXI4-Lite subordinate to the core's register port, one transfer at a time.
//
// Every AXI output comes from a flip-flop. A write that strobes only some bytes is dropped and
// answered with SLVERR. One that strobes none, as a width converter may issue, is dropped with OKAY.
// An access that is not allowed never reaches the core: it reads 0, and is answered with SLVERR.
module hbs_axi_regs (
    input  logic        clk_i,
    input  logic        rst_ni,

    input  logic        awvalid_i,
    output logic        awready_o,
    input  logic [ 8:2] awaddr_i,
    input  logic        awallowed_i,
    input  logic        wvalid_i,
    output logic        wready_o,
    input  logic [31:0] wdata_i,
    input  logic [ 3:0] wstrb_i,
    output logic        bvalid_o,
    input  logic        bready_i,
    output logic [ 1:0] bresp_o,
    input  logic        arvalid_i,
    output logic        arready_o,
    input  logic [ 8:2] araddr_i,
    input  logic        arallowed_i,
    output logic        rvalid_o,
    input  logic        rready_i,
    output logic [31:0] rdata_o,
    output logic [ 1:0] rresp_o,

    output logic        reg_req_o,
    output logic        reg_we_o,
    output logic [ 8:2] reg_addr_o,
    output logic [31:0] reg_wdata_o,
    input  logic [31:0] reg_rdata_i
);

  logic write_q, read_q, fetch_q, write_refused_q, read_refused_q;
  logic start_write, start_read;

  // The channels take turns: neither can start again while its own response is pending.
  assign start_write = awvalid_i && wvalid_i && !write_q && !bvalid_o;
  assign start_read  = arvalid_i && !start_write && !read_q && !fetch_q && !rvalid_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      write_q   <= '0;
      read_q    <= '0;
      fetch_q   <= '0;
      reg_req_o <= '0;
      bvalid_o  <= '0;
      rvalid_o  <= '0;
    end else begin
      write_q   <= start_write;
      read_q    <= start_read;
      fetch_q   <= read_q;
      reg_req_o <= (start_read && arallowed_i) || (start_write && awallowed_i && (&wstrb_i));
      bvalid_o  <= write_q || (bvalid_o && !bready_i);
      rvalid_o  <= fetch_q || (rvalid_o && !rready_i);
    end
    reg_addr_o <= start_write ? awaddr_i : araddr_i;
    if (write_q) write_refused_q <= !awallowed_i || (!reg_req_o && (|wstrb_i));
    if (read_q) read_refused_q <= !arallowed_i;
    // A word that was read may be secret, so it is not kept past its handshake.
    if (fetch_q && !read_refused_q) rdata_o <= reg_rdata_i;
    else if (!rvalid_o || rready_i) rdata_o <= '0;
  end

  assign awready_o   = write_q;
  assign wready_o    = write_q;
  assign arready_o   = read_q;
  assign bresp_o     = {write_refused_q, 1'b0};
  assign rresp_o     = {read_refused_q, 1'b0};
  assign reg_we_o    = write_q;
  assign reg_wdata_o = wdata_i;

`ifndef SYNTHESIS
  bit was_reset_q;  // the state is arbitrary until the first reset

  always_ff @(posedge clk_i) begin
    if (!rst_ni) was_reset_q <= 1'b1;
    else if (was_reset_q) begin
      ChannelsTakeTurns : assert (!(write_q && read_q));
      RequestHasATransfer : assert (!reg_req_o || write_q || read_q);
      NoWriteResponseIsLost : assert (!(write_q && bvalid_o));
      NoReadResponseIsLost : assert (!(fetch_q && rvalid_o));
    end
  end
`endif

endmodule
