// The accelerator without a bus front end: its registers, the life cycle of a command, the data
// queues, DMA and the signer's index. docs/accelerator.md describes the ports.
module hbs_core
  import hbs_pkg::*;
  import hbs_regs_pkg::*;
#(
    parameter int CORES      = 1,
    parameter int CHAINS     = 1,
    parameter bit LMS        = 1'b1,
    parameter bit XMSS       = 1'b1,
    parameter bit SIGNER     = 1'b1,
    parameter int BDS_K      = 2,
    parameter int MAX_HEIGHT = 25,
    parameter bit KECCAK     = 1'b0,
    parameter bit DMA        = 1'b1,
    parameter bit IMAGE_CORE = 1'b0,
    parameter bit LANES      = 1'b0
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic             reg_req_i,
    input  logic             reg_we_i,
    input  logic [8:0]       reg_addr_i,
    input  logic [31:0]      reg_wdata_i,
    output logic [31:0]      reg_rdata_o,
    output logic             dma_req_o,
    output logic [31:0]      dma_addr_o,
    input  logic             dma_gnt_i,
    input  logic             dma_rvalid_i,
    input  logic [31:0]      dma_rdata_i,
    input  logic             dma_err_i,
    input  logic             key_valid_i,
    input  logic [31:0]      key_data_i,
    output logic             key_ready_o,
    output logic             irq_o,
    output logic             trace_job_o,
    output logic [5:0]       trace_job_core_o,
    output logic [3:0]       trace_job_kind_o,
    output logic [9:0]       trace_job_tag_o,
    output logic             trace_result_o,
    output logic [5:0]       trace_result_core_o,
    output logic [9:0]       trace_result_tag_o,
    output logic [CORES-1:0] trace_active_o
);

  if (CHAINS < 1 || CHAINS > CORES || CORES > 64 || !(LMS || XMSS) || BDS_K < 2 || BDS_K > 8 ||
      MAX_HEIGHT < 5 || MAX_HEIGHT > 25) begin : g_refuse
    $error("hbs_core needs 1 <= CHAINS <= CORES <= 64, a scheme, BDS_K in 2..8 and MAX_HEIGHT in 5..25");
  end

  if (IMAGE_CORE && (KECCAK || !DMA)) begin : g_refuse_image_core
    $error("IMAGE_CORE needs DMA and SHA-256 cores");
  end

  localparam int InputWords = 32;
  localparam int OutputWords = SIGNER ? 1024 : 32;
  localparam int OutputBits = $clog2(OutputWords);

  hbs_regs__in_t hw_in;
  hbs_regs__out_t hw;
  logic [31:0] read_data;
  logic [5:0] unused_handshake;

  // Every external register answers in the cycle of its request, so the port never stalls.
  hbs_regs u_regs (
      .clk                 (clk_i),
      .rst_n               (rst_ni),
      .s_cpuif_req         (reg_req_i),
      .s_cpuif_req_is_wr   (reg_we_i),
      .s_cpuif_addr        ({reg_addr_i[8:2], 2'b00}),
      .s_cpuif_wr_data     (reg_wdata_i),
      .s_cpuif_wr_biten    ('1),
      .s_cpuif_req_stall_wr(unused_handshake[0]),
      .s_cpuif_req_stall_rd(unused_handshake[1]),
      .s_cpuif_rd_ack      (unused_handshake[2]),
      .s_cpuif_rd_err      (unused_handshake[3]),
      .s_cpuif_rd_data     (read_data),
      .s_cpuif_wr_ack      (unused_handshake[4]),
      .s_cpuif_wr_err      (unused_handshake[5]),
      .hwif_in             (hw_in),
      .hwif_out            (hw)
  );

  always_ff @(posedge clk_i) reg_rdata_o <= read_data;

  // ---- The life cycle of a command. Each start, fault and wipe flushes every unit a cycle later. ----

  entry_e entry_q;
  put_e port;
  logic [31:0] value, cycles_q;
  logic [25:0] index;
  logic [3:0] opcode_q, fault_q, fault;
  logic busy_q, done_q, misuse_q, wiping_q, flush_q, dma_q, variant_q;
  logic put, starts, zeroize, fails, dma_error, clear;
  logic key_loaded, key_locked, key_ready, key_durable, key_released, key_open;
  logic operand_write, window_open, input_valid, output_valid, image_irq;

  assign starts = hw.COMMAND.req && !busy_q;
  assign zeroize = hw.CONTROL.req && hw.CONTROL.wr_data.zeroize;
  assign operand_write = hw.ARGS.req && hw.ARGS.req_is_wr;
  assign clear = starts || (flush_q && entry_q != EntryCommand);

  always_comb begin
    fails = busy_q && !wiping_q && fault_q == fault__NONE;
    fault = value[3:0];
    if (hw.CONTROL.req && hw.CONTROL.wr_data.stop) fault = fault__ABORTED;
    else if (!DMA && dma_q) fault = fault__NO_DMA;
    else if (dma_error) fault = fault__ADDRESS;
    else if (SIGNER && put && port == PutKeyTake && !key_released)
      fault = key_durable ? fault__LOCKED : fault__NOT_DURABLE;
    else if (!put || port != PutFail) fails = 1'b0;
  end

  always_ff @(posedge clk_i) begin
    flush_q <= 1'b0;
    if (busy_q) cycles_q <= cycles_q + 1'b1;
    if (hw.CONTROL.req && hw.CONTROL.wr_data.acknowledge) begin
      done_q   <= '0;
      misuse_q <= '0;
    end
    if (((hw.COMMAND.req || operand_write) && busy_q) || (hw.DATA_IN.req && !window_open) ||
        (hw.DATA_OUT.req && !output_valid))
      misuse_q <= 1'b1;

    if (!rst_ni || zeroize) begin
      busy_q   <= 1'b1;
      wiping_q <= 1'b1;
      flush_q  <= 1'b1;
      done_q   <= 1'b0;
      fault_q  <= fault__NONE;
      cycles_q <= '0;
      entry_q  <= EntryWipe;
    end else if (starts) begin
      busy_q    <= 1'b1;
      flush_q   <= 1'b1;
      done_q    <= 1'b0;
      fault_q   <= fault__NONE;
      cycles_q  <= '0;
      entry_q   <= EntryCommand;
      opcode_q  <= hw.COMMAND.wr_data.opcode;
      dma_q     <= hw.COMMAND.wr_data.dma;
      variant_q <= hw.COMMAND.wr_data.variant;
    end else if (fails) begin
      flush_q  <= 1'b1;
      fault_q  <= fault;
      wiping_q <= fault == fault__KEY_CHANGED;
      entry_q  <= fault == fault__KEY_CHANGED ? EntryWipe : EntryFault;
    end else if (put && port == PutEnd) begin
      busy_q   <= 1'b0;
      wiping_q <= 1'b0;
      done_q   <= 1'b1;
    end

    if (!rst_ni) begin
      misuse_q <= '0;
      dma_q    <= '0;
      opcode_q <= '0;
    end
  end

  assign irq_o = (hw.CONFIG.irq_done.value && done_q) ||
      (hw.CONFIG.irq_output.value && output_valid) || image_irq;

  // ---- The image core, which shares the DMA port with the engine ----

  logic [31:0] engine_addr;
  logic engine_req, engine_gnt, engine_rvalid, image_dma_idle;

  if (IMAGE_CORE) begin : g_image
    logic [31:0] image_addr;
    logic image_req, image_gnt, image_rvalid;
    image_state_e state;

    hbs_image_core u_core (
        .clk_i,
        .rst_ni,
        .stop_i      (hw.CONTROL.req && hw.CONTROL.wr_data.stop),
        .wipe_i      (wiping_q),
        .control_i   (hw.IMAGE_CONTROL.req),
        .open_i      (hw.IMAGE_CONTROL.wr_data.open),
        .irq_enable_i(hw.IMAGE_CONTROL.wr_data.irq_idle),
        .address_i   (hw.IMAGE_ADDR.req),
        .fetch_i     (hw.IMAGE_FETCH.req),
        .data_i      (hw.IMAGE_DATA.req),
        .value_i     (reg_wdata_i),
        .busy_o      (hw_in.IMAGE_STATUS.busy.next),
        .state_o     (state),
        .free_o      (hw_in.IMAGE_STATUS.in_free.next),
        .hash_word_i (hw.IMAGE_RESULT.addr[4:2]),
        .hash_o      (hw_in.IMAGE_RESULT.rd_data),
        .irq_o       (image_irq),
        .dma_idle_o  (image_dma_idle),
        .dma_req_o   (image_req),
        .dma_addr_o  (image_addr),
        .dma_gnt_i   (image_gnt),
        .dma_rvalid_i(image_rvalid),
        .dma_rdata_i,
        .dma_err_i
    );

    hbs_dma_arbiter u_arbiter (
        .clk_i,
        .rst_ni,
        .engine_req_i   (engine_req),
        .engine_addr_i  (engine_addr),
        .engine_gnt_o   (engine_gnt),
        .engine_rvalid_o(engine_rvalid),
        .image_req_i    (image_req),
        .image_addr_i   (image_addr),
        .image_gnt_o    (image_gnt),
        .image_rvalid_o (image_rvalid),
        .req_o          (dma_req_o),
        .addr_o         (dma_addr_o),
        .gnt_i          (dma_gnt_i),
        .rvalid_i       (dma_rvalid_i)
    );

    assign hw_in.IMAGE_STATUS.state.next = state;
  end else begin : g_no_image
    assign dma_req_o = engine_req;
    assign dma_addr_o = engine_addr;
    assign engine_gnt = dma_gnt_i;
    assign engine_rvalid = dma_rvalid_i;
    assign image_dma_idle = 1'b1;
    assign image_irq = 1'b0;
    assign hw_in.IMAGE_STATUS.busy.next = '0;
    assign hw_in.IMAGE_STATUS.state.next = '0;
    assign hw_in.IMAGE_STATUS.in_free.next = '0;
    assign hw_in.IMAGE_RESULT.rd_data = '0;
  end

  // ---- Input and output ----

  logic [31:0] dma_data, input_data, result, output_data;
  logic [5:0] input_used, unused_input_level;
  logic [OutputBits:0] output_used, output_level;
  logic dma_idle, dma_push, input_pop, output_push;

  assign window_open = busy_q && !dma_q && !wiping_q && !input_used[5];

  if (DMA) begin : g_dma
    hbs_dma u_dma (
        .clk_i,
        .rst_ni,
        .flush_i      (flush_q),
        .clear_i      (clear),
        .set_address_i(put && port == PutDmaAddress && dma_idle),
        .start_i      (put && port == PutDmaLast && dma_q),
        .value_i      (value),
        .idle_o       (dma_idle),
        .error_o      (dma_error),
        .push_o       (dma_push),
        .data_o       (dma_data),
        .pop_i        (input_pop && dma_q),
        .req_o        (engine_req),
        .addr_o       (engine_addr),
        .gnt_i        (engine_gnt),
        .rvalid_i     (engine_rvalid),
        .rdata_i      (dma_rdata_i),
        .err_i        (dma_err_i)
    );
  end else begin : g_no_dma
    assign dma_idle = 1'b1;
    assign dma_error = 1'b0;
    assign dma_push = 1'b0;
    assign dma_data = '0;
    assign engine_req = 1'b0;
    assign engine_addr = '0;

    logic unused_dma;
    assign unused_dma = ^{engine_gnt, engine_rvalid, dma_rdata_i, dma_err_i, value};
  end

  hbs_fifo #(
      .DEPTH(InputWords)
  ) u_input (
      .clk_i,
      .clear_i(clear),
      .wipe_i (wiping_q),
      .push_i (dma_push || (hw.DATA_IN.req && window_open)),
      .data_i (wiping_q ? '0 : (dma_q ? dma_data : hw.DATA_IN.wr_data.value)),
      .used_o (input_used),
      .pop_i  (input_pop),
      .data_o (input_data),
      .valid_o(input_valid),
      .level_o(unused_input_level)
  );

  // The wipe runs for thousands of cycles after the last secret has left the mover, whose word
  // fills this queue meanwhile.
  hbs_fifo #(
      .DEPTH(OutputWords)
  ) u_output (
      .clk_i,
      .clear_i(clear),
      .wipe_i (wiping_q),
      .push_i (output_push),
      .data_i (result),
      .used_o (output_used),
      .pop_i  (hw.DATA_OUT.req && output_valid),
      .data_o (output_data),
      .valid_o(output_valid),
      .level_o(output_level)
  );

  if (SIGNER) begin : g_guard
    logic [MAX_HEIGHT:0] guarded;
    logic [25:0] durable;

    assign durable = hw.DURABLE.wr_data.value;
    assign index = 26'(guarded);

    hbs_index_guard #(
        .BITS(MAX_HEIGHT + 1)
    ) u_guard (
        .clk_i,
        .drop_i         (wiping_q || (put && port == PutKeyDrop)),
        .load_i         (put && port == PutKeyLoad),
        .load_index_i   (value[MAX_HEIGHT:0]),
        .durable_write_i(hw.DURABLE.req),
        .durable_i      (durable[MAX_HEIGHT:0]),
        .flush_i        (flush_q),
        .take_i         (put && port == PutKeyTake),
        .set_ready_i    (put && port == PutKeyReady),
        .ready_i        (value[0]),
        .index_o        (guarded),
        .loaded_o       (key_loaded),
        .locked_o       (key_locked),
        .ready_o        (key_ready),
        .durable_o      (key_durable),
        .release_o      (key_released),
        .open_o         (key_open)
    );

    logic unused_durable;
    assign unused_durable = ^durable;
  end else begin : g_no_guard
    assign index = '0;
    assign key_loaded = '0;
    assign key_locked = '0;
    assign key_ready = '0;
    assign key_durable = '0;
    assign key_released = '0;
    assign key_open = '0;
  end

  hbs_engine #(
      .CORES     (CORES),
      .CHAINS    (CHAINS),
      .LMS       (LMS),
      .XMSS      (XMSS),
      .SIGNER    (SIGNER),
      .BDS_K     (BDS_K),
      .MAX_HEIGHT(MAX_HEIGHT),
      .CORE      (KECCAK ? CoreKeccak : CoreSha256),
      .LANES     (LANES)
  ) u_engine (
      .clk_i,
      .flush_i        (flush_q),
      .entry_i        (entry_q),
      .churn_i        (hw.CONFIG.constant_activity.value && busy_q && !wiping_q),
      .command_i      ({variant_q, opcode_q}),
      .index_i        (index),
      .key_state_i    ({key_durable, key_locked, key_ready, key_loaded}),
      .operand_write_i(operand_write && !busy_q),
      .operand_addr_i (hw.ARGS.addr[7:2]),
      .operand_data_i (hw.ARGS.wr_data),
      .put_o          (put),
      .put_port_o     (port),
      .put_value_o    (value),
      // A wipe also waits for the image core's last read.
      .dma_idle_i     (dma_idle && (image_dma_idle || !wiping_q)),
      .input_valid_i  (input_valid),
      .input_data_i   (input_data),
      .input_pop_o    (input_pop),
      .key_valid_i,
      .key_data_i,
      .key_ready_o,
      // Whatever the microprogram does, SIGN outputs nothing until the guard has released an index.
      .output_ready_i (!output_used[OutputBits] && (opcode_q != opcode__SIGN || key_open)),
      .output_push_o  (output_push),
      .output_data_o  (result),
      .trace_job_o,
      .trace_job_core_o,
      .trace_job_kind_o,
      .trace_job_tag_o,
      .trace_result_o,
      .trace_result_core_o,
      .trace_result_tag_o,
      .trace_active_o
  );

  assign hw_in.CAPS.cores.next = 7'(CORES);
  assign hw_in.CAPS.chains.next = 7'(CHAINS);
  assign hw_in.CAPS.max_height.next = 5'(MAX_HEIGHT);
  assign hw_in.CAPS.bds_k.next = 4'(BDS_K);
  assign hw_in.CAPS.lms.next = LMS;
  assign hw_in.CAPS.xmss.next = XMSS;
  assign hw_in.CAPS.signer.next = SIGNER;
  assign hw_in.CAPS.keccak.next = KECCAK;
  assign hw_in.CAPS.no_dma.next = !DMA;
  assign hw_in.CAPS.image_core.next = IMAGE_CORE;
  assign hw_in.CAPS.lanes.next = LANES;
  assign hw_in.CAPS.joins.next = 1'b1;
  assign hw_in.STATUS.busy.next = busy_q;
  assign hw_in.STATUS.done.next = done_q;
  assign hw_in.STATUS.misuse.next = misuse_q;
  assign hw_in.STATUS.key_loaded.next = key_loaded;
  assign hw_in.STATUS.key_ready.next = key_ready;
  assign hw_in.STATUS.locked.next = key_locked;
  assign hw_in.STATUS.fault.next = fault_q;
  assign hw_in.STATUS.in_free.next = 6'(InputWords) - input_used;
  assign hw_in.STATUS.out_level.next = 11'(output_level);
  assign hw_in.CYCLES.value.next = cycles_q;
  assign hw_in.INDEX.value.next = index;
  assign hw_in.COMMAND.wr_ack = hw.COMMAND.req;
  assign hw_in.CONTROL.wr_ack = hw.CONTROL.req;
  assign hw_in.DURABLE.wr_ack = hw.DURABLE.req;
  assign hw_in.DATA_IN.wr_ack = hw.DATA_IN.req;
  assign hw_in.DATA_OUT.rd_ack = hw.DATA_OUT.req;
  assign hw_in.DATA_OUT.rd_data.value = output_valid ? output_data : '0;
  assign hw_in.IMAGE_CONTROL.wr_ack = hw.IMAGE_CONTROL.req;
  assign hw_in.IMAGE_ADDR.wr_ack = hw.IMAGE_ADDR.req;
  assign hw_in.IMAGE_FETCH.wr_ack = hw.IMAGE_FETCH.req;
  assign hw_in.IMAGE_DATA.wr_ack = hw.IMAGE_DATA.req;
  assign hw_in.IMAGE_RESULT.wr_ack = hw.IMAGE_RESULT.req && hw.IMAGE_RESULT.req_is_wr;
  assign hw_in.IMAGE_RESULT.rd_ack = hw.IMAGE_RESULT.req && !hw.IMAGE_RESULT.req_is_wr;
  assign hw_in.ARGS.wr_ack = operand_write;
  assign hw_in.ARGS.rd_ack = hw.ARGS.req && !hw.ARGS.req_is_wr;
  assign hw_in.ARGS.rd_data = '0;

  logic unused;
  assign unused = ^{reg_addr_i[1:0], output_used};

`ifndef SYNTHESIS
  bit was_reset_q;  // the state is arbitrary until the first reset

  always_ff @(posedge clk_i) begin
    if (!rst_ni) was_reset_q <= 1'b1;
    else if (was_reset_q) begin
      PortNeverStalls : assert (unused_handshake[1:0] == '0);
      WipeIsBusy : assert (!wiping_q || busy_q);
      BusyIsNotDone : assert (!(busy_q && done_q));
      IdleMeansNoDma : assert (busy_q || dma_idle);
      SignatureHasAnIndex : assert (!(output_push && opcode_q == opcode__SIGN) || key_open);
    end
  end
`endif

endmodule
