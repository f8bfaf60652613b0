// The one place where a ring of Keccak lanes can be entered and left. For the lane that passes, it
// builds a step's input, adds a chain's end to the lane's sponge, or stores the result.
//
// The lanes share I and the seed. Each has a word of three memories: the value that it was given, the
// sponge of its one-time public key, and its result.
module hbs_keccak_gate
  import hbs_pkg::*;
  import hbs_keccak_pkg::*;
#(
    parameter int LANES = 2
) (
    input  logic             clk_i,
    input  logic             flush_i,
    input  logic             n24_i,
    input  order_t           order_i,
    input  logic [LANES-1:0] select_i,
    input  beat_t            beat_i,
    input  logic [LANES-1:0] grant_i,   // the result follows on word_o, from three cycles later
    output logic [31:0]      word_o,
    input  logic [1599:0]    state_i,   // from the ring's last stage
    input  logic [4:0]       round_i,
    output logic [1599:0]    state_o,   // to its first
    output logic [4:0]       round_o,
    output logic             active_o
);

  localparam logic [15:0] PublicKeySeparator = 16'h8080;  // D_PBLC of RFC 8554
  localparam int RateBits = 32 * Rate;
  // An end at the last position reaches three words further, and so spills out of the block.
  localparam int EndWords = Positions + 3;
  localparam int SpillBits = EndOffset + 64 * EndWords - RateBits;

  typedef logic [$clog2(LANES)-1:0] index_t;

  index_t lane, addressed;
  logic bus_writes;

  assign lane = index_t'(order_i.lane);
  assign addressed = index_t'(lowest_lane(32'(select_i)));
  assign bus_writes = beat_i.write && select_i != '0;

  // ---- A step's operands ----

  logic [3:0][31:0] identifier_q;
  logic [7:0][31:0] seed_q, given, value;

  for (genvar i = 0; i < 8; i++) begin : g_word
    always_ff @(posedge clk_i) begin
      if (bus_writes && beat_i.addr == {SlotId, 3'(i)} && i < 4) identifier_q[i%4] <= swap(beat_i.data);
      if (bus_writes && beat_i.addr == {SlotRight, 3'(i)}) seed_q[i] <= swap(beat_i.data);
    end

    hbs_regfile #(
        .WORDS(LANES)
    ) u_given (
        .clk_i,
        .write_i     (order_i.clears || (bus_writes && beat_i.addr == {SlotValue, 3'(i)})),
        .write_addr_i(order_i.clears ? lane : addressed),
        .write_data_i(order_i.clears ? '0 : swap(beat_i.data)),
        .read_addr_i (lane),
        .read_data_o (given[i])
    );
  end

  always_comb begin
    unique case (order_i.value)
      ValueZero:   value = '0;
      ValueGiven:  value = given;
      ValueSeed:   value = seed_q;
      ValueHashed: value = state_i[255:0];
    endcase
  end

  // ---- The sponge ----

  typedef struct packed {
    logic [SpillBits-1:0] spill;  // the start of the next block
    logic [1599:0]        state;
  } sponge_t;

  sponge_t stored, sponge;
  logic [3:0][63:0] piece, turned;
  logic [EndWords-1:0][63:0] placed;
  logic [EndWords-1:0] covered;
  logic [SpillBits+RateBits-1:0] added;
  logic closes;

  assign closes = order_i.sponge == SpongeClose;
  assign piece = closes ? 256'h1f : state_i[255:0];

  // The piece is turned once, so that each word of the block has only one word of it to take.
  always_comb begin
    covered = '0;
    if (closes || order_i.sponge == SpongeAddEnd) covered = EndWords'({!n24_i, 3'b111}) << order_i.position;
    for (int i = 0; i < 4; i++) turned[i] = piece[2'(i)-order_i.position[1:0]];
    for (int i = 0; i < EndWords; i++) placed[i] = covered[i] ? turned[i%4] : '0;
    added = {placed, EndOffset'(0)};

    sponge = stored;
    if (order_i.sponge == SpongeOpen) sponge = sponge_t'({PublicKeySeparator, order_i.q, identifier_q});
    else if (order_i.sponge == SpongeReturn) sponge = '{spill: '0, state: state_i ^ 1600'(stored.spill)};
    sponge.state[RateBits-1:0] ^= added[RateBits-1:0];
    sponge.state[RateBits-1] ^= closes;
    sponge.spill ^= added[RateBits+:SpillBits];
  end

  hbs_regfile #(
      .WORDS(LANES),
      .WIDTH($bits(sponge_t))
  ) u_sponges (
      .clk_i,
      .write_i     (1'b1),
      .write_addr_i(lane),
      .write_data_i(sponge),
      .read_addr_i (lane),
      .read_data_o (stored)
  );

  // ---- Into the ring ----

  logic [1599:0] entering;

  always_comb begin
    unique case (order_i.enter)
      EnterStep:   entering = lms_step({order_i.q, identifier_q}, order_i.chain, order_i.step, value, n24_i);
      EnterSponge: entering = sponge.state;
      default:     entering = state_i;
    endcase
    // The lane's number keeps its dummy rounds apart from its neighbours', so that no stage rests.
    if (order_i.enter == EnterDummy) entering[4:0] ^= order_i.lane;
  end

  always_ff @(posedge clk_i) begin
    state_o <= order_i.enter == EnterZero ? '0 : entering;
    round_o <= order_i.enter == EnterAgain ? round_i : '0;
  end

  logic [1599:0] previous_q;
  always_ff @(posedge clk_i) previous_q <= state_o;
  assign active_o = previous_q != state_o;

  // ---- The way back ----

  logic [7:0][31:0] result;
  logic [31:0] read_q;
  logic [2:0] word_q;
  index_t granted_q;

  hbs_regfile #(
      .WORDS(LANES),
      .WIDTH($bits(result))
  ) u_results (
      .clk_i,
      .write_i     (order_i.finishes),
      .write_addr_i(lane),
      .write_data_i(value),
      .read_addr_i (granted_q),
      .read_data_o (result)
  );

  always_ff @(posedge clk_i) begin
    if (word_q != 3'd7) word_q <= word_q + 1'b1;
    if (grant_i != '0 || flush_i) begin
      granted_q <= flush_i ? '0 : index_t'(lowest_lane(32'(grant_i)));
      word_q    <= '0;
    end
    read_q <= swap(result[word_q]);
    word_o <= read_q;
  end

  // Jobs go to the schedule.
  logic unused;
  assign unused = ^{beat_i.go, beat_i.job};

`ifndef SYNTHESIS
  bit flushed_q;  // the state is arbitrary until the first flush

  always_ff @(posedge clk_i) begin
    if (flush_i) flushed_q <= 1'b1;
    else if (flushed_q) begin
      NoValueIsLost : assert (!(order_i.clears && bus_writes && beat_i.addr[5:3] == SlotValue));
    end
  end
`endif

endmodule
