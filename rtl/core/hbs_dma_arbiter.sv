// Shares the DMA port between the engine and the image core. The engine goes first, since it asks
// for few words. Answers come in order, so a queue of one bit for each read tells whose they are.
module hbs_dma_arbiter (
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        engine_req_i,
    input  logic [31:0] engine_addr_i,
    output logic        engine_gnt_o,
    output logic        engine_rvalid_o,
    input  logic        image_req_i,
    input  logic [31:0] image_addr_i,
    output logic        image_gnt_o,
    output logic        image_rvalid_o,
    output logic        req_o,
    output logic [31:0] addr_o,
    input  logic        gnt_i,
    input  logic        rvalid_i
);

  // Each side has at most 34 reads under way: a full queue, one for alignment, and one after a stop.
  localparam int Reads = 128;

  logic is_images[Reads];
  logic [$clog2(Reads)-1:0] asked_q, answered_q;
  logic image_waits_q, images_turn;

  // A request that is on the port stays there until it is granted.
  assign images_turn = image_waits_q || !engine_req_i;
  assign req_o = engine_req_i || image_req_i;
  assign addr_o = images_turn ? image_addr_i : engine_addr_i;
  assign engine_gnt_o = gnt_i && !images_turn;
  assign image_gnt_o = gnt_i && images_turn;
  assign engine_rvalid_o = rvalid_i && !is_images[answered_q];
  assign image_rvalid_o = rvalid_i && is_images[answered_q];

  always_ff @(posedge clk_i) begin
    image_waits_q <= images_turn && image_req_i && !gnt_i;
    if (req_o && gnt_i) begin
      is_images[asked_q] <= images_turn;
      asked_q <= asked_q + 1'b1;
    end
    if (rvalid_i) answered_q <= answered_q + 1'b1;
    if (!rst_ni) begin
      image_waits_q <= '0;
      asked_q       <= '0;
      answered_q    <= '0;
    end
  end

`ifndef SYNTHESIS
  bit was_reset_q;  // the state is arbitrary until the first reset

  always_ff @(posedge clk_i) begin
    if (!rst_ni) was_reset_q <= 1'b1;
    else if (was_reset_q) begin
      AnswerWasRequested : assert (!rvalid_i || asked_q != answered_q);
      NeverOverflows : assert (asked_q + 1'b1 != answered_q);
    end
  end
`endif

endmodule
