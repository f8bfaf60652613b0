//! Keccak-f\[1600\] in Thumb-2 (FIPS 202, 3), in about 360 instructions a round.
//!
//! The lanes are **bit-interleaved**: one word holds a lane's even bits and one its odd bits, so a
//! 64-bit rotation is two 32-bit rotations.
//!
//! The rotations of ρ are **deferred**. χ leaves each word rotated right by a known amount, its
//! *turn*, and the next instruction that reads the word rotates it back as a shifted operand, for
//! free. Row 0 has no turn, so that the column parities can start from it.
#![allow(unsafe_code)]

use core::arch::naked_asm;

const ROUNDS: usize = 24;

/// The rotation of ρ for the lane that π moves to `x + 5y` (FIPS 202, algorithms 2 and 3).
const RHO: [u8; 25] = {
    let mut table = [0; 25];
    let mut x = 1;
    let mut y = 0;
    let mut t = 0;
    while t < 24 {
        (x, y) = (y, (2 * x + 3 * y) % 5);
        table[x + 5 * y] = ((t + 1) * (t + 2) / 2 % 64) as u8;
        t += 1;
    }
    table
};

/// The constants of ι, interleaved (FIPS 202, algorithms 5 and 6).
static IOTA: [[u32; 2]; ROUNDS] = {
    const FEEDBACK: u8 = 0x71;
    let mut constants = [[0; 2]; ROUNDS];
    let mut register = 1u8;
    let mut step = 0;
    while step < 7 * ROUNDS {
        let bit = (1 << (step % 7)) - 1;
        constants[step / 7][bit % 2] |= (register as u32 & 1) << (bit / 2);
        register = (register << 1) ^ ((register >> 7) * FEEDBACK);
        step += 1;
    }
    constants
};

/// The state: for each lane its even bits and its odd bits, each with its turn.
#[derive(Clone, Default)]
#[repr(C)]
pub(super) struct Lanes([[u32; 2]; 25]);

impl Lanes {
    /// XORs `value` into lane `index`.
    #[inline(never)]
    pub(super) fn xor(&mut self, index: usize, value: u64) {
        let Some([even, odd]) = self.0.get_mut(index) else { return };
        let [even_turn, odd_turn] = turns(index);
        let low = unzip(value as u32);
        let high = unzip((value >> 32) as u32);
        *even ^= (low & 0xFFFF | high << 16).rotate_right(even_turn);
        *odd ^= (low >> 16 | high & 0xFFFF_0000).rotate_right(odd_turn);
    }

    /// The value of lane `index`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn get(&self, index: usize) -> u64 {
        let Some([even, odd]) = self.0.get(index) else { return 0 };
        let [even_turn, odd_turn] = turns(index);
        let even = even.rotate_left(even_turn);
        let odd = odd.rotate_left(odd_turn);
        let low = zip(even & 0xFFFF | odd << 16);
        let high = zip(even >> 16 | odd & 0xFFFF_0000);
        u64::from(high) << 32 | u64::from(low)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn permute(&mut self) {
        keccak_f1600(self);
    }
}

/// The turns of a lane's even word and odd word.
#[cfg_attr(not(debug_assertions), inline(always))]
fn turns(index: usize) -> [u32; 2] {
    match RHO.get(index) {
        Some(&rho) if index >= 5 => [u32::from(rho).div_ceil(2), u32::from(rho) / 2],
        _ => [0, 0],
    }
}

/// Exchanges the bits in `mask` with those `distance` places above them.
#[cfg_attr(not(debug_assertions), inline(always))]
fn exchange(word: u32, mask: u32, distance: u32) -> u32 {
    let difference = (word ^ word >> distance) & mask;
    word ^ difference ^ difference << distance
}

/// Moves the even bits to the low half, and the odd bits to the high half.
#[cfg_attr(not(debug_assertions), inline(always))]
fn unzip(word: u32) -> u32 {
    let word = exchange(word, 0x2222_2222, 1);
    let word = exchange(word, 0x0C0C_0C0C, 2);
    let word = exchange(word, 0x00F0_00F0, 4);
    exchange(word, 0x0000_FF00, 8)
}

/// The inverse of [`unzip`].
#[cfg_attr(not(debug_assertions), inline(always))]
fn zip(word: u32) -> u32 {
    let word = exchange(word, 0x0000_FF00, 8);
    let word = exchange(word, 0x00F0_00F0, 4);
    let word = exchange(word, 0x0C0C_0C0C, 2);
    exchange(word, 0x2222_2222, 1)
}

/// One row of [`RHO`] as a number for the assembler, six bits for each lane.
const fn rho_row(y: usize) -> u32 {
    let mut row = 0;
    let mut x = 0;
    while x < 5 {
        row |= (RHO[x + 5 * y] as u32) << (6 * x);
        x += 1;
    }
    row
}

// The loop runs two rounds: from `lanes` to a copy on the stack, and back.
//
// | Stack offset | Holds |
// |---|---|
// | 0 | the copy of the state |
// | 200 | a slot for each word of θ's `D`; those that have no register use it |
// | 240 | the address of the next word of ι |
//
// | Macro | Does |
// |---|---|
// | `hbs_theta` | Computes the column parities in r1 to r10, and from them `D` in r1 to r7 and three slots |
// | `hbs_gather` | Loads the word that π brings to column `x` of a row, and adds its `D` |
// | `hbs_chi` | Computes and stores one word from the row in r8 to r12; `t0` to `t2` are the rotations that its inputs still lack |
// | `hbs_half_row` | Both, for the even (`half` 0) or the odd (1) words of a row. ρ by an odd amount swaps the halves |
//
// SAFETY: the code saves and restores the registers that the C calling convention demands. It
// touches only `lanes`, `IOTA` and its own stack frame, which it wipes.
#[unsafe(naked)]
extern "C" fn keccak_f1600(lanes: &mut Lanes) {
    naked_asm!(
        r".set .Lhbs_slots, 200
          .set .Lhbs_iota, 240
          .set .Lhbs_frame, 244

          .macro hbs_rho y, x, packed
          .set .Lhbs_rho\y\x, (\packed >> (6 * \x)) & 63
          .endm
          .macro hbs_rho_row y, packed
          .irp x, 0, 1, 2, 3, 4
          hbs_rho \y, \x, \packed
          .endr
          .endm
          hbs_rho_row 0, {rho0}
          hbs_rho_row 1, {rho1}
          hbs_rho_row 2, {rho2}
          hbs_rho_row 3, {rho3}
          hbs_rho_row 4, {rho4}

          .macro hbs_add_lane from, y, x, even, odd
          ldrd r11, r12, [\from, #8 * (\x + 5 * \y)]
          eor \even, \even, r11, ror #(32 - (.Lhbs_rho\y\x + 1) / 2) & 31
          eor \odd, \odd, r12, ror #(32 - .Lhbs_rho\y\x / 2) & 31
          .endm
          .macro hbs_parity from, x, even, odd
          .irp y, 1, 2, 3, 4
          hbs_add_lane \from, \y, \x, \even, \odd
          .endr
          .endm

          .macro hbs_theta from
          ldm \from, {{r1-r10}}
          hbs_parity \from, 0, r1, r2
          hbs_parity \from, 1, r3, r4
          hbs_parity \from, 2, r5, r6
          hbs_parity \from, 3, r7, r8
          hbs_parity \from, 4, r9, r10
          eor r11, r9, r4, ror #31
          eor r4, r4, r7
          eor r7, r7, r2, ror #31
          eor r2, r2, r5
          eor r5, r5, r10, ror #31
          eor r10, r10, r3
          eor r3, r3, r8, ror #31
          eor r8, r8, r1
          eor r1, r1, r6, ror #31
          eor r6, r6, r9
          strd r11, r10, [sp, #.Lhbs_slots]
          str r8, [sp, #.Lhbs_slots + 36]
          .endm

          .macro hbs_add_d to, word, d
          .if .Lhbs_word == \word
          .ifc \d, lr
          ldr lr, [sp, #.Lhbs_slots + 4 * \word]
          .endif
          eor \to, \d, \to, ror #(32 - .Lhbs_turn) & 31
          .endif
          .endm

          .macro hbs_gather to, from, half, y, x, column
          .set .Lhbs_half, \half ^ (.Lhbs_rho\y\x & 1)
          .set .Lhbs_word, 2 * \column + .Lhbs_half
          .set .Lhbs_t\x, (.Lhbs_rho\y\x + 1 - \half) / 2
          .if \x == 0
          .set .Lhbs_turn, 0
          .else
          .set .Lhbs_turn, (.Lhbs_rho\x\column + 1 - .Lhbs_half) / 2
          .endif
          ldr \to, [\from, #40 * \x + 4 * .Lhbs_word]
          hbs_add_d \to, 0, lr
          hbs_add_d \to, 1, lr
          hbs_add_d \to, 2, r1
          hbs_add_d \to, 3, r2
          hbs_add_d \to, 4, r3
          hbs_add_d \to, 5, r4
          hbs_add_d \to, 6, r5
          hbs_add_d \to, 7, r6
          hbs_add_d \to, 8, r7
          hbs_add_d \to, 9, lr
          .endm

          .macro hbs_chi to, half, y, x, b0, b1, b2, t0, t1, t2
          bic lr, \b2, \b1, ror #(\t2 - \t1) & 31
          eor lr, \b0, lr, ror #(\t0 - \t2) & 31
          .if \y == 0 && \x == 0
          ldr r9, [sp, #.Lhbs_iota]
          ldr r10, [r9], #4
          str r9, [sp, #.Lhbs_iota]
          eor lr, lr, r10
          .elseif \y == 0
          ror lr, lr, #32 - \t0
          .endif
          str lr, [\to, #8 * (\x + 5 * \y) + 4 * \half]
          .endm

          .macro hbs_half_row to, from, half, y, c0, c1, c2, c3, c4
          hbs_gather r8, \from, \half, \y, 0, \c0
          hbs_gather r9, \from, \half, \y, 1, \c1
          hbs_gather r10, \from, \half, \y, 2, \c2
          hbs_gather r11, \from, \half, \y, 3, \c3
          hbs_gather r12, \from, \half, \y, 4, \c4
          hbs_chi \to, \half, \y, 1, r9, r10, r11, .Lhbs_t1, .Lhbs_t2, .Lhbs_t3
          hbs_chi \to, \half, \y, 2, r10, r11, r12, .Lhbs_t2, .Lhbs_t3, .Lhbs_t4
          hbs_chi \to, \half, \y, 3, r11, r12, r8, .Lhbs_t3, .Lhbs_t4, .Lhbs_t0
          hbs_chi \to, \half, \y, 4, r12, r8, r9, .Lhbs_t4, .Lhbs_t0, .Lhbs_t1
          hbs_chi \to, \half, \y, 0, r8, r9, r10, .Lhbs_t0, .Lhbs_t1, .Lhbs_t2
          .endm

          .macro hbs_round to, from
          hbs_theta \from
          .irp half, 0, 1
          hbs_half_row \to, \from, \half, 0, 0, 1, 2, 3, 4
          hbs_half_row \to, \from, \half, 1, 3, 4, 0, 1, 2
          hbs_half_row \to, \from, \half, 2, 1, 2, 3, 4, 0
          hbs_half_row \to, \from, \half, 3, 4, 0, 1, 2, 3
          hbs_half_row \to, \from, \half, 4, 2, 3, 4, 0, 1
          .endr
          .endm

          push {{r4-r11, lr}}
          sub sp, #.Lhbs_frame
          movw r1, :lower16:{iota}
          movt r1, :upper16:{iota}
          str r1, [sp, #.Lhbs_iota]
       2: hbs_round sp, r0
          hbs_round r0, sp
          ldr r1, [sp, #.Lhbs_iota]
          ldr r2, ={iota} + 8 * {rounds}
          cmp r1, r2
          bne 2b

          mov r0, sp
          .irp register, r1, r2, r3, r4, r5, r6
          movs \register, #0
          .endr
          .rept .Lhbs_iota / 24
          stm r0!, {{r1-r6}}
          .endr
          add sp, #.Lhbs_frame
          pop {{r4-r11, pc}}
          .ltorg
          .irp name, rho, rho_row, add_lane, parity, theta, add_d, gather, chi, half_row, round
          .purgem hbs_\name
          .endr",
        iota = sym IOTA,
        rounds = const ROUNDS,
        rho0 = const rho_row(0),
        rho1 = const rho_row(1),
        rho2 = const rho_row(2),
        rho3 = const rho_row(3),
        rho4 = const rho_row(4),
    )
}
