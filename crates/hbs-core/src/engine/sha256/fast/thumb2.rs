//! SHA-256 in Thumb-2, in two passes that can each be entered past what is already known.
//!
//! Rotations are shifted operands, `Maj` reuses the last round's `a ^ b`, and loads come in pairs.
//! That takes 18 instructions for a round and under 10 for a schedule word. Both loops are short
//! enough for the instruction cache of a Cortex-M4 part.
#![allow(unsafe_code)]

use core::arch::naked_asm;

use super::Started;
use crate::engine::sha256::rounds::{self, K};

/// A block's 16 words, and the 48 that follow from them.
pub(super) type Schedule = [u32; 64];

/// Runs the remaining rounds, and writes the new state to `out`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn compress(schedule: &mut Schedule, started: &Started, out: &mut [u32; 8]) {
    expand(schedule, false);
    finish(schedule, started, out);
}

/// Computes schedule words 16 to 19 of an XMSS address. They do not depend on its last two words.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn prepare_address(schedule: &mut Schedule) {
    for t in 16..20 {
        let earlier = [schedule[t - 16], schedule[t - 15], schedule[t - 7], schedule[t - 2]];
        schedule[t] = rounds::schedule(earlier);
    }
}

/// As [`compress`], for a schedule that has been through [`prepare_address`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn compress_address(schedule: &mut Schedule, started: &Started, out: &mut [u32; 8]) {
    expand(schedule, true);
    finish(schedule, started, out);
}

/// Fills the schedule from word 16 on; from word 20 on if `from_20` is set.
// r4 to r11 hold the last eight words, word t in r(4 + t % 8). r2 holds word t - 16.
// SAFETY: the code saves and restores the registers that the C calling convention demands, and
// touches only `schedule`.
#[unsafe(naked)]
extern "C" fn expand(schedule: &mut Schedule, from_20: bool) {
    naked_asm!(
        r".macro hbs_sigma to, from, first, second, shift
          lsr r12, \from, #\shift
          eor r12, r12, \from, ror #\first
          eor r12, r12, \from, ror #\second
          add \to, r12
          .endm
          .macro hbs_pair offset, back2, back1, even, odd, next
          add \even, \odd, r2
          ldrd r3, r2, [r0, #\offset - 60]
          add \odd, \next, r3
          hbs_sigma \even, r3, 7, 18, 3
          hbs_sigma \odd, r2, 7, 18, 3
          hbs_sigma \even, \back2, 17, 19, 10
          hbs_sigma \odd, \back1, 17, 19, 10
          .endm
          push {{r4-r11, lr}}
          add lr, r0, #256
          adds r0, #64
          ldmdb r0, {{r4-r11}}
          cbz r1, 2f
          ldm r0, {{r4-r7}}
          ldr r2, [r0, #-48]
          b 4f
       2: ldr r2, [r0, #-64]
       3: hbs_pair 0, r10, r11, r4, r5, r6
          hbs_pair 8, r4, r5, r6, r7, r8
       4: hbs_pair 16, r6, r7, r8, r9, r10
          hbs_pair 24, r8, r9, r10, r11, r4
          stm r0!, {{r4-r11}}
          cmp r0, lr
          bne 3b
          pop {{r4-r11, pc}}
          .purgem hbs_pair
          .purgem hbs_sigma"
    )
}

/// Runs the remaining rounds on a full schedule.
// r0 and r1 walk the schedule and the constants. r12 and lr take turns to hold `b ^ c`.
// SAFETY: the code saves and restores the registers that the C calling convention demands. It reads
// `schedule` and `K` from `offset` to their ends; `Started::new` allows only the four offsets that
// it has entry points for.
#[unsafe(naked)]
extern "C" fn finish(schedule: &Schedule, started: &Started, out: &mut [u32; 8]) {
    naked_asm!(
        r".macro hbs_round a, b, d, e, f, g, h, carried, spare, loads
          eor r2, \e, \e, ror #5
          eor r2, r2, \e, ror #19
          add \h, \h, r2, ror #6
          eor r2, \f, \g
          and r2, \e
          eor r2, \g
          add \h, r2
          .if \loads
          .irp pointer, r0, r1
          ldrd r2, r3, [\pointer], #8
          add \h, r2
          add \g, r3
          .endr
          .endif
          add \d, \h
          eor r2, \a, \a, ror #11
          eor r2, r2, \a, ror #20
          add \h, \h, r2, ror #2
          eor \spare, \a, \b
          and \carried, \spare
          eor \carried, \b
          add \h, \carried
          .endm
          .macro hbs_two a, b, c, d, e, f, g, h
          hbs_round \a, \b, \d, \e, \f, \g, \h, r12, lr, 1
          hbs_round \h, \a, \c, \d, \e, \f, \g, lr, r12, 0
          .endm
          add r3, r0, #256
          push {{r1-r11, lr}}
          ldm r1, {{r4-r11}}
          ldr r2, [r1, #64]
          movw r1, :lower16:{k}
          movt r1, :upper16:{k}
          add r0, r2
          add r1, r2
          eor r12, r9, r10
          cmp r2, #16
          beq 4f
          eor r12, r7, r8
          cmp r2, #24
          beq 5f
          eor r12, r5, r6
       3: hbs_two r4, r5, r6, r7, r8, r9, r10, r11
          hbs_two r10, r11, r4, r5, r6, r7, r8, r9
       4: hbs_two r8, r9, r10, r11, r4, r5, r6, r7
       5: hbs_two r6, r7, r8, r9, r10, r11, r4, r5
          ldr r2, [sp, #8]
          cmp r0, r2
          bne 3b
          pop {{r1, r12, lr}}
          add lr, r1, #32
          ldm lr!, {{r0-r3}}
          add r4, r0
          add r5, r1
          add r6, r2
          add r7, r3
          ldm lr, {{r0-r3}}
          add r8, r0
          add r9, r1
          add r10, r2
          add r11, r3
          stm r12, {{r4-r11}}
          pop {{r4-r11, pc}}
          .purgem hbs_two
          .purgem hbs_round",
        k = sym K,
    )
}
