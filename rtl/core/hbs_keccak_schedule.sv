// The control that a group of Keccak lanes shares. It visits one lane a cycle, in a fixed order, moves
// that lane's job on by one turn of the ring, and tells the gate what to do. It sees no hash data.
module hbs_keccak_schedule
  import hbs_pkg::*;
  import hbs_keccak_pkg::*;
#(
    parameter int LANES = 2
) (
    input  logic             clk_i,
    input  logic             flush_i,
    input  logic             n24_i,
    input  logic             churn_i,
    input  logic [LANES-1:0] select_i,
    input  beat_t            beat_i,
    output logic [LANES-1:0] done_o,
    input  logic [LANES-1:0] grant_i,
    output order_t           order_o
);

  localparam int Turns = KeccakRounds / (LANES - 1);  // in a permutation
  localparam position_t FirstPosition = 5'd2;
  localparam logic [5:0] LeafAddress = {SlotId, 3'd4};

  typedef logic [$clog2(LANES)-1:0] index_t;

  // In Stepping, Absorbing and Closing the lane has a permutation in the ring.
  typedef enum logic [2:0] {Idle, Stepping, Absorbing, Padding, Closing} state_e;

  typedef struct packed {
    state_e     state;
    logic [4:0] turn;
    logic [8:0] chain;
    logic [7:0] step;      // the next one
    position_t  position;  // of the next end
  } progress_t;

  logic [LANES-1:0] pending_q;
  logic [31:0] q_q, q;
  index_t lane_q, addressed;
  logic clearing_q, starts;

  progress_t now, next;
  order_t order;
  job_t job;
  position_t advanced;
  logic is_leaf, steps, leaves_chain;

  assign addressed = index_t'(lowest_lane(32'(select_i)));
  assign starts = beat_i.go && select_i != '0;
  assign is_leaf = job.kind == KindLeaf;
  assign advanced = now.position + (n24_i ? 5'd3 : 5'd4);

  // A job takes the leaf number that was last written to any lane of the group.
  hbs_regfile #(
      .WORDS(LANES),
      .WIDTH($bits(q) + $bits(job))
  ) u_jobs (
      .clk_i,
      .write_i     (starts || clearing_q),
      .write_addr_i(clearing_q ? lane_q : addressed),
      .write_data_i(clearing_q ? '0 : {q_q, beat_i.job}),
      .read_addr_i (lane_q),
      .read_data_o ({q, job})
  );

  hbs_regfile #(
      .WORDS(LANES),
      .WIDTH($bits(progress_t))
  ) u_progress (
      .clk_i,
      .write_i     (1'b1),
      .write_addr_i(lane_q),
      .write_data_i(next),
      .read_addr_i (lane_q),
      .read_data_o (now)
  );

  always_comb begin
    next         = now;
    next.turn    = '0;
    order        = '0;
    order.enter  = churn_i ? EnterDummy : EnterZero;
    steps        = 1'b0;
    leaves_chain = 1'b0;

    if (clearing_q) begin
      next           = '0;
      order.sponge   = SpongeOpen;
      order.finishes = 1'b1;
      order.clears   = 1'b1;
    end else if (now.state inside {Stepping, Absorbing, Closing} && now.turn != 5'(Turns - 1)) begin
      next.turn   = now.turn + 1'b1;
      order.enter = EnterAgain;
    end else begin
      unique case (now.state)
        Idle: begin
          next.chain    = is_leaf ? '0 : job.chain;
          next.step     = job.from;
          next.position = FirstPosition;
          order.sponge  = SpongeOpen;
          order.value   = job.kind == KindChain ? ValueGiven : ValueSeed;
          if (pending_q[lane_q]) begin
            order.finishes = job.kind == KindChain && job.from == job.to;
            steps          = !order.finishes;
          end
        end
        Stepping: begin
          order.value = ValueHashed;
          if (now.step != job.to) steps = 1'b1;
          else if (!is_leaf) order.finishes = 1'b1;
          else begin
            order.sponge = SpongeAddEnd;
            if (advanced < position_t'(Positions)) begin
              next.position = advanced;
              leaves_chain  = 1'b1;
            end else begin
              next.position = advanced - position_t'(Positions);
              next.state    = Absorbing;
              order.enter   = EnterSponge;
            end
          end
        end
        Absorbing: begin
          order.sponge = SpongeReturn;
          leaves_chain = 1'b1;
        end
        Padding: begin
          next.state   = Closing;
          order.sponge = SpongeClose;
          order.enter  = EnterSponge;
        end
        Closing: begin
          order.value    = ValueHashed;
          order.finishes = 1'b1;
        end
        default: ;
      endcase
    end

    if (leaves_chain) begin
      if (now.chain == job.chain) next.state = Padding;
      else begin
        next.chain  = now.chain + 1'b1;
        next.step   = job.from;
        order.value = ValueSeed;
        steps       = 1'b1;
      end
    end

    order.lane     = lane_t'(lane_q);
    order.position = now.position;
    order.q        = q;
    order.chain    = next.chain;
    order.step     = next.step;
    if (steps) begin
      next.state  = Stepping;
      next.step   = order.step + 1'b1;
      order.enter = EnterStep;
    end
    if (order.finishes) next.state = Idle;
  end

  always_ff @(posedge clk_i) begin
    if (beat_i.write && select_i != '0 && beat_i.addr == LeafAddress) q_q <= swap(beat_i.data);
    order_o <= order;

    // The gate stores a result in the cycle that offers it, which is before the bus can read it.
    for (int i = 0; i < LANES; i++) begin
      if (lane_q == index_t'(i)) begin
        pending_q[i] <= 1'b0;
        if (order.finishes && !clearing_q) done_o[i] <= 1'b1;
      end
      if (beat_i.go && select_i[i]) pending_q[i] <= 1'b1;
      if (grant_i[i]) done_o[i] <= 1'b0;
    end

    lane_q <= lane_q + 1'b1;
    if (lane_q == index_t'(LANES - 1)) begin
      lane_q     <= '0;
      clearing_q <= 1'b0;
    end

    // The lanes' memories have no reset, so the first turn after a flush clears them.
    if (flush_i) begin
      lane_q     <= '0;
      clearing_q <= 1'b1;
      pending_q  <= '0;
      done_o     <= '0;
    end
  end

`ifndef SYNTHESIS
  bit flushed_q;  // the state is arbitrary until the first flush

  always_ff @(posedge clk_i) begin
    if (flush_i) flushed_q <= 1'b1;
    else if (flushed_q) begin
      LegalState : assert (clearing_q || now.state <= Closing);
      NoJobWhileClearing : assert (!(starts && clearing_q));
      OneLaneStarts : assert (!starts || $onehot(select_i));
      OnlyChainsAndLeaves : assert (!starts || beat_i.job.kind inside {KindChain, KindSeededChain, KindLeaf});
      NoJobIsLost : assert (!pending_q[lane_q] || now.state == Idle);
      GrantedOnlyWhenDone : assert ((grant_i & ~done_o) == '0);
    end
  end
`endif

endmodule
