//! SHA-256 for RV32, with the state and the last 16 schedule words in registers.
//!
//! One loop runs 16 rounds and then computes the next 16 words. It fits a 4 KiB instruction cache.
//!
//! | Instructions | RV32I | Zbb | Zknh |
//! |---|--:|--:|--:|
//! | A round | 36 | 24 | 16 |
//! | A schedule word | 21 | 13 | 5 |
#![allow(unsafe_code)]

use core::arch::naked_asm;
use core::ptr;

use super::Started;
use crate::engine::sha256::rounds::K;
use crate::engine::sha256::rv32::with_mixing;

/// A block's 16 words. The rest of the schedule never leaves the registers.
pub(super) type Schedule = [u32; 16];

/// This kernel keeps no schedule words between blocks.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn prepare_address(_: &mut Schedule) {}

/// Runs the remaining rounds on an XMSS address.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn compress_address(schedule: &mut Schedule, started: &Started, out: &mut [u32; 8]) {
    compress(schedule, started, out);
}

/// Runs the remaining rounds, and writes the new state to `out`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn compress(schedule: &mut Schedule, started: &Started, out: &mut [u32; 8]) {
    let Started { registers, base, offset } = started;
    // SAFETY: the references cover one block of words and three states, and `Started::new` allows
    // only the four offsets.
    unsafe { run(schedule.as_ptr().cast(), ptr::null(), registers, base, out, *offset) }
}

#[inline(never)]
pub(in crate::engine::sha256) fn compress_all(state: &mut [u32; 8], blocks: &[[u8; 64]]) {
    if !blocks.is_empty() {
        let bytes = blocks.as_flattened().as_ptr_range();
        let state = ptr::from_mut(state);
        // SAFETY: the range holds at least one whole block, and `state` is a unique reference.
        unsafe { run(bytes.start, bytes.end, state, state, state, 0) }
    }
}

/// Continues from the working variables in `registers` after `offset` / 4 rounds, adds `base`, and
/// writes the result to `out`.
///
/// If `end` is null, `input` is one block of 16 words. Otherwise it is blocks of bytes up to `end`.
/// Both forms are one function, so that the loop over an image's blocks is contiguous in the cache.
///
/// # Safety
/// The caller passes valid pointers, and an `offset` of 0, 16, 24 or 32. For bytes it passes at least
/// one block, the offset 0, and the same state three times.
//
// | Registers | Hold |
// |---|---|
// | s0, s1, a3 to a7, t0 | the working variables |
// | t1 to t6, s2 to s11 | the schedule words |
// | a0 | a temporary |
// | a1, a2 | in turns, `b ^ c` and a temporary |
// | ra | the constants of the 16 current rounds |
//
// The stack holds the next block's address, `end`, `base` and `out`, and then the saved registers.
//
// SAFETY: the code saves and restores the registers that the C calling convention demands. It
// touches only what the arguments point to, `K` and its own stack frame.
#[unsafe(naked)]
unsafe extern "C" fn run(
    input: *const u8,
    end: *const u8,
    registers: *const [u32; 8],
    base: *const [u32; 8],
    out: *mut [u32; 8],
    offset: usize,
) {
    naked_asm!(
        with_mixing!(
            r".macro hbs_each operation, base, registers:vararg
              .set .Lhbs_at, 0
              .irp register, \registers
              \operation \register, .Lhbs_at(\base)
              .set .Lhbs_at, .Lhbs_at + 4
              .endr
              .endm

              .macro hbs_round t, word, a, b, d, e, f, g, h, carried, spare
              lw a0, (4 * (\t))(ra)
              xor \spare, \f, \g
              and \spare, \spare, \e
              xor \spare, \spare, \g
              add \h, \h, a0
              add \h, \h, \spare
              hbs_sum 1, a0, \spare, \e, \h, \word
              add \h, \h, a0
              hbs_sum 0, a0, \spare, \a, \d, \h
              add \h, \h, a0
              xor \spare, \a, \b
              and \carried, \carried, \spare
              xor \carried, \carried, \b
              add \h, \h, \carried
              .endm

              .macro hbs_two t, first, second, a, b, c, d, e, f, g, h
              hbs_round \t, \first, \a, \b, \d, \e, \f, \g, \h, a1, a2
              hbs_round \t + 1, \second, \h, \a, \c, \d, \e, \f, \g, a2, a1
              .endm

              .macro hbs_word word, back15, back7, back2
              hbs_sigma 0, a0, a2, \back15
              add \word, \word, a0
              hbs_sigma 1, a0, a2, \back2
              add \word, \word, a0
              add \word, \word, \back7
              .endm

              addi sp, sp, -80
              hbs_each sw, sp, a0, a1, a3, a4, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
              mv ra, a5
              hbs_each lw, a2, s0, s1, a3, a4, a5, a6, a7, t0
              bnez a1, 3f
              mv a2, ra
              hbs_each lw, a0, t1, t2, t3, t4, t5, t6, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
              lla ra, {k}
              xor a1, a6, a7
              addi a0, a2, -4 * 4
              beqz a0, 4f
              xor a1, a4, a5
              addi a0, a2, -4 * 6
              beqz a0, 6f
              xor a1, s1, a3
              bnez a2, 8f
              j 2f

           3: .set .Lhbs_at, 0
              .irp word, t1, t2, t3, t4, t5, t6, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
              lbu \word, .Lhbs_at(a0)
              lbu a1, (.Lhbs_at + 1)(a0)
              lbu a2, (.Lhbs_at + 2)(a0)
              lbu ra, (.Lhbs_at + 3)(a0)
              slli \word, \word, 24
              slli a1, a1, 16
              slli a2, a2, 8
              add \word, \word, ra
              add \word, \word, a1
              add \word, \word, a2
              .set .Lhbs_at, .Lhbs_at + 4
              .endr
              addi a0, a0, 64
              sw a0, 0(sp)
              lla ra, {k}
              xor a1, s1, a3

           2: hbs_two 0, t1, t2, s0, s1, a3, a4, a5, a6, a7, t0
              hbs_two 2, t3, t4, a7, t0, s0, s1, a3, a4, a5, a6
           4: hbs_two 4, t5, t6, a5, a6, a7, t0, s0, s1, a3, a4
           6: hbs_two 6, s2, s3, a3, a4, a5, a6, a7, t0, s0, s1
           8: hbs_two 8, s4, s5, s0, s1, a3, a4, a5, a6, a7, t0
              hbs_two 10, s6, s7, a7, t0, s0, s1, a3, a4, a5, a6
              hbs_two 12, s8, s9, a5, a6, a7, t0, s0, s1, a3, a4
              hbs_two 14, s10, s11, a3, a4, a5, a6, a7, t0, s0, s1
              lla a0, {k} + 4 * 48
              beq ra, a0, 9f
              addi ra, ra, 4 * 16
              hbs_word t1, t2, s5, s10
              hbs_word t2, t3, s6, s11
              hbs_word t3, t4, s7, t1
              hbs_word t4, t5, s8, t2
              hbs_word t5, t6, s9, t3
              hbs_word t6, s2, s10, t4
              hbs_word s2, s3, s11, t5
              hbs_word s3, s4, t1, t6
              hbs_word s4, s5, t2, s2
              hbs_word s5, s6, t3, s3
              hbs_word s6, s7, t4, s4
              hbs_word s7, s8, t5, s5
              hbs_word s8, s9, t6, s6
              hbs_word s9, s10, s2, s7
              hbs_word s10, s11, s3, s8
              hbs_word s11, t1, s4, s9
              j 2b

           9: hbs_each lw, sp, a0, s4, a1, a2
              hbs_each lw, a1, t1, t2, t3, t4, t5, t6, s2, s3
              add s0, s0, t1
              add s1, s1, t2
              add a3, a3, t3
              add a4, a4, t4
              add a5, a5, t5
              add a6, a6, t6
              add a7, a7, s2
              add t0, t0, s3
              hbs_each sw, a2, s0, s1, a3, a4, a5, a6, a7, t0
              beqz s4, 5f
              bne a0, s4, 3b
           5: addi a0, sp, 16
              hbs_each lw, a0, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
              addi sp, sp, 80
              ret
              .purgem hbs_word
              .purgem hbs_two
              .purgem hbs_round
              .purgem hbs_each"
        ),
        k = sym K,
    )
}
