//! QEMU's virt machine, with a 32-bit RISC-V CPU.

use core::arch::{asm, global_asm};

/// Where xtask loads the cases. The stack grows down from here.
pub const CASES: usize = 0x8050_0000;

global_asm!(
    r#".section .start, "ax"
       .global start
       start: li sp, {top}
       tail reset"#,
    top = const CASES,
);

/// The machine needs no setup.
#[inline(always)]
pub fn init() {}

/// Calls `work`, and returns its verdict and the ticks of `minstret`.
#[inline(always)]
pub fn timed<T>(work: fn(T) -> bool, input: T) -> (bool, u32) {
    let before = instructions();
    let verdict = work(input);
    (verdict, instructions().wrapping_sub(before))
}

#[inline(always)]
fn instructions() -> u32 {
    let count;
    // SAFETY: the program runs in machine mode, which may read this counter.
    unsafe { asm!("csrr {}, minstret", out(reg) count, options(nostack)) };
    count
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: the instruction only copies a register.
    unsafe { asm!("mv {}, sp", out(reg) pointer, options(nomem, nostack)) };
    pointer
}

/// # Safety
/// The caller passes an `argument` that is valid for `operation`.
#[inline(never)]
pub unsafe fn semihost(operation: usize, argument: usize) {
    // SAFETY: the caller vouches for the argument, and QEMU changes only a0. It knows the call by
    // the last three instructions, which must be uncompressed and in one page.
    unsafe {
        asm!(
            ".balign 16",
            ".option push",
            ".option norvc",
            "slli zero, zero, 0x1f",
            "ebreak",
            "srai zero, zero, 7",
            ".option pop",
            inout("a0") operation => _,
            in("a1") argument,
            options(nostack),
        )
    }
}
