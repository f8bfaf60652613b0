// SPI mode 0 to the core's register port. docs/integration.md gives the frames.
//
// The pins are sampled with clk_i, so there is one clock domain. SCK must be low for at least four
// cycles, and high for two, as must each gap between frames. MISO holds while SCK is high, and
// changes within three cycles after it falls. Chip select must fall two cycles before SCK first
// rises, and stay low for two after SCK last rises.
module hbs_spi_regs (
    input  logic        clk_i,
    input  logic        rst_ni,

    input  logic        sck_i,
    input  logic        cs_ni,
    input  logic        mosi_i,
    output logic        miso_o,

    output logic        reg_req_o,
    output logic        reg_we_o,
    output logic [ 8:2] reg_addr_o,
    output logic [31:0] reg_wdata_o,
    input  logic [31:0] reg_rdata_i
);

  localparam logic [3:0] OpRead = 4'h3;
  localparam logic [3:0] OpWrite = 4'h5;
  localparam logic [3:0] OpWriteStream = 4'h6;
  localparam logic [3:0] OpReadStream = 4'ha;
  localparam logic [15:0] CrcPolynomial = 16'h1021;
  localparam logic [8:0] RegisterWords = 9'd128;

  typedef enum logic [2:0] {
    StHeader,
    StTurn,
    StData,
    StCheck,
    StIgnore
  } state_e;

  function automatic logic [31:0] swap_bytes(logic [31:0] word);
    return {word[7:0], word[15:8], word[23:16], word[31:24]};
  endfunction

  logic sck, cs_n, mosi, sck_q, rise;

  hbs_synchroniser #(
      .WIDTH(3)
  ) u_synchroniser (
      .clk_i,
      .pins_i  ({sck_i, cs_ni, mosi_i}),
      .levels_o({sck, cs_n, mosi})
  );

  always_ff @(posedge clk_i) sck_q <= sck;
  assign rise = sck && !sck_q;

  state_e state_q, state_d;
  logic [31:0] shift_q;
  logic [15:0] crc_q, crc_d;
  logic [ 7:0] more_q;  // words after the current one
  logic [ 4:0] bit_q;
  logic [ 3:0] opcode;
  logic out_q, step_q, fetch_q, header_end, word_end, sending, feedback, request;

  // The header's fields, while its last bit arrives.
  logic [11:0] offset;
  logic [ 7:0] more;
  logic [ 8:0] last_word;
  logic steps, in_range;

  assign opcode     = shift_q[22:19];
  assign offset     = shift_q[18:7];
  assign more       = {shift_q[6:0], mosi};
  assign steps      = opcode inside {OpRead, OpWrite};
  assign last_word  = 9'(offset[8:2]) + (steps ? 9'(more) : '0);
  assign in_range   = offset[11:9] == '0 && offset[1:0] == '0 && last_word < RegisterWords;
  assign header_end = state_q == StHeader && bit_q == 5'd23;
  assign word_end   = bit_q == 5'd31;
  assign sending    = state_d == StData && !header_end && !reg_we_o;

  // What happens at the next rise of SCK.
  always_comb begin
    state_d  = state_q;
    feedback = 1'b0;
    request  = 1'b0;
    unique case (state_q)
      StHeader: begin
        feedback = crc_q[15] ^ mosi;
        if (header_end) begin
          if (!in_range) state_d = StIgnore;
          else if (opcode inside {OpRead, OpReadStream}) state_d = StTurn;
          else if (opcode inside {OpWrite, OpWriteStream}) state_d = StData;
          else state_d = StIgnore;
        end
      end
      // A read is made one bit early, so that its word is there when the last one has left.
      StTurn: begin
        request = bit_q == 5'd30;
        if (word_end) state_d = StData;
      end
      StData: begin
        feedback = crc_q[15] ^ (reg_we_o ? mosi : out_q);
        request  = reg_we_o ? word_end : (bit_q == 5'd30 && more_q != '0);
        if (word_end && more_q == '0) state_d = StCheck;
      end
      default: ;
    endcase
    crc_d = state_q == StTurn ? crc_q : ({crc_q[14:0], 1'b0} ^ (feedback ? CrcPolynomial : '0));
  end

  always_ff @(posedge clk_i) begin
    reg_req_o <= 1'b0;
    fetch_q   <= reg_req_o && !reg_we_o;
    if (reg_req_o && step_q) reg_addr_o <= reg_addr_o + 1'b1;
    if (fetch_q) shift_q <= swap_bytes(reg_rdata_i);

    if (!rst_ni || cs_n) begin
      // A frame that is cut short leaves nothing behind, and no word of a seed stays here. If a
      // reset cuts it, the rest must not be taken for a header.
      state_q <= cs_n ? StHeader : StIgnore;
      shift_q <= '0;
      crc_q   <= '1;
      bit_q   <= '0;
      out_q   <= 1'b0;
    end else if (rise) begin
      state_q   <= state_d;
      shift_q   <= {shift_q[30:0], mosi};
      crc_q     <= crc_d;
      bit_q     <= (header_end && state_d == StData) ? '0 : bit_q + 1'b1;
      reg_req_o <= request;
      out_q     <= state_d == StCheck ? crc_d[15] : (sending && shift_q[31]);
      if (header_end) begin
        reg_we_o   <= state_d == StData;
        step_q     <= steps;
        reg_addr_o <= offset[8:2];
        more_q     <= more;
      end else if (word_end && state_q == StData) begin
        more_q <= more_q - 1'b1;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni || cs_n) miso_o <= 1'b0;
    else if (!sck) miso_o <= out_q;
  end

  assign reg_wdata_o = swap_bytes(shift_q);

`ifndef SYNTHESIS
  bit was_reset_q;  // the state is arbitrary until the first reset

  always_ff @(posedge clk_i) begin
    if (!rst_ni) was_reset_q <= 1'b1;
    else if (was_reset_q) begin
      LegalState : assert (state_q inside {StHeader, StTurn, StData, StCheck, StIgnore});
      AccessOnlyAfterAHeader : assert (!reg_req_o || state_q inside {StTurn, StData, StCheck});
    end
  end
`endif

endmodule
