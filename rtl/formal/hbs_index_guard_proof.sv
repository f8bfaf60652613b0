// What `cargo xtask formal` proves of hbs_index_guard. Every input is free in every cycle, and the
// guard starts in any state. A loading lasts from an accepted load_i to the next drop_i.
module hbs_index_guard_proof #(
    parameter int BITS = 26
) (
    input logic            clk_i,
    input logic            drop_i,
    input logic            load_i,
    input logic [BITS-1:0] load_index_i,
    input logic            durable_write_i,
    input logic [BITS-1:0] durable_i,
    input logic            flush_i,
    input logic            take_i,
    input logic            set_ready_i,
    input logic            ready_i
);

  logic [BITS-1:0] index;
  logic loaded, locked, released, open;

  hbs_index_guard #(
      .BITS(BITS)
  ) u_guard (
      .*,
      .index_o  (index),
      .loaded_o (loaded),
      .locked_o (locked),
      .ready_o  (),
      .durable_o(),
      .release_o(released),
      .open_o   (open)
  );

  // ---- What an observer of the ports has seen ----

  logic reset_q = 1'b0;        // there has been a drop, which a reset causes
  logic must_lock_q = 1'b0;    // the copies have differed since the last drop
  logic loading_q;
  logic granted_q;             // the running command has been given an index
  logic [BITS-1:0] first_q;    // where this loading began
  logic [BITS-1:0] stored_q;   // the next index, as the host last said that it is stored
  logic [BITS-1:0] watched_q;  // any one index: it has no initial value, and keeps what it has
  logic spent_q;               // this loading has released watched_q
  logic differ;

  assign differ = index != ~u_guard.inverse_q;

  always_ff @(posedge clk_i) begin
    watched_q <= watched_q;
    if (durable_write_i) stored_q <= durable_i;
    if (released && index == watched_q) spent_q <= 1'b1;
    if (released) granted_q <= 1'b1;
    if (flush_i) granted_q <= 1'b0;
    if (loaded && differ) must_lock_q <= 1'b1;
    if (load_i && !loading_q) begin
      {loading_q, spent_q} <= 2'b10;
      {first_q, stored_q}  <= {2{load_index_i}};
    end
    if (drop_i) {reset_q, loading_q, granted_q, must_lock_q} <= 4'b1000;
  end

  // ---- The claims ----

  always_comb begin
    if (reset_q && released) begin
      never_twice : assert (!(spent_q && index == watched_q));
      never_before_durable : assert (index < stored_q);
      never_below_the_loaded_index : assert (index >= first_q);
      never_without_a_key : assert (loading_q && !drop_i);
      one_index_a_command : assert (!granted_q);
    end
    if (reset_q && open) no_output_without_an_index : assert (granted_q);
    // Before the first drop the state is arbitrary, as after a glitch.
    if (released) a_mismatch_locks : assert (!differ && !must_lock_q);
  end

  // ---- Lemmas, which make the claims inductive. They are proved, not assumed. ----

  always_comb begin
    if (must_lock_q) lemma_locked : assert (locked);
    if (reset_q) lemma_flags : assert (loaded == loading_q && open == granted_q);
    if (reset_q && loading_q) begin
      lemma_durable : assert (u_guard.durable_q == stored_q);
      lemma_rises : assert (index >= first_q);
      lemma_spent : assert (!spent_q || watched_q < index);
    end
  end

endmodule
