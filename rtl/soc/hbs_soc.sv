// A small system for simulation: a VexRiscv, 1 MiB of RAM, a timer, a mailbox and the accelerator.
//
//   0x0000_0000  RAM; the CPU starts here
//   0x8000_0000  mailbox: a write shows on the mail ports
//   0x8000_0004  timer: counts the written value down, and interrupts at zero
//   0x8001_0000  the accelerator, on APB and on the CPU's external interrupt 0
//
// RAM has one port for instructions, and one that the CPU's data and DMA take turns at. Each CPU
// access takes two cycles when it does not have to wait.
module hbs_soc #(
    parameter bit          ACCELERATOR = 1'b1,
    parameter int unsigned CORES       = 2,
    parameter int unsigned CHAINS      = 2,
    parameter bit          LMS         = 1'b1,
    parameter bit          XMSS        = 1'b1,
    parameter bit          SIGNER      = 1'b1,
    parameter int unsigned BDS_K       = 2,
    parameter int unsigned MAX_HEIGHT  = 25,
    parameter bit          KECCAK      = 1'b0,
    parameter bit          DMA         = 1'b1,
    parameter bit          IMAGE_CORE  = 1'b0,
    parameter bit          LANES       = 1'b0
) (
    input  logic        clk_i,
    input  logic        rst_ni,

    // Fills RAM while the system is in reset.
    input  logic        load_i,
    input  logic [17:0] load_word_i,
    input  logic [31:0] load_data_i,

    output logic        mail_valid_o,
    output logic [31:0] mail_data_o,
    // Show that the accelerator's DMA port and interrupt are in use.
    output logic        dma_read_o,
    output logic        irq_o
);

  localparam int unsigned RamWords = 1 << 18;

  logic i_cyc, i_stb, i_ack_q, d_cyc, d_stb, d_we, d_ack_q;
  logic [29:0] i_word, d_word;
  logic [31:0] i_rdata_q, d_wdata, ram_rdata_q, apb_rdata, timer_q;
  logic [3:0] d_sel;

  logic d_start, to_io, to_accelerator;
  assign d_start        = d_cyc && d_stb && !d_ack_q;
  assign to_io          = d_word[29];
  assign to_accelerator = to_io && d_word[14];

  // The instruction bus never writes, and RAM has no use for burst hints.
  /* verilator lint_off PINCONNECTEMPTY */
  VexRiscv u_cpu (
      .clk                   (clk_i),
      .reset                 (!rst_ni),
      .externalResetVector   ('0),
      .timerInterrupt        (timer_q == '0),
      .softwareInterrupt     (1'b0),
      .externalInterruptArray({31'b0, irq_o}),
      .iBusWishbone_CYC      (i_cyc),
      .iBusWishbone_STB      (i_stb),
      .iBusWishbone_ACK      (i_ack_q),
      .iBusWishbone_WE       (),
      .iBusWishbone_ADR      (i_word),
      .iBusWishbone_DAT_MISO (i_rdata_q),
      .iBusWishbone_DAT_MOSI (),
      .iBusWishbone_SEL      (),
      .iBusWishbone_ERR      (1'b0),
      .iBusWishbone_CTI      (),
      .iBusWishbone_BTE      (),
      .dBusWishbone_CYC      (d_cyc),
      .dBusWishbone_STB      (d_stb),
      .dBusWishbone_ACK      (d_ack_q),
      .dBusWishbone_WE       (d_we),
      .dBusWishbone_ADR      (d_word),
      .dBusWishbone_DAT_MISO (to_io ? apb_rdata : ram_rdata_q),
      .dBusWishbone_DAT_MOSI (d_wdata),
      .dBusWishbone_SEL      (d_sel),
      .dBusWishbone_ERR      (1'b0),
      .dBusWishbone_CTI      (),
      .dBusWishbone_BTE      ()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  // The CPU goes first. It cannot start in two cycles running, so DMA gets at least every other.
  logic dma_req, cpu_turn, dma_rvalid_q, dma_err_q;
  logic [31:0] dma_addr;
  logic [31:0] ram[RamWords];
  assign cpu_turn   = d_start && !to_io;
  assign dma_read_o = dma_req && !cpu_turn;

  always_ff @(posedge clk_i) begin
    i_rdata_q   <= ram[i_word[17:0]];
    ram_rdata_q <= ram[cpu_turn ? d_word[17:0] : dma_addr[19:2]];
    dma_err_q   <= dma_addr[31:20] != '0;
    if (load_i) begin
      ram[load_word_i] <= load_data_i;
    end else if (rst_ni && cpu_turn && d_we) begin
      for (int lane = 0; lane < 4; lane++) begin
        if (d_sel[lane]) ram[d_word[17:0]][8*lane+:8] <= d_wdata[8*lane+:8];
      end
    end
  end

  logic local_write;
  assign local_write = d_start && d_we && to_io && !to_accelerator;

  always_ff @(posedge clk_i) begin
    i_ack_q      <= rst_ni && i_cyc && i_stb && !i_ack_q;
    d_ack_q      <= rst_ni && d_start;
    dma_rvalid_q <= rst_ni && dma_read_o;
    mail_valid_o <= rst_ni && local_write && !d_word[0];
    mail_data_o  <= d_wdata;
    if (!rst_ni) timer_q <= '0;
    else if (local_write && d_word[0]) timer_q <= d_wdata;
    else if (timer_q != '0) timer_q <= timer_q - 1'b1;
  end

  if (ACCELERATOR) begin : gen_accelerator
    // It never waits, and the driver writes whole words. Nothing here holds a key to sideload.
    /* verilator lint_off PINCONNECTEMPTY */
    hbs_apb #(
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
        .rst_ni,
        .irq_o,
        .key_valid_i (1'b0),
        .key_data_i  ('0),
        .key_ready_o (),
        .psel_i      (d_cyc && d_stb && to_accelerator),
        .penable_i   (d_ack_q),
        .pwrite_i    (d_we),
        .paddr_i     ({d_word[6:0], 2'b00}),
        .pwdata_i    (d_wdata),
        .pstrb_i     (d_sel),
        .pready_o    (),
        .prdata_o    (apb_rdata),
        .pslverr_o   (),
        .dma_req_o   (dma_req),
        .dma_addr_o  (dma_addr),
        .dma_gnt_i   (!cpu_turn),
        .dma_rvalid_i(dma_rvalid_q),
        .dma_rdata_i (ram_rdata_q),
        .dma_err_i   (dma_err_q)
    );
    /* verilator lint_on PINCONNECTEMPTY */
  end else begin : gen_no_accelerator
    // Software alone simulates several times faster without it.
    assign irq_o = '0;
    assign dma_req = '0;
    assign dma_addr = '0;
    assign apb_rdata = '0;
  end

  // Addresses are only partly decoded.
  logic unused_bits;
  assign unused_bits = ^{i_word[29:18], d_word[28:18], dma_addr[1:0]};

endmodule
