// A group of Keccak lanes. To the hash bus each lane is a core that runs LMS chains and whole LMS
// one-time public keys.
//
// The lanes' states chase each other around a ring of LANES registers: the gate's, and one for each
// stage. A stage is a bare round, with no multiplexer. All else is in the gate and the schedule, which
// serve one lane a cycle.
module hbs_keccak_group
  import hbs_pkg::*;
  import hbs_keccak_pkg::*;
#(
    parameter int LANES = 2  // one more than a divisor of 24
) (
    input  logic             clk_i,
    input  logic             flush_i,
    input  logic             n24_i,
    input  logic             churn_i,   // run dummy rounds in the lanes that have no job
    input  logic [LANES-1:0] select_i,
    input  beat_t            beat_i,
    output logic [LANES-1:0] done_o,
    input  logic [LANES-1:0] grant_i,   // the result follows on word_o, from three cycles later
    output logic [31:0]      word_o,
    output logic [LANES-1:0] active_o   // for each register of the ring
);

  order_t order;
  logic [1599:0] state[LANES];
  logic [4:0] round[LANES];

  hbs_keccak_schedule #(
      .LANES(LANES)
  ) u_schedule (
      .clk_i,
      .flush_i,
      .n24_i,
      .churn_i,
      .select_i,
      .beat_i,
      .done_o,
      .grant_i,
      .order_o(order)
  );

  hbs_keccak_gate #(
      .LANES(LANES)
  ) u_gate (
      .clk_i,
      .flush_i,
      .n24_i,
      .order_i (order),
      .select_i,
      .beat_i,
      .grant_i,
      .word_o,
      .state_i (state[LANES-1]),
      .round_i (round[LANES-1]),
      .state_o (state[0]),
      .round_o (round[0]),
      .active_o(active_o[0])
  );

  for (genvar i = 1; i < LANES; i++) begin : g_stage
    hbs_keccak_stage u_stage (
        .clk_i,
        .state_i (state[i-1]),
        .round_i (round[i-1]),
        .state_o (state[i]),
        .round_o (round[i]),
        .active_o(active_o[i])
    );
  end

endmodule
