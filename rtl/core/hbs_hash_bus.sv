// The hash bus and its cores. Jobs go down one word a cycle, from the dispatcher or else from the
// sequencer. Finished cores win the way back in round-robin order, and each result is written to the
// slot that its tag names. Streams run on the last core.
module hbs_hash_bus
  import hbs_pkg::*;
#(
    parameter int CORES  = 1,
    parameter int CHAINS = 1,
    parameter bit LMS    = 1'b1,
    parameter core_e CORE = CoreSha256,
    parameter bit LANES  = 1'b0
) (
    input  logic             clk_i,
    input  logic             flush_i,
    input  logic             wipe_i,
    input  logic             xmss_i,
    input  logic             n24_i,
    input  logic             churn_i,
    // Claiming a free core: the lowest with a chain unit, or the highest that is no lane.
    output logic             chain_free_o,
    output core_t            chain_core_o,
    output logic             any_free_o,
    output core_t            any_core_o,
    input  logic             claim_chain_i,
    input  logic             claim_any_i,
    output logic             quiet_o,         // no core is claimed
    // A sole SHA-256 core takes the dispatcher's next LMS chain while it is still claimed.
    output logic             invites_o,
    // The way down.
    input  beat_t            beat_i,
    input  core_t            core_i,
    input  logic             broadcast_i,
    input  tag_t             tag_i,
    output logic             value_room_o,    // a chain unit can take a word of its value
    output logic             stream_room_o,   // the stream's core can take a word
    output logic             stream_held_o,   // it still holds a result
    // The way back.
    input  tag_t             query_i,
    output logic             owed_o,          // a core owes the slot query_i a result
    output logic             write_o,
    output addr_t            write_addr_o,
    output logic [31:0]      write_data_o,
    output logic             trace_job_o,
    output core_t            trace_job_core_o,
    output kind_t            trace_job_kind_o,
    output tag_t             trace_job_tag_o,
    output logic             trace_result_o,
    output core_t            trace_result_core_o,
    output tag_t             trace_result_tag_o,
    output logic [CORES-1:0] trace_active_o
);

  localparam int IndexBits = CORES > 1 ? $clog2(CORES) : 1;
  localparam bit Sole = CORES == 1 && CORE == CoreSha256;
  typedef logic [IndexBits-1:0] index_t;

  function automatic index_t lowest(logic [CORES-1:0] set);
    lowest = '0;
    for (int i = CORES - 1; i >= 0; i--) if (set[i]) lowest = index_t'(i);
  endfunction

  function automatic index_t highest(logic [CORES-1:0] set);
    highest = '0;
    for (int i = 0; i < CORES; i++) if (set[i]) highest = index_t'(i);
  endfunction

  beat_t beat_q;
  logic [CORES-1:0] select_q, held_q, owed_q, done, drained, storing, matches_query, after_winner;
  logic [CORES-1:0] chain_idle, whole_idle, granted;
  logic [CORES-1:0][31:0] word;
  tag_t [CORES-1:0] tag_q;
  index_t winner_q, reader_q;
  logic room_q, grant_q, collecting_q, collected, owes;
  logic [3:0] phase_q;
  logic [CORES-1:0] invites;
  logic queues, queued_q;
  tag_t queued_tag;

  // Every job but a block in mid-stream ends in a result.
  assign owes = beat_i.go && beat_i.job.kind[3:1] != '0;
  assign collected = collecting_q && phase_q == 4'd7;

  // The sole core then owes two results, to neighbouring slots.
  assign queues = Sole && (queued_q || (owes && owed_q[0]));
  assign queued_tag = tag_q[0] + 1'b1;
  assign invites_o = Sole && invites[0];

  always_ff @(posedge clk_i) queued_q <= queues && !collected && !flush_i;

  if (LANES && CORE == CoreSha256) begin : g_sha256_lanes
    logic lanes_storing;

    assign value_room_o = !lanes_storing;
    assign drained[CHAINS-1:0] = '0;
    assign storing[CHAINS-1:0] = '0;
    assign invites[CHAINS-1:0] = '0;
    hbs_sha256_lanes #(
        .LANES(CHAINS)
    ) u_lanes (
        .clk_i,
        .flush_i,
        .wipe_i,
        .xmss_i,
        .n24_i,
        .churn_i,
        .select_i (select_q[CHAINS-1:0]),
        .beat_i   (beat_q),
        .storing_o(lanes_storing),
        .done_o   (done[CHAINS-1:0]),
        .grant_i  (granted[CHAINS-1:0]),
        .word_o   (word[CHAINS-1:0]),
        .active_o (trace_active_o[CHAINS-1:0])
    );
  end else begin : g_no_sha256_lanes
    logic unused_wipe;

    assign unused_wipe = wipe_i;
    assign value_room_o = !(Sole && storing[0]);
  end

  for (genvar i = 0; i < CORES; i++) begin : g_core
    // Beside SHA-256 lanes, the cores for XMSS's joins would be idle under LMS, and so run its chains.
    localparam bit HelpsLanes = LMS && LANES && CORE == CoreSha256 && i >= CHAINS && i < CORES - 1;

    logic addressed, claimed, wins;
    // The cores lie far apart. What can wait for the choice of a winner takes it a cycle late.
    logic won_q, after_winner_q;

    assign addressed = core_i == core_t'(i);
    assign claimed = (claim_chain_i && chain_core_o == core_t'(i)) || (claim_any_i && any_core_o == core_t'(i));
    assign wins = winner_q == index_t'(i);
    assign granted[i] = grant_q && wins;
    assign matches_query[i] = owed_q[i] && tag_q[i] == query_i;
    assign after_winner[i] = done[i] && after_winner_q;
    assign chain_idle[i] = (i < CHAINS || (HelpsLanes && !xmss_i)) && !held_q[i];
    assign whole_idle[i] = !(LANES && i < CHAINS) && !held_q[i];

    always_ff @(posedge clk_i) begin
      select_q[i]    <= addressed || broadcast_i;
      won_q          <= wins;
      after_winner_q <= i > int'(winner_q);
      if (!owed_q[i]) tag_q[i] <= tag_i;
      if (collected && queues) tag_q[i] <= queued_tag;
      if (claimed || (addressed && owes)) held_q[i] <= 1'b1;
      if (addressed && owes) owed_q[i] <= 1'b1;
      if (flush_i || (collected && won_q && !queues)) begin
        held_q[i] <= 1'b0;
        owed_q[i] <= 1'b0;
      end
    end

    if (LANES && CORE == CoreKeccak && i < CHAINS) begin : g_keccak_lane
      localparam int Size = hbs_keccak_pkg::group_size(CHAINS);

      assign drained[i] = 1'b0;
      assign storing[i] = 1'b0;
      assign invites[i] = 1'b0;
      if (Size != 0 && i % Size == 0) begin : g_group
        logic [31:0] group_word;

        assign word[i+:Size] = {Size{group_word}};
        hbs_keccak_group #(
            .LANES(Size)
        ) u_group (
            .clk_i,
            .flush_i,
            .n24_i,
            .churn_i,
            .select_i(select_q[i+:Size]),
            .beat_i  (beat_q),
            .done_o  (done[i+:Size]),
            .grant_i (granted[i+:Size]),
            .word_o  (group_word),
            .active_o(trace_active_o[i+:Size])
        );
      end
    end else if (CORE == CoreKeccak) begin : g_keccak
      assign storing[i] = 1'b0;
      assign invites[i] = 1'b0;
      hbs_keccak_core #(
          .CHAIN (i < CHAINS),
          .STREAM(i == CORES - 1)
      ) u_core (
          .clk_i,
          .flush_i,
          .xmss_i,
          .n24_i,
          .churn_i,
          .select_i (select_q[i]),
          .beat_i   (beat_q),
          .drained_o(drained[i]),
          .done_o   (done[i]),
          .grant_i  (granted[i]),
          .word_o   (word[i]),
          .active_o (trace_active_o[i])
      );
    end else if (!LANES || i >= CHAINS) begin : g_sha256
      hbs_sha256_core #(
          .CHAIN(i < CHAINS || HelpsLanes),
          .SOLE (Sole)
      ) u_core (
          .clk_i,
          .flush_i,
          .xmss_i,
          .n24_i,
          .churn_i,
          .select_i (select_q[i]),
          .beat_i   (beat_q),
          .drained_o(drained[i]),
          .storing_o(storing[i]),
          .invites_o(invites[i]),
          .done_o   (done[i]),
          .grant_i  (granted[i]),
          .word_o   (word[i]),
          .active_o (trace_active_o[i])
      );
    end
  end

  always_ff @(posedge clk_i) begin
    beat_q           <= beat_i;
    trace_job_core_o <= core_i;
    trace_job_tag_o  <= tag_i;

    // The choice of a free core is a cycle old, so it is void just after a claim.
    chain_core_o     <= core_t'(lowest(chain_idle));
    any_core_o       <= core_t'(highest(whole_idle));
    chain_free_o     <= (|chain_idle) && !claim_chain_i && !claim_any_i;
    any_free_o       <= (|whole_idle) && !claim_chain_i && !claim_any_i;

    if (beat_i.go && beat_i.job.kind[3:2] == '0) room_q <= 1'b0;
    else if (drained[CORES-1]) room_q <= 1'b1;

    // A result takes four cycles to arrive, counted from -4, and eight to be written.
    grant_q      <= 1'b0;
    phase_q      <= phase_q + 1'b1;
    reader_q     <= winner_q;
    write_data_o <= word[reader_q];
    if (collected) collecting_q <= 1'b0;
    if (!collecting_q && (|done)) begin
      winner_q     <= (|after_winner) ? lowest(after_winner) : lowest(done);
      grant_q      <= 1'b1;
      collecting_q <= 1'b1;
      phase_q      <= -4'd4;
    end
    write_o             <= collecting_q && (phase_q == -4'd1 || (write_o && !collected));
    write_addr_o[12:3]  <= tag_q[reader_q];
    write_addr_o[2:0]   <= phase_q[2:0] + 1'b1;

    if (flush_i) begin
      beat_q.write <= '0;
      beat_q.go    <= '0;
      chain_free_o <= '0;
      any_free_o   <= '0;
      grant_q      <= '0;
      collecting_q <= '0;
      write_o      <= '0;
      room_q       <= 1'b1;
      winner_q     <= '0;
    end
  end

  assign quiet_o = held_q == '0;
  assign owed_o = (|matches_query) || (queued_q && queued_tag == query_i);
  assign stream_room_o = room_q && !storing[CORES-1];
  assign stream_held_o = held_q[CORES-1];

  assign trace_job_o = beat_q.go;
  assign trace_job_kind_o = beat_q.job.kind;
  assign trace_result_o = grant_q;
  assign trace_result_core_o = core_t'(winner_q);
  assign trace_result_tag_o = tag_q[winner_q];

  // Only the last core runs streams.
  logic unused_stream;
  assign unused_stream = ^{drained, storing, invites};

`ifndef SYNTHESIS
  bit flushed_q;  // the state is arbitrary until the first flush

  always_ff @(posedge clk_i) begin
    if (flush_i) flushed_q <= 1'b1;
    else if (flushed_q) begin
      OneClaimAtATime : assert (!(claim_chain_i && claim_any_i));
      ClaimedChainCoreIsFree : assert (!(claim_chain_i && held_q[index_t'(chain_core_o)]));
      ClaimedCoreIsFree : assert (!(claim_any_i && held_q[index_t'(any_core_o)]));
      OneResultPerCore : assert (!(owes && owed_q[index_t'(core_i)]) || (Sole && !queued_q && tag_i == queued_tag));
      OwingCoresAreHeld : assert ((owed_q & ~held_q) == '0);
      FinishedCoresOwe : assert ((done & ~owed_q) == '0);
    end
  end
`endif

endmodule
