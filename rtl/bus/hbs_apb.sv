// The accelerator with APB registers, without wait states, and the core's own DMA port.
//
// A write that strobes only some bytes is dropped and answered with PSLVERR. One that strobes none,
// as a width converter may issue, is dropped without an error. On APB3, tie pstrb_i high.
module hbs_apb #(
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

    input  logic        psel_i,
    input  logic        penable_i,
    input  logic        pwrite_i,
    input  logic [ 8:0] paddr_i,
    input  logic [31:0] pwdata_i,
    input  logic [ 3:0] pstrb_i,
    output logic        pready_o,
    output logic [31:0] prdata_o,
    output logic        pslverr_o,

    output logic        dma_req_o,
    output logic [31:0] dma_addr_o,
    input  logic        dma_gnt_i,
    input  logic        dma_rvalid_i,
    input  logic [31:0] dma_rdata_i,
    input  logic        dma_err_i
);

  // The core is asked in the setup phase, which no manager may abandon, and answers in the next.
  logic partial;
  assign partial   = pwrite_i && pstrb_i != 4'hf;
  assign pready_o  = 1'b1;
  assign pslverr_o = psel_i && penable_i && partial && (|pstrb_i);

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
      .reg_req_i          (psel_i && !penable_i && !partial),
      .reg_we_i           (pwrite_i),
      .reg_addr_i         ({paddr_i[8:2], 2'b00}),
      .reg_wdata_i        (pwdata_i),
      .reg_rdata_o        (prdata_o),
      .dma_req_o,
      .dma_addr_o,
      .dma_gnt_i,
      .dma_rvalid_i,
      .dma_rdata_i,
      .dma_err_i,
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

  logic unused_bits;
  assign unused_bits = ^paddr_i[1:0];

`ifndef SYNTHESIS
  bit was_reset_q;  // the state is arbitrary until the first reset
  logic setup_q;

  always_ff @(posedge clk_i) begin
    setup_q <= rst_ni && psel_i && !penable_i;
    if (!rst_ni) was_reset_q <= 1'b1;
    else if (was_reset_q) begin
      SetupIsNeverAbandoned : assert (!setup_q || (psel_i && penable_i));
    end
  end
`endif

endmodule
