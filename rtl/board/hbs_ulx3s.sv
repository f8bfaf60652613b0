// The accelerator on a ULX3S, behind SPI, on the board's 25 MHz clock: SCK may be 3 MHz at most.
// hbs_ulx3s.lpf gives the pins.
module hbs_ulx3s #(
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
    input  logic clk_i,
    input  logic spi_sck_i,
    input  logic spi_cs_ni,
    input  logic spi_mosi_i,
    output wire  spi_miso_o,
    output logic irq_o,
    output logic led_ready_o
);

  // Loading the bitstream gives this its first value, which holds the reset for four cycles.
  /* verilator lint_off PROCASSINIT */
  logic [3:0] started_q = '0;
  /* verilator lint_on PROCASSINIT */
  always_ff @(posedge clk_i) started_q <= {started_q[2:0], 1'b1};

  logic miso, unused_key_ready;
  assign spi_miso_o  = spi_cs_ni ? 1'bz : miso;
  assign led_ready_o = started_q[3];

  hbs_spi #(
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
  ) u_accelerator (
      .clk_i,
      .rst_ni     (started_q[3]),
      .irq_o,
      .key_valid_i(1'b0),
      .key_data_i ('0),
      .key_ready_o(unused_key_ready),
      .spi_sck_i,
      .spi_cs_ni,
      .spi_mosi_i,
      .spi_miso_o (miso)
  );

endmodule
