// Runs the microprogram. An instruction reads its operands in one cycle and executes in the next,
// where it stays until its unit is done. A jump adds two cycles, and a shift one for each bit.
module hbs_sequencer
  import hbs_pkg::*;
#(
    parameter bit SIGNER = 1'b1,
    parameter core_e CORE = CoreSha256
) (
    input  logic         clk_i,
    input  logic         flush_i,
    input  entry_e       entry_i,
    output instruction_t instruction_o,
    output logic [31:0]  a_o,
    output logic [31:0]  b_o,
    output logic         execute_o,
    output logic         first_o,        // the first cycle of execution
    input  logic         unit_done_i,    // a put, load or move ends
    input  logic [31:0]  get_i,
    input  logic [31:0]  load_i
);

  typedef enum logic [2:0] {Halt, Address, Fetch, Decode, Execute} state_e;

  state_e state_q;
  instruction_t fetched, ir;
  logic [31:0] register_a, register_b, result;
  logic [15:0] immediate;
  pc_t pc_q, pc_mask;
  logic is_branch, is_shift, taken, done, writes;

  hbs_microcode #(
      .SIGNER(SIGNER),
      .CORE  (CORE)
  ) u_microcode (
      .clk_i,
      .addr_i(pc_q),
      .mask_o(pc_mask),
      .data_o(fetched)
  );

  assign instruction_o = ir;
  assign execute_o = state_q == Execute && !flush_i;
  assign is_branch = ir.op inside {OpBeq, OpBne, OpBlt, OpBge};
  assign is_shift = ir.op inside {OpShl, OpShr};
  assign writes = ir.op <= OpGet || ir.op inside {OpLoad, OpJump};

  // A branch keeps its target, and a move its count, in the immediate's upper bits.
  always_comb begin
    immediate = ir.imm;
    if (is_branch) immediate[15:10] = '0;
    if (ir.op == OpMove) immediate[15:13] = '0;
  end

  logic subtract_q;
  logic [32:0] sum;
  assign sum = {1'b0, a_o} + {1'b0, subtract_q ? ~b_o : b_o} + 33'(subtract_q);

  always_comb begin
    unique case (ir.op)
      OpAdd, OpSub: result = sum[31:0];
      OpAnd:        result = a_o & b_o;
      OpOr:         result = a_o | b_o;
      OpXor:        result = a_o ^ b_o;
      OpGet:        result = get_i;
      OpLoad:       result = load_i;
      OpJump:       result = 32'(pc_q & pc_mask);  // so a short program has a short counter
      default:      result = a_o;
    endcase

    unique case (ir.op)
      OpBeq:   taken = a_o == b_o;
      OpBne:   taken = a_o != b_o;
      OpBlt:   taken = !sum[32];
      OpBge:   taken = sum[32];
      default: taken = ir.op == OpJump;
    endcase

    if (is_shift) done = b_o[4:0] == '0;
    else done = unit_done_i || !(ir.op inside {OpPut, OpLoad, OpMove});
  end

  // The last of an instruction's writes is the one that counts.
  hbs_regfile #(
      .WORDS(32),
      .READS(2)
  ) u_registers (
      .clk_i,
      .write_i     (state_q == Execute && writes),
      .write_addr_i(ir.d),
      .write_data_i(result),
      .read_addr_i ({ir.a, ir.b}),
      .read_data_o ({register_a, register_b})
  );

  always_ff @(posedge clk_i) begin
    first_o <= state_q == Decode;

    unique case (state_q)
      Address: state_q <= Fetch;
      Fetch: begin
        ir      <= fetched;
        pc_q    <= pc_q + 1'b1;
        state_q <= Decode;
      end
      Decode: begin
        a_o        <= register_a;
        b_o        <= register_b | 32'(immediate);
        subtract_q <= ir.op != OpAdd;
        state_q    <= Execute;
      end
      Execute:
      if (done) begin
        ir <= fetched;
        if (taken) pc_q <= is_branch ? {ir.d, ir.imm[15:10]} : pc_t'(b_o);
        else pc_q <= pc_q + 1'b1;
        if (taken) state_q <= Address;
        else state_q <= (ir.op == OpPut && ir.d == PutEnd) ? Halt : Decode;
      end else if (is_shift) begin
        a_o      <= ir.op == OpShl ? (a_o << 1) : (a_o >> 1);
        b_o[4:0] <= b_o[4:0] - 1'b1;
      end
      default: ;
    endcase

    if (flush_i) begin
      state_q <= Address;
      pc_q    <= pc_t'(entry_i);
    end
  end

`ifndef SYNTHESIS
  bit flushed_q;  // the state is arbitrary until the first flush

  always_ff @(posedge clk_i) begin
    if (flush_i) flushed_q <= 1'b1;
    else if (flushed_q) begin
      LegalState : assert (state_q inside {Halt, Address, Fetch, Decode, Execute});
      RegisterZeroStaysZero : assert (!(execute_o && writes && ir.d == '0) || result == '0);
    end
  end
`endif

endmodule
