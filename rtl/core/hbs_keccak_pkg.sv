// What the Keccak cores and the Keccak lanes share.
package hbs_keccak_pkg;

  localparam int KeccakRounds = 24;
  localparam int Rate = 34;  // SHAKE256's, in words of the bus

  // Keccak's bytes are little-endian, and the bus's big-endian.
  function automatic logic [31:0] swap(logic [31:0] word);
    return {word[7:0], word[15:8], word[23:16], word[31:24]};
  endfunction

  // The padded input of an LMS step. Its prefix is I and q.
  function automatic logic [1599:0] lms_step(logic [159:0] prefix, logic [8:0] chain, logic [7:0] step,
                                             logic [255:0] value, logic n24);
    logic [263:0] padded = n24 ? {72'h1f, value[191:0]} : {8'h1f, value};
    // Chains 0x1FD to 0x1FF stand for 0xFFFD to 0xFFFF.
    lms_step = 1600'({padded, step, chain[7:0], {7{&chain[8:7]}}, chain[8], prefix});
    lms_step[32*Rate-1] = 1'b1;
  endfunction

  // ---- The round ----

  function automatic logic [63:0] rotate(logic [63:0] lane, int by);
    return (lane << by) | (lane >> (64 - by));
  endfunction

  // FIPS 202, algorithm 2.
  function automatic int rotation(int lane);
    int x = 1, y = 0, next_y;
    rotation = 0;
    for (int t = 0; t < 24; t++) begin
      if (x + 5 * y == lane) rotation = ((t + 1) * (t + 2) / 2) % 64;
      next_y = (2 * x + 3 * y) % 5;
      x = y;
      y = next_y;
    end
  endfunction

  // Bit 2^j - 1 of each round's constant. FIPS 202, algorithm 5.
  function automatic logic [31:0] constant_bits(int j);
    logic [7:0] lfsr = 8'h01;
    constant_bits = '0;
    for (int t = 0; t < 32 * 7; t++) begin
      if (t % 7 == j) constant_bits[t/7] = lfsr[0];
      lfsr = (lfsr << 1) ^ (lfsr[7] ? 8'h71 : 8'h00);
    end
  endfunction

  // ---- Lanes ----

  // The lanes in each group, or 0 if they cannot be grouped. A group has a stage for every lane but
  // one, and a permutation must be a whole number of turns through those stages.
  function automatic int group_size(int lanes);
    group_size = 0;
    for (int stages = 1; stages <= KeccakRounds; stages++)
      if (KeccakRounds % stages == 0 && lanes % (stages + 1) == 0) group_size = stages + 1;
  endfunction

  typedef logic [4:0] lane_t;

  function automatic lane_t lowest_lane(logic [31:0] lanes);
    lowest_lane = '0;
    for (int i = 31; i >= 0; i--) if (lanes[i]) lowest_lane = lane_t'(i);
  endfunction

  // A one-time public key's input is a prefix of 22 bytes, and then the ends of the chains. So each
  // end starts six bytes into a 64-bit word of the block, and that word's number is its position.
  localparam int EndOffset = 48;  // bits
  localparam int Positions = Rate / 2;
  typedef logic [4:0] position_t;

  typedef enum logic [2:0] {EnterZero, EnterDummy, EnterAgain, EnterStep, EnterSponge} enter_e;
  typedef enum logic [1:0] {ValueZero, ValueGiven, ValueSeed, ValueHashed} value_e;
  typedef enum logic [2:0] {SpongeKeep, SpongeOpen, SpongeAddEnd, SpongeReturn, SpongeClose} sponge_e;

  // What a group's gate does for the lane that passes it.
  typedef struct packed {
    lane_t       lane;
    enter_e      enter;     // what goes into the ring
    value_e      value;     // a step's input, or the result
    sponge_e     sponge;
    position_t   position;  // of the end or the padding that the sponge takes
    logic        finishes;  // the value is the lane's result
    logic        clears;    // the value that the lane was given is overwritten
    logic [31:0] q;
    logic [8:0]  chain;
    logic [7:0]  step;
  } order_t;

endpackage
