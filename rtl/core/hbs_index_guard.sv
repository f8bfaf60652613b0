// The signer's index. It only rises, is kept twice, and is released only once the host has said
// that a later one is durable. No microcode can change it except through these ports.
// Its assertions are in rtl/formal/hbs_index_guard_proof.sv, where Yosys proves them.
module hbs_index_guard #(
    parameter int BITS = 26
) (
    input  logic            clk_i,
    input  logic            drop_i,           // forget the key: reset, zeroize or a new key
    input  logic            load_i,           // a new key starts at load_index_i; only after a drop
    input  logic [BITS-1:0] load_index_i,
    input  logic            durable_write_i,
    input  logic [BITS-1:0] durable_i,
    input  logic            flush_i,          // a command starts or is stopped
    input  logic            take_i,           // ask for the current index
    input  logic            set_ready_i,
    input  logic            ready_i,
    output logic [BITS-1:0] index_o,
    output logic            loaded_o,
    output logic            locked_o,
    output logic            ready_o,          // the traversal state belongs to index_o
    output logic            durable_o,
    output logic            release_o,        // take_i is granted: index_o is used up
    output logic            open_o            // this command may output a signature
);

  logic [BITS-1:0] inverse_q, durable_q;
  logic agree;

  assign agree = index_o == ~inverse_q;
  assign durable_o = index_o < durable_q;
  assign release_o = take_i && loaded_o && !locked_o && agree && durable_o && ready_o && !open_o && !drop_i;

  always_ff @(posedge clk_i) begin
    if (loaded_o && !agree) locked_o <= 1'b1;
    if (durable_write_i) durable_q <= durable_i;
    if (set_ready_i) ready_o <= ready_i && loaded_o;

    if (release_o) begin
      index_o   <= index_o + 1'b1;
      inverse_q <= inverse_q - 1'b1;
      ready_o   <= 1'b0;
      open_o    <= 1'b1;
    end
    if (flush_i) open_o <= 1'b0;

    if (load_i && !loaded_o) begin
      loaded_o  <= 1'b1;
      index_o   <= load_index_i;
      inverse_q <= ~load_index_i;
      durable_q <= load_index_i;
    end
    if (drop_i) begin
      loaded_o <= '0;
      locked_o <= '0;
      ready_o  <= '0;
      open_o   <= '0;
      index_o  <= '0;
    end
  end

endmodule
