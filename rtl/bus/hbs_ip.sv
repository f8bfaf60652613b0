// The accelerator as a block for integration tools: AXI4-Lite registers, a read-only AXI4 manager for
// DMA, and AXI4-Stream for sideloaded keys. Each port has AXI's own name after a prefix.
//
// An access whose AxPROT lacks a required right has no effect, reads 0 and is answered with SLVERR.
// DMA has only the required rights, so it lends software none that the software lacks.
module hbs_ip #(
    parameter int unsigned CORES              = 2,
    parameter int unsigned CHAINS             = 2,
    parameter bit          LMS                = 1'b1,
    parameter bit          XMSS               = 1'b1,
    parameter bit          SIGNER             = 1'b1,
    parameter int unsigned BDS_K              = 2,
    parameter int unsigned MAX_HEIGHT         = 25,
    parameter bit          KECCAK             = 1'b0,
    parameter bit          DMA                = 1'b1,
    parameter bit          IMAGE_CORE         = 1'b0,
    parameter bit          LANES              = 1'b0,
    parameter bit          REQUIRE_PRIVILEGED = 1'b0,
    parameter bit          REQUIRE_SECURE     = 1'b0
) (
    input  logic        aclk,
    input  logic        aresetn,
    output logic        irq,

    input  logic        s_axis_key_tvalid,
    output logic        s_axis_key_tready,
    input  logic [31:0] s_axis_key_tdata,

    input  logic        s_axi_awvalid,
    output logic        s_axi_awready,
    input  logic [ 8:0] s_axi_awaddr,
    input  logic [ 2:0] s_axi_awprot,
    input  logic        s_axi_wvalid,
    output logic        s_axi_wready,
    input  logic [31:0] s_axi_wdata,
    input  logic [ 3:0] s_axi_wstrb,
    output logic        s_axi_bvalid,
    input  logic        s_axi_bready,
    output logic [ 1:0] s_axi_bresp,
    input  logic        s_axi_arvalid,
    output logic        s_axi_arready,
    input  logic [ 8:0] s_axi_araddr,
    input  logic [ 2:0] s_axi_arprot,
    output logic        s_axi_rvalid,
    input  logic        s_axi_rready,
    output logic [31:0] s_axi_rdata,
    output logic [ 1:0] s_axi_rresp,

    output logic        m_axi_arvalid,
    input  logic        m_axi_arready,
    output logic        m_axi_arid,
    output logic [31:0] m_axi_araddr,
    output logic [ 7:0] m_axi_arlen,
    output logic [ 2:0] m_axi_arsize,
    output logic [ 1:0] m_axi_arburst,
    output logic        m_axi_arlock,
    output logic [ 3:0] m_axi_arcache,
    output logic [ 2:0] m_axi_arprot,
    input  logic        m_axi_rvalid,
    output logic        m_axi_rready,
    input  logic        m_axi_rid,
    input  logic [31:0] m_axi_rdata,
    input  logic [ 1:0] m_axi_rresp,
    input  logic        m_axi_rlast
);

  // The bits of AxPROT.
  localparam int Privileged = 0;
  localparam int NonSecure = 1;
  localparam int Instruction = 2;

  function automatic logic has_rights(logic [1:0] prot);
    return (prot[Privileged] || !REQUIRE_PRIVILEGED) && !(prot[NonSecure] && REQUIRE_SECURE);
  endfunction

  logic reg_req, reg_we;
  logic [8:2] reg_addr;
  logic [31:0] reg_wdata, reg_rdata;

  hbs_axi_regs u_regs (
      .clk_i      (aclk),
      .rst_ni     (aresetn),
      .awvalid_i  (s_axi_awvalid),
      .awready_o  (s_axi_awready),
      .awaddr_i   (s_axi_awaddr[8:2]),
      .awallowed_i(has_rights(s_axi_awprot[1:0])),
      .wvalid_i   (s_axi_wvalid),
      .wready_o   (s_axi_wready),
      .wdata_i    (s_axi_wdata),
      .wstrb_i    (s_axi_wstrb),
      .bvalid_o   (s_axi_bvalid),
      .bready_i   (s_axi_bready),
      .bresp_o    (s_axi_bresp),
      .arvalid_i  (s_axi_arvalid),
      .arready_o  (s_axi_arready),
      .araddr_i   (s_axi_araddr[8:2]),
      .arallowed_i(has_rights(s_axi_arprot[1:0])),
      .rvalid_o   (s_axi_rvalid),
      .rready_i   (s_axi_rready),
      .rdata_o    (s_axi_rdata),
      .rresp_o    (s_axi_rresp),
      .reg_req_o  (reg_req),
      .reg_we_o   (reg_we),
      .reg_addr_o (reg_addr),
      .reg_wdata_o(reg_wdata),
      .reg_rdata_i(reg_rdata)
  );

  logic dma_req, dma_gnt;
  logic [31:0] dma_addr;

  // The trace ports are for simulation.
  /* verilator lint_off PINCONNECTEMPTY */
  hbs_core #(
      .CORES     (CORES),
      .CHAINS    (CHAINS),
      .LMS       (LMS),
      .XMSS      (XMSS),
      .SIGNER    (SIGNER),
      .BDS_K     (BDS_K),
      .MAX_HEIGHT(MAX_HEIGHT),
      .KECCAK    (KECCAK),
      .DMA       (DMA),
      .IMAGE_CORE(IMAGE_CORE),
      .LANES     (LANES)
  ) u_core (
      .clk_i              (aclk),
      .rst_ni             (aresetn),
      .irq_o              (irq),
      .key_valid_i        (s_axis_key_tvalid),
      .key_data_i         (s_axis_key_tdata),
      .key_ready_o        (s_axis_key_tready),
      .reg_req_i          (reg_req),
      .reg_we_i           (reg_we),
      .reg_addr_i         ({reg_addr, 2'b00}),
      .reg_wdata_i        (reg_wdata),
      .reg_rdata_o        (reg_rdata),
      .dma_req_o          (dma_req),
      .dma_addr_o         (dma_addr),
      .dma_gnt_i          (dma_gnt),
      .dma_rvalid_i       (m_axi_rvalid),
      .dma_rdata_i        (m_axi_rdata),
      .dma_err_i          (m_axi_rresp[1]),
      .trace_job_o        (),
      .trace_job_core_o   (),
      .trace_job_kind_o   (),
      .trace_job_tag_o    (),
      .trace_result_o     (),
      .trace_result_core_o(),
      .trace_result_tag_o (),
      .trace_active_o     ()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  logic [31:2] burst_addr;
  logic [ 3:0] burst_len;

  hbs_axi_bursts u_bursts (
      .clk_i      (aclk),
      .rst_ni     (aresetn),
      .req_i      (dma_req),
      .addr_i     (dma_addr[31:2]),
      .gnt_o      (dma_gnt),
      .arvalid_o  (m_axi_arvalid),
      .arready_i  (m_axi_arready),
      .araddr_o   (burst_addr),
      .arlen_o    (burst_len),
      .burst_end_i(m_axi_rvalid && m_axi_rlast)
  );

  assign m_axi_arid    = 1'b0;  // so the answers come in order
  assign m_axi_araddr  = {burst_addr, 2'b00};
  assign m_axi_arlen   = 8'(burst_len);
  assign m_axi_arsize  = 3'd2;  // four bytes
  assign m_axi_arburst = 2'b01;  // INCR
  assign m_axi_arlock  = 1'b0;
  assign m_axi_arcache = 4'b0011;  // normal memory, not cacheable, bufferable
  assign m_axi_arprot  = {1'b0, !REQUIRE_SECURE, REQUIRE_PRIVILEGED};
  assign m_axi_rready  = 1'b1;

  logic unused_bits;
  assign unused_bits = ^{
      s_axi_awaddr[1:0], s_axi_awprot[Instruction], s_axi_araddr[1:0], s_axi_arprot[Instruction],
      dma_addr[1:0], m_axi_rid, m_axi_rresp[0]
  };

endmodule
