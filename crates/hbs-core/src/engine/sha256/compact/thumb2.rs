//! The compression for size on a Cortex-M3 or later.
#![allow(unsafe_code)]

use crate::engine::sha256::Block;
use crate::engine::sha256::rounds::K;

// r0: four times the round's number. r1: the block. r2: the schedule word, then T1. r4 to r11: the
// working variables a to h. lr: the constants.
//
// SAFETY: the code saves and restores the registers that the C calling convention demands. It
// touches only `state`, `block` and `K`, and `Block` is aligned for words.
#[unsafe(naked)]
pub(in crate::engine::sha256) extern "C" fn compress(state: &mut [u32; 8], block: &mut Block) {
    core::arch::naked_asm!(
        "push {{r0, r4-r11, lr}}
         ldm r0, {{r4-r11}}
         ldr lr, ={k}
         movs r0, #0
      2: and r3, r0, #60
         ldr r2, [r1, r3]
         cmp r0, #64
         bhs 3f
         rev r2, r2
         b 4f
      3: adds r3, #4
         and r3, #60
         ldr r3, [r1, r3]
         lsr r12, r3, #3
         eor r3, r3, r3, ror #11
         eor r3, r12, r3, ror #7
         add r2, r3
         add r3, r0, #36
         and r3, #60
         ldr r3, [r1, r3]
         add r2, r3
         add r3, r0, #56
         and r3, #60
         ldr r3, [r1, r3]
         lsr r12, r3, #10
         eor r3, r3, r3, ror #2
         eor r3, r12, r3, ror #17
         add r2, r3
         and r3, r0, #60
      4: str r2, [r1, r3]
         ldr r3, [lr, r0]
         add r2, r3
         add r2, r11
         eor r3, r8, r8, ror #5
         eor r3, r3, r8, ror #19
         add r2, r2, r3, ror #6
         eor r3, r9, r10
         and r3, r8
         eor r3, r10
         add r2, r3
         mov r11, r10
         mov r10, r9
         mov r9, r8
         add r8, r7, r2
         mov r7, r6
         mov r6, r5
         mov r5, r4
         eor r3, r4, r4, ror #11
         eor r3, r3, r4, ror #20
         add r2, r2, r3, ror #2
         eors r4, r6
         eor r3, r6, r7
         ands r4, r3
         eors r4, r6
         add r4, r2
         adds r0, #4
         lsrs r3, r0, #8
         beq 2b
         pop {{r0}}
         ldm r0, {{r1, r2, r3, r12}}
         add r4, r1
         add r5, r2
         add r6, r3
         add r7, r12
         stm r0!, {{r4-r7}}
         ldm r0, {{r1-r4}}
         add r1, r8
         add r2, r9
         add r3, r10
         add r4, r11
         stm r0!, {{r1-r4}}
         pop {{r4-r11, pc}}
         .ltorg",
        k = sym K,
    )
}
