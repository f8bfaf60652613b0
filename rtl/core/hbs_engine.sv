// Everything that a command drives: the sequencer, its mover, the node memory, the dispatcher and
// the hash bus. This module decodes the sequencer's ports and settles who uses the bus and memory.
module hbs_engine
  import hbs_pkg::*;
#(
    parameter int CORES      = 1,
    parameter int CHAINS     = 1,
    parameter bit LMS        = 1'b1,
    parameter bit XMSS       = 1'b1,
    parameter bit SIGNER     = 1'b1,
    parameter int BDS_K      = 2,
    parameter int MAX_HEIGHT = 25,
    parameter core_e CORE    = CoreSha256,
    parameter bit LANES      = 1'b0
) (
    input  logic             clk_i,
    input  logic             flush_i,
    input  entry_e           entry_i,
    input  logic             churn_i,
    input  logic [4:0]       command_i,
    input  logic [25:0]      index_i,
    input  logic [3:0]       key_state_i,
    // Operands from the host, while no command runs.
    input  logic             operand_write_i,
    input  logic [5:0]       operand_addr_i,
    input  logic [31:0]      operand_data_i,
    // Puts that the enclosing module serves.
    output logic             put_o,
    output put_e             put_port_o,
    output logic [31:0]      put_value_o,
    input  logic             dma_idle_i,
    input  logic             input_valid_i,
    input  logic [31:0]      input_data_i,
    output logic             input_pop_o,
    input  logic             key_valid_i,
    input  logic [31:0]      key_data_i,
    output logic             key_ready_o,
    input  logic             output_ready_i,
    output logic             output_push_o,
    output logic [31:0]      output_data_o,
    output logic             trace_job_o,
    output core_t            trace_job_core_o,
    output kind_t            trace_job_kind_o,
    output tag_t             trace_job_tag_o,
    output logic             trace_result_o,
    output core_t            trace_result_core_o,
    output tag_t             trace_result_tag_o,
    output logic [CORES-1:0] trace_active_o
);

  if (LANES && CORE == CoreKeccak && (XMSS || CHAINS == CORES || hbs_keccak_pkg::group_size(CHAINS) == 0))
  begin : g_refuse
    $error("Keccak lanes need XMSS = 0, CHAINS < CORES, and CHAINS a multiple of 2, 3, 5, 7 or 13");
  end

  if (LANES && CORE == CoreSha256 && (CHAINS == CORES || CHAINS % hbs_sha256_blocks_pkg::GroupLanes != 0))
  begin : g_refuse_sha256
    $error("SHA-256 lanes need CHAINS < CORES, and CHAINS a multiple of 4");
  end

  // The signer's share is a tree's state and its left leaves: 16 * 2^k words, and up to 56 a level.
  localparam int RamWords = !SIGNER ? 3072 : (BDS_K <= 3 ? 4096 : (BDS_K <= 7 ? 6144 : 8192));
  localparam int RamBits = $clog2(RamWords);
  localparam int BlockWords = block_words(CORE);
  localparam bit Sponge = is_sponge(CORE);
  localparam int PositionBits = $clog2(BlockWords);
  localparam logic [6:0] OperandPage = 7'd34;
  localparam tag_t MostChains = 10'd265;
  // Whether `tree` in the microprogram ever has the dispatcher run a leaf ahead.
  localparam bit Ahead = SIGNER && !Sponge && CORES > CHAINS && (LMS || LANES);

  // ---- The sequencer ----

  instruction_t ir;
  logic [31:0] a, b, get, word;
  logic execute, first, put, put_done, move_done, go;
  put_e port;

  hbs_sequencer #(
      .SIGNER(SIGNER),
      .CORE  (CORE)
  ) u_sequencer (
      .clk_i,
      .flush_i,
      .entry_i,
      .instruction_o(ir),
      .a_o          (a),
      .b_o          (b),
      .execute_o    (execute),
      .first_o      (first),
      .unit_done_i  (ir.op == OpPut ? put_done : move_done),
      .get_i        (get),
      .load_i       (word)
  );

  always_comb begin
    unique case (get_e'(ir.imm[2:0]))
      GetZero:      get = '0;
      GetCommand:   get = 32'(command_i);
      GetFeatures:  get = 32'({LANES, CORES > CHAINS, SIGNER, XMSS, LMS});
      GetMaxHeight: get = MAX_HEIGHT;
      GetBdsK:      get = BDS_K;
      GetRamWords:  get = RamWords;
      GetIndex:     get = 32'(index_i);
      GetKeyState:  get = 32'(key_state_i);
    endcase
  end

  assign put = execute && ir.op == OpPut;
  assign port = put_e'(ir.d);
  assign go = put && ir.d[4:3] == 2'b11;
  assign put_o = put;
  assign put_port_o = port;
  assign put_value_o = b;

  mode_t mode_q;
  tag_t tag_q, dispatch_tag;
  core_t claimed_q, chain_core, any_core, dispatch_core;
  beat_t dispatch_beat, beat;
  logic xmss, blocked_q, owed, quiet, chain_free, any_free, dispatching, dispatch_claim, dispatch_send;
  logic claim_chain, claim_any, claimed_chain_q, value_room, dispatch_ahead, dispatch_pop, sole_invites;

  assign xmss = XMSS && (!LMS || mode_q.xmss);
  assign claim_chain = put && port == PutClaimChain && chain_free && !dispatch_claim;
  assign claim_any = put && port == PutClaimAny && any_free && !dispatch_claim;

  always_comb begin
    unique case (port)
      PutClaimChain: put_done = chain_free && !dispatch_claim;
      PutClaimAny:   put_done = any_free && !dispatch_claim;
      PutAwait:      put_done = !first && !blocked_q;
      PutSync:       put_done = !dispatching && (quiet || b[0]);
      PutDmaAddress: put_done = dma_idle_i;
      default:       put_done = ir.d[4:3] != 2'b11 || !dispatch_send;
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (put && port == PutMode) mode_q <= b[3:0];
    if (put && port == PutTag) tag_q <= b[12:3];
    if (claim_chain) claimed_q <= chain_core;
    if (claim_any) claimed_q <= any_core;
    if (claim_chain || claim_any) claimed_chain_q <= claim_chain;
    // The slot at address a awaits a result, or belongs to a chain that is yet to be handed out.
    // Nothing reads the slots of a leaf that is handed out ahead.
    blocked_q <= owed ||
        (dispatching && !dispatch_ahead && a[12:3] >= tag_t'(dispatch_beat.job.chain) && a[12:3] < MostChains);
  end

  // ---- The mover, and the stream of words that it cuts into blocks ----

  source_e source, source_q;
  sink_e sink_q;
  count_e count_kind;
  addr_t read_addr, sink_addr, result_addr;
  logic [31:0] ram_data, result_data;
  logic [25:0] count;
  logic [15:0] half_q;
  logic [PositionBits-1:0] position_q;
  logic is_load, move_start, available, take, wants, ram_read, valid, last, accept, moved;
  logic to_stream, to_bus, stream_room, stream_held, result_write, shifted_q, continues_q;
  logic ends_stream, ends_block;

  assign is_load = ir.op == OpLoad;
  assign move_start = execute && first && (is_load || ir.op == OpMove);
  assign source = is_load ? SourceRam : source_e'(ir.d[4:3]);
  assign count_kind = is_load ? CountOne : count_e'(ir.imm[15:13]);
  assign to_stream = sink_q inside {SinkStream, SinkStreamEnd};
  assign to_bus = to_stream || sink_q inside {SinkCore, SinkAllCores};
  assign moved = valid && accept;
  assign ends_stream = last && sink_q == SinkStreamEnd;
  assign ends_block = position_q == PositionBits'(BlockWords - 1) || (Sponge && ends_stream);

  always_comb begin
    unique case (count_kind)
      CountValue: count = mode_q.n24 ? 26'd6 : 26'd8;
      CountSlot:  count = 26'd8;
      CountFour:  count = 26'd4;
      CountFill:  count = &position_q[3:0] ? 26'd16 : {22'd0, ~position_q[3:0]};  // all but a block's last word
      CountLong:  count = a[25:0];
      default:    count = 26'd1;
    endcase

    unique case (source_q)
      SourceRegister: available = 1'b1;
      SourceRam:      available = sink_q == SinkRegister || !blocked_q;
      SourceInput:    available = input_valid_i;
      SourceSideload: available = SIGNER && key_valid_i;
    endcase

    unique case (sink_q)
      SinkRam:                   accept = !result_write;
      SinkStream, SinkStreamEnd: accept = !dispatch_send && stream_room && !(ends_block && stream_held);
      SinkCore:                  accept = !dispatch_send && (value_room || !claimed_chain_q);
      SinkAllCores:              accept = !dispatch_send;
      SinkOutput:                accept = output_ready_i;
      default:                   accept = 1'b1;
    endcase
  end

  hbs_mover u_mover (
      .clk_i,
      .flush_i,
      .start_i    (move_start),
      .source_i   (source_q),
      .from_i     (is_load ? b[12:0] : a[12:0]),
      .to_i       (b[12:0]),
      .count_i    (count),
      .done_o     (move_done),
      .available_i(available),
      .take_o     (take),
      .register_i (a),
      .input_i    (input_data_i),
      .sideload_i (SIGNER ? key_data_i : '0),
      .ram_read_o (ram_read),
      .ram_addr_o (read_addr),
      .ram_i      (ram_data),
      .wants_o    (wants),
      .valid_o    (valid),
      .last_o     (last),
      .addr_o     (sink_addr),
      .data_o     (word),
      .accept_i   (accept)
  );

  assign input_pop_o = (take && source_q == SourceInput) || dispatch_pop;
  assign key_ready_o = SIGNER && wants && source_q == SourceSideload && !flush_i;
  assign output_push_o = moved && sink_q == SinkOutput;
  assign output_data_o = word;

  // LMS's 22-byte prefix leaves the rest of its input two bytes off the word grid. A put of that
  // last half word shifts the stream until the padding's zeros begin.
  always_ff @(posedge clk_i) begin
    if (move_start) begin
      source_q <= source;
      sink_q   <= is_load ? SinkRegister : sink_e'(ir.d[2:0]);
      if (count_kind == CountFill) shifted_q <= 1'b0;
    end
    if (moved && to_stream) begin
      position_q <= ends_block ? '0 : position_q + 1'b1;
      half_q     <= word[15:0];
      if (ends_block) continues_q <= !Sponge && !ends_stream;
      if (ends_stream) shifted_q <= 1'b0;
    end
    if (put && port == PutHalf) begin
      shifted_q <= LMS;
      half_q    <= b[15:0];
    end
    if (put && port == PutResume) continues_q <= 1'b1;
    if (flush_i) begin
      position_q  <= '0;
      half_q      <= '0;
      shifted_q   <= '0;
      continues_q <= '0;
    end
  end

  // ---- The hash bus ----

  core_t core;

  always_comb begin
    beat = '{
        write: moved && to_bus,
        addr: sink_addr[5:0],
        data: shifted_q ? {half_q, word[31:16]} : word,
        go: go,
        job: {Sponge && ir.d[2], !(Sponge && ir.d[2]), ir.d[1:0], b[24:0]}
    };
    core = claimed_q;
    if (valid && to_stream) begin
      beat.addr     = Sponge ? {SlotKey, 3'd0} : {SlotRight[2:1], position_q[3:0]};
      beat.go       = accept && ends_block;
      beat.job.kind = {2'b00, ends_stream, continues_q};
      core          = core_t'(CORES - 1);
    end
    if (dispatch_send) begin
      beat = dispatch_beat;
      core = dispatch_core;
    end
  end

  hbs_dispatcher #(
      .AHEAD(Ahead)
  ) u_dispatcher (
      .clk_i,
      .flush_i,
      .xmss_i        (xmss),
      .n24_i         (mode_q.n24),
      .w_log_i       (LMS ? mode_q.w_log : 2'd2),
      .digest_write_i(valid && sink_q == SinkDigest),
      .digest_addr_i (sink_addr[2:0]),
      .digest_data_i (word),
      .leaf_write_i  (put && port == PutLeaf),
      .leaf_i        (leaf_t'(b)),
      .start_i       (put && port == PutDispatch),
      .span_i        (SIGNER ? span_e'(b[1:0]) : SpanDigitToEnd),
      .first_tag_i   (b[12:3]),
      .busy_o        (dispatching),
      .ahead_o       (dispatch_ahead),
      .core_free_i   (chain_free),
      .core_i        (chain_core),
      .claim_o       (dispatch_claim),
      .invited_i     (sole_invites),
      .input_valid_i (input_valid_i && value_room),
      .input_data_i,
      .send_o        (dispatch_send),
      .input_pop_o   (dispatch_pop),
      .beat_o        (dispatch_beat),
      .tag_o         (dispatch_tag),
      .core_o        (dispatch_core)
  );

  hbs_hash_bus #(
      .CORES (CORES),
      .CHAINS(CHAINS),
      .LMS   (LMS),
      .CORE  (CORE),
      .LANES (LANES)
  ) u_bus (
      .clk_i,
      .flush_i,
      .wipe_i       (entry_i == EntryWipe),
      .xmss_i       (xmss),
      .n24_i        (mode_q.n24),
      .churn_i,
      .chain_free_o (chain_free),
      .chain_core_o (chain_core),
      .any_free_o   (any_free),
      .any_core_o   (any_core),
      .claim_chain_i(dispatch_claim || claim_chain),
      .claim_any_i  (claim_any),
      .quiet_o      (quiet),
      .invites_o    (sole_invites),
      .beat_i       (beat),
      .core_i       (core),
      .broadcast_i  (valid && sink_q == SinkAllCores && !dispatch_send),
      .tag_i        (dispatch_send ? dispatch_tag : tag_q),
      .value_room_o (value_room),
      .stream_room_o(stream_room),
      .stream_held_o(stream_held),
      .query_i      (a[12:3]),
      .owed_o       (owed),
      .write_o      (result_write),
      .write_addr_o (result_addr),
      .write_data_o (result_data),
      .trace_job_o,
      .trace_job_core_o,
      .trace_job_kind_o,
      .trace_job_tag_o,
      .trace_result_o,
      .trace_result_core_o,
      .trace_result_tag_o,
      .trace_active_o
  );

  // ---- The node memory. The host can write its operands here, and read none of it. ----

  addr_t write_addr;
  logic ram_write;

  assign ram_write = result_write || operand_write_i || (valid && sink_q == SinkRam);
  assign write_addr = result_write ? result_addr : (operand_write_i ? {OperandPage, operand_addr_i} : sink_addr);

  // The microprogram never uses a word in the cycle that writes it.
  hbs_ram #(
      .WORDS(RamWords),
      .BITS (RamBits)
  ) u_nodes (
      .clk_i,
      .write_i     (ram_write),
      .write_addr_i(write_addr[RamBits-1:0]),
      .write_data_i(result_write ? result_data : (operand_write_i ? operand_data_i : word)),
      .read_i      (ram_read),
      .read_addr_i (read_addr[RamBits-1:0]),
      .read_data_o (ram_data)
  );

  // Register numbers stay in the sequencer, and a small memory has fewer address bits.
  logic unused;
  assign unused = ^{ir.a, ir.b, ir.imm[12:3], read_addr[12], write_addr[12]};

`ifndef SYNTHESIS
  bit flushed_q;  // the state is arbitrary until the first flush
  logic uses_ram;
  assign uses_ram = take && source_q == SourceRam;

  always_ff @(posedge clk_i) begin
    if (flush_i) flushed_q <= 1'b1;
    else if (flushed_q) begin
      NoWordUsedWhileWritten : assert (!(uses_ram && ram_write && read_addr == write_addr));
      ReadsStayInMemory : assert (!uses_ram || int'(read_addr) < RamWords);
      WritesStayInMemory : assert (!ram_write || int'(write_addr) < RamWords);
      OperandMeetsNoResult : assert (!(operand_write_i && result_write));
    end
  end
`endif

endmodule
