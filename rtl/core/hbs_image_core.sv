// Hashes one long message with SHA-256 beside the engine, with its own registers and its own DMA.
// The host pads the message, and gives its blocks through a data window or by their address.
module hbs_image_core
  import hbs_sha256_pkg::word_t;
  import hbs_regs_pkg::*;
(
    input  logic         clk_i,
    input  logic         rst_ni,
    input  logic         stop_i,
    input  logic         wipe_i,

    // Writes of the registers.
    input  logic         control_i,
    input  logic         open_i,
    input  logic         irq_enable_i,
    input  logic         address_i,
    input  logic         fetch_i,
    input  logic         data_i,
    input  word_t        value_i,

    output logic         busy_o,
    output image_state_e state_o,
    output logic [5:0]   free_o,
    input  logic [2:0]   hash_word_i,
    output word_t        hash_o,
    output logic         irq_o,

    output logic         dma_idle_o,
    output logic         dma_req_o,
    output logic [31:0]  dma_addr_o,
    input  logic         dma_gnt_i,
    input  logic         dma_rvalid_i,
    input  logic [31:0]  dma_rdata_i,
    input  logic         dma_err_i
);

  localparam int QueueWords = 32;
  localparam int BlockWords = 16;

  // ---- The life cycle of a hash. The queue and the datapath are held clear unless one is open. ----

  image_state_e state_q;
  logic [5:0] used_q;
  logic opened_q, fetching_q, addressed_q, irq_enable_q;
  logic is_open, opens, sets_address, fetches, writes, misused, dma_error, rounds_idle, drained;
  word_t [7:0] hash;

  assign is_open = state_q == image_state__OPEN;
  assign drained = dma_idle_o && rounds_idle && used_q < 6'(BlockWords);
  assign busy_o = !drained || fetching_q;

  assign opens = control_i && open_i;
  assign sets_address = address_i && is_open && !busy_o;
  assign fetches = fetch_i && is_open && !busy_o && addressed_q && used_q == '0;
  assign writes = data_i && is_open && free_o != '0;
  assign misused = (address_i && !sets_address) || (fetch_i && !fetches) || (data_i && !writes);

  always_ff @(posedge clk_i) begin
    opened_q <= opens;
    if (control_i) irq_enable_q <= irq_enable_i;
    if (sets_address || fetches) addressed_q <= sets_address;
    fetching_q <= fetches || (fetching_q && !drained);

    if (!rst_ni || stop_i || wipe_i) begin
      state_q      <= image_state__CLOSED;
      irq_enable_q <= 1'b0;
    end else if (opens) begin
      state_q     <= busy_o ? image_state__MISUSED : image_state__OPEN;
      addressed_q <= 1'b0;
    end else if (is_open && dma_error) state_q <= image_state__READ_FAILED;
    else if (is_open && misused) state_q <= image_state__MISUSED;

    if (!rst_ni) fetching_q <= 1'b0;
  end

  assign state_o = state_q;
  assign free_o = (is_open && !fetching_q) ? 6'(QueueWords) - used_q : '0;
  assign hash_o = (is_open && !busy_o && !opened_q) ? hash[hash_word_i] : '0;
  assign irq_o = irq_enable_q && !busy_o;

  // ---- The queue: two blocks, written a word at a time and read two words at a time ----

  word_t [1:0] pair;
  word_t dma_data, word;
  logic [4:0] write_q;
  logic [3:0] read_q;
  logic clear, dma_push, push, take, free;

  // Opening clears the queue at once, so that the host may write a word in the next cycle.
  assign clear = !is_open || opens;
  assign push = writes || dma_push;
  assign word = wipe_i ? '0 : (fetching_q ? dma_data : value_i);

  always_ff @(posedge clk_i) begin
    if (push || wipe_i) write_q <= write_q + 1'b1;
    if (take) read_q <= read_q + 1'b1;
    if (push != free) used_q <= push ? used_q + 1'b1 : used_q - 1'b1;
    if (clear) begin
      read_q <= '0;
      used_q <= '0;
    end
    if ((clear && !wipe_i) || !rst_ni) write_q <= '0;
  end

  for (genvar parity = 0; parity < 2; parity++) begin : g_bank
    hbs_regfile #(
        .WORDS(QueueWords / 2)
    ) u_words (
        .clk_i,
        .write_i     ((push || wipe_i) && write_q[0] == 1'(parity)),
        .write_addr_i(write_q[4:1]),
        .write_data_i(word),
        .read_addr_i (read_q),
        .read_data_o (pair[parity])
    );
  end

  hbs_dma u_dma (
      .clk_i,
      .rst_ni,
      .flush_i      (!is_open),
      .clear_i      (clear),
      .set_address_i(sets_address),
      .start_i      (fetches),
      .value_i      (fetch_i ? {4'd0, value_i[21:0], 6'(4 * BlockWords - 1)} : value_i),
      .idle_o       (dma_idle_o),
      .error_o      (dma_error),
      .push_o       (dma_push),
      .data_o       (dma_data),
      .pop_i        (free && fetching_q),
      .req_o        (dma_req_o),
      .addr_o       (dma_addr_o),
      .gnt_i        (dma_gnt_i),
      .rvalid_i     (dma_rvalid_i),
      .rdata_i      (dma_rdata_i),
      .err_i        (dma_err_i)
  );

  hbs_image_rounds u_rounds (
      .clk_i,
      .clear_i(!is_open || opened_q),
      .ready_i(used_q >= 6'(BlockWords)),
      .take_o (take),
      .even_i (pair[0]),
      .odd_i  (pair[1]),
      .free_o (free),
      .idle_o (rounds_idle),
      .hash_o (hash)
  );

`ifndef SYNTHESIS
  bit was_reset_q;  // the state is arbitrary until the first reset

  always_ff @(posedge clk_i) begin
    if (!rst_ni) was_reset_q <= 1'b1;
    else if (was_reset_q && is_open) begin
      NeverOverflows : assert (!push || used_q < 6'(QueueWords));
      NeverUnderflows : assert (!free || used_q != '0);
      OneSourceAtATime : assert (!dma_push || fetching_q);
    end
  end
`endif

endmodule
