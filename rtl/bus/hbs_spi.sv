// The accelerator behind SPI. There is no memory to fetch from, so every DMA read fails. DMA = 0
// saves the unit that would try.
//
// spi_miso_o is always driven. On a shared bus, enable its pad only while spi_cs_ni is low.
module hbs_spi #(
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

    input  logic        spi_sck_i,
    input  logic        spi_cs_ni,
    input  logic        spi_mosi_i,
    output logic        spi_miso_o
);

  logic reg_req, reg_we;
  logic [8:2] reg_addr;
  logic [31:0] reg_wdata, reg_rdata;

  hbs_spi_regs u_regs (
      .clk_i,
      .rst_ni,
      .sck_i      (spi_sck_i),
      .cs_ni      (spi_cs_ni),
      .mosi_i     (spi_mosi_i),
      .miso_o     (spi_miso_o),
      .reg_req_o  (reg_req),
      .reg_we_o   (reg_we),
      .reg_addr_o (reg_addr),
      .reg_wdata_o(reg_wdata),
      .reg_rdata_i(reg_rdata)
  );

  logic dma_req, dma_refuse_q;
  always_ff @(posedge clk_i) dma_refuse_q <= rst_ni && dma_req;

  // The trace ports are for simulation, and the DMA address leads nowhere.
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
      .dma_req_o          (dma_req),
      .dma_addr_o         (),
      .dma_gnt_i          (1'b1),
      .dma_rvalid_i       (dma_refuse_q),
      .dma_rdata_i        ('0),
      .dma_err_i          (1'b1),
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

endmodule
