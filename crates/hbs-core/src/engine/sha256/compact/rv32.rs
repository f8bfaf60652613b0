//! The compression for size on RV32.
#![allow(unsafe_code)]

use crate::engine::sha256::Block;
use crate::engine::sha256::rounds::K;
use crate::engine::sha256::rv32::with_mixing;

// | Registers | Hold |
// |---|---|
// | t0 to t6, a7 | the working variables a to h |
// | a0, a1 | the state and the block |
// | a4 | the schedule word, then T1 |
// | a5 | four times the round's number |
// | a2, a3, a6 | temporaries |
//
// SAFETY: the code changes only registers that the C calling convention leaves to it. It touches
// only `state`, `block` and `K`, and `Block` is aligned for words.
#[unsafe(naked)]
pub(in crate::engine::sha256) extern "C" fn compress(state: &mut [u32; 8], block: &mut Block) {
    core::arch::naked_asm!(
        with_mixing!(
            r".macro hbs_slot back
              addi a2, a5, -4 * \back
              andi a2, a2, 60
              add a2, a2, a1
              .endm

              .set .Lhbs_at, 0
              .irp variable, t0, t1, t2, t3, t4, t5, t6, a7
              lw \variable, .Lhbs_at(a0)
              .set .Lhbs_at, .Lhbs_at + 4
              .endr
              li a5, 0
           2: li a3, 4 * 16
              bgeu a5, a3, 3f
              add a2, a1, a5
              lbu a4, 0(a2)
              .irp byte, 1, 2, 3
              lbu a3, \byte(a2)
              slli a4, a4, 8
              or a4, a4, a3
              .endr
              j 4f
           3: hbs_slot 15
              lw a6, 0(a2)
              hbs_sigma 0, a4, a3, a6
              hbs_slot 2
              lw a6, 0(a2)
              hbs_sigma 1, a2, a3, a6
              add a4, a4, a2
              .irp back, 7, 16
              hbs_slot \back
              lw a3, 0(a2)
              add a4, a4, a3
              .endr
           4: sw a4, 0(a2)

              lla a2, {k}
              add a2, a2, a5
              lw a6, 0(a2)
              xor a3, t5, t6
              and a3, a3, t4
              xor a3, a3, t6
              add a4, a4, a3
              add a4, a4, a6
              hbs_sum 1, a2, a3, t4, a4, a7
              add a4, a4, a2
              hbs_sum 0, a2, a3, t0, t3, a4
              add a4, a4, a2
              mv a7, t6
              mv t6, t5
              mv t5, t4
              mv t4, t3
              mv t3, t2
              mv t2, t1
              mv t1, t0
              xor a2, t1, t2
              xor a3, t2, t3
              and a2, a2, a3
              xor a2, a2, t2
              add t0, a4, a2
              addi a5, a5, 4
              li a3, 4 * 64
              bne a5, a3, 2b

              .set .Lhbs_at, 0
              .irp variable, t0, t1, t2, t3, t4, t5, t6, a7
              lw a2, .Lhbs_at(a0)
              add a2, a2, \variable
              sw a2, .Lhbs_at(a0)
              .set .Lhbs_at, .Lhbs_at + 4
              .endr
              ret
              .purgem hbs_slot"
        ),
        k = sym K,
    )
}
