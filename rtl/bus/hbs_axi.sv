// The accelerator with AXI4-Lite registers and a read-only AXI4-Lite manager for DMA.
module hbs_axi #(
    parameter int unsigned CORES      = 2,
    parameter int unsigned CHAINS     = 2,
    parameter bit          LMS        = 1'b1,
    parameter bit          XMSS       = 1'b1,
    parameter bit          SIGNER     = 1'b1,
    parameter int unsigned BDS_K      = 2,
    parameter int unsigned MAX_HEIGHT = 25,
    parameter bit          KECCAK     = 1'b0,
    parameter bit          DMA        = 1'b1,
    parameter bit          IMAGE_CORE = 1'b0,
    parameter bit          LANES      = 1'b0
) (
    input  logic        clk_i,
    input  logic        rst_ni,
    output logic        irq_o,

    input  logic        key_valid_i,
    input  logic [31:0] key_data_i,
    output logic        key_ready_o,

    input  logic        s_axi_awvalid_i,
    output logic        s_axi_awready_o,
    input  logic [ 8:0] s_axi_awaddr_i,
    input  logic        s_axi_wvalid_i,
    output logic        s_axi_wready_o,
    input  logic [31:0] s_axi_wdata_i,
    input  logic [ 3:0] s_axi_wstrb_i,
    output logic        s_axi_bvalid_o,
    input  logic        s_axi_bready_i,
    output logic [ 1:0] s_axi_bresp_o,
    input  logic        s_axi_arvalid_i,
    output logic        s_axi_arready_o,
    input  logic [ 8:0] s_axi_araddr_i,
    output logic        s_axi_rvalid_o,
    input  logic        s_axi_rready_i,
    output logic [31:0] s_axi_rdata_o,
    output logic [ 1:0] s_axi_rresp_o,

    output logic        m_axi_arvalid_o,
    input  logic        m_axi_arready_i,
    output logic [31:0] m_axi_araddr_o,
    output logic [ 2:0] m_axi_arprot_o,
    input  logic        m_axi_rvalid_i,
    output logic        m_axi_rready_o,
    input  logic [31:0] m_axi_rdata_i,
    input  logic [ 1:0] m_axi_rresp_i
);

  logic reg_req, reg_we;
  logic [8:2] reg_addr;
  logic [31:0] reg_wdata, reg_rdata;

  hbs_axi_regs u_regs (
      .clk_i,
      .rst_ni,
      .awvalid_i  (s_axi_awvalid_i),
      .awready_o  (s_axi_awready_o),
      .awaddr_i   (s_axi_awaddr_i[8:2]),
      .awallowed_i(1'b1),
      .wvalid_i   (s_axi_wvalid_i),
      .wready_o   (s_axi_wready_o),
      .wdata_i    (s_axi_wdata_i),
      .wstrb_i    (s_axi_wstrb_i),
      .bvalid_o   (s_axi_bvalid_o),
      .bready_i   (s_axi_bready_i),
      .bresp_o    (s_axi_bresp_o),
      .arvalid_i  (s_axi_arvalid_i),
      .arready_o  (s_axi_arready_o),
      .araddr_i   (s_axi_araddr_i[8:2]),
      .arallowed_i(1'b1),
      .rvalid_o   (s_axi_rvalid_o),
      .rready_i   (s_axi_rready_i),
      .rdata_o    (s_axi_rdata_o),
      .rresp_o    (s_axi_rresp_o),
      .reg_req_o  (reg_req),
      .reg_we_o   (reg_we),
      .reg_addr_o (reg_addr),
      .reg_wdata_o(reg_wdata),
      .reg_rdata_i(reg_rdata)
  );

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
      .clk_i,
      .rst_ni,
      .irq_o,
      .key_valid_i,
      .key_data_i,
      .key_ready_o,
      .reg_req_i          (reg_req),
      .reg_we_i           (reg_we),
      .reg_addr_i         ({reg_addr, 2'b00}),
      .reg_wdata_i        (reg_wdata),
      .reg_rdata_o        (reg_rdata),
      .dma_req_o          (m_axi_arvalid_o),
      .dma_addr_o         (m_axi_araddr_o),
      .dma_gnt_i          (m_axi_arready_i),
      .dma_rvalid_i       (m_axi_rvalid_i),
      .dma_rdata_i        (m_axi_rdata_i),
      .dma_err_i          (m_axi_rresp_i[1]),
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

  assign m_axi_arprot_o = 3'b000;  // unprivileged, secure, data
  assign m_axi_rready_o = 1'b1;

  logic unused_bits;
  assign unused_bits = ^{s_axi_awaddr_i[1:0], s_axi_araddr_i[1:0], m_axi_rresp_i[0]};

endmodule
