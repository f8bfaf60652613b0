// Types and constants that the accelerator's units share. The `isa` module of hbs-microcode has the
// same encodings, and the lock-step test fails if the two differ.
package hbs_pkg;

  // The parameter set of the running command.
  typedef struct packed {
    logic [1:0] w_log;  // a digit has 2^w_log bits
    logic       n24;
    logic       xmss;
  } mode_t;

  // ---- The kinds of core ----

  typedef enum logic [1:0] {CoreSha256, CoreKeccak} core_e;

  // The words in a block of a stream.
  function automatic int block_words(core_e core);
    return core == CoreKeccak ? 34 : 16;
  endfunction

  // A sponge absorbs a stream's words as they come, pads the last block itself, and takes the jobs
  // KindLeaf and KindSqueeze. Another core gets whole blocks, which the microprogram has padded.
  function automatic bit is_sponge(core_e core);
    return core == CoreKeccak;
  endfunction

  // ---- The hash bus ----

  // Kinds 0 to 3 are blocks: bit 1 is set in the last of a stream, and for SHA-256 bit 0 in all but
  // the first.
  typedef logic [3:0] kind_t;
  localparam kind_t KindBlock = 4'd0;
  localparam kind_t KindChain = 4'd4;
  localparam kind_t KindSeededChain = 4'd5;
  localparam kind_t KindTreeJoin = 4'd7;  // 6 is a join in an L-tree
  localparam kind_t KindLeaf = 4'd8;      // Keccak: an LMS public key, of chains 0 to `chain`
  localparam kind_t KindSqueeze = 4'd9;   // Keccak: the sponge's next eight words

  typedef struct packed {
    kind_t      kind;
    logic [8:0] chain;
    logic [7:0] from;
    logic [7:0] to;     // for a join, the height of its inputs
  } job_t;

  // One cycle of the bus: a word for a core's memory, the start of a job, or both.
  typedef struct packed {
    logic        write;
    logic [5:0]  addr;
    logic [31:0] data;
    logic        go;
    job_t        job;
  } beat_t;

  // A core's memory has eight slots of eight words. A stream's block fills Right and Key.
  typedef logic [2:0] slot_t;
  localparam slot_t SlotIv = 3'd0;
  localparam slot_t SlotMidstate = 3'd1;
  localparam slot_t SlotState = 3'd2;
  localparam slot_t SlotValue = 3'd3;
  localparam slot_t SlotRight = 3'd4;
  localparam slot_t SlotKey = 3'd5;
  localparam slot_t SlotId = 3'd6;
  localparam slot_t SlotAddress = 3'd7;

  // The word of that memory with the leaf's number: LMS's q, or the fifth word of XMSS's address.
  typedef logic [24:0] leaf_t;
  function automatic logic [5:0] leaf_word(logic xmss);
    return {xmss ? SlotAddress : SlotId, 3'd4};
  endfunction

  // A hash's input is a list of segments: slots of that memory, and these three constant ones.
  localparam slot_t SegmentDomain = 3'd0;
  localparam slot_t SegmentMark = 3'd1;
  localparam slot_t SegmentZeros = 3'd2;

  typedef enum logic [2:0] {Block, Lms, Keygen, MaskValue, MaskRight, MakeKey, HashF, HashH} hash_e;

  function automatic logic is_prf(hash_e hash);
    return hash inside {MaskValue, MaskRight, MakeKey};
  endfunction

  // A job's tag is the eight-word slot of the node memory that takes its result.
  typedef logic [9:0] tag_t;
  typedef logic [5:0] core_t;
  typedef logic [12:0] addr_t;

  // ---- The sequencer ----

  // An address in the microprogram.
  typedef logic [10:0] pc_t;

  typedef enum logic [3:0] {
    OpAdd, OpSub, OpAnd, OpOr, OpXor, OpShl, OpShr, OpGet,
    OpPut, OpLoad, OpMove, OpBeq, OpBne, OpBlt, OpBge, OpJump
  } op_e;

  typedef struct packed {
    op_e         op;
    logic [4:0]  d;
    logic [4:0]  a;
    logic [4:0]  b;
    logic [15:0] imm;
  } instruction_t;

  typedef enum logic [1:0] {SourceRegister, SourceRam, SourceInput, SourceSideload} source_e;

  typedef enum logic [2:0] {
    SinkRam, SinkStream, SinkStreamEnd, SinkCore, SinkAllCores, SinkOutput, SinkDigest, SinkRegister
  } sink_e;

  typedef enum logic [2:0] {CountOne, CountValue, CountSlot, CountFour, CountFill, CountLong} count_e;

  // Ports 24 to 29 start a job of kind 4 to 9 on the claimed core.
  typedef enum logic [4:0] {
    PutMode, PutTag, PutHalf, PutResume, PutClaimChain, PutClaimAny, PutDispatch, PutAwait,
    PutSync, PutDmaAddress, PutDmaLast, PutKeyDrop, PutKeyLoad, PutKeyTake, PutKeyReady, PutFail,
    PutEnd, PutLeaf
  } put_e;

  typedef enum logic [2:0] {
    GetZero, GetCommand, GetFeatures, GetMaxHeight, GetBdsK, GetRamWords, GetIndex, GetKeyState
  } get_e;

  // The microprogram's first words jump to these handlers.
  typedef enum logic [1:0] {EntryCommand, EntryFault, EntryWipe} entry_e;

  // Which steps of each chain the dispatcher runs.
  typedef enum logic [1:0] {SpanSeedToEnd, SpanSeedToDigit, SpanDigitToEnd} span_e;

endpackage
