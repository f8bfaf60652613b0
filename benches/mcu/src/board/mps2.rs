//! QEMU's mps2-an386. Its Cortex-M4 also runs the builds for a Cortex-M0.

use core::arch::asm;

/// Where xtask loads the cases.
pub const CASES: usize = 0x2010_0000;

const TIMER_CONTROL: *mut u32 = 0x4000_0000 as _;
const TIMER_VALUE: *mut u32 = 0x4000_0004 as _;
const TIMER_RELOAD: *mut u32 = 0x4000_0008 as _;
const COPROCESSOR_ACCESS: *mut u32 = 0xE000_ED88_usize as _;
const FULL_FPU_ACCESS: u32 = 0xF << 20;

/// Turns on the floating-point unit, and starts timer 0 counting down.
#[inline(always)]
pub fn init() {
    // SAFETY: the machine has these registers, and only this module uses them.
    unsafe {
        COPROCESSOR_ACCESS.write_volatile(FULL_FPU_ACCESS);
        TIMER_RELOAD.write_volatile(u32::MAX);
        TIMER_CONTROL.write_volatile(1);
    }
}

/// Calls `work`, and returns its verdict and the timer's ticks.
#[inline(always)]
pub fn timed<T>(work: fn(T) -> bool, input: T) -> (bool, u32) {
    // SAFETY: the machine has this register, and only this module uses it.
    unsafe {
        TIMER_VALUE.write_volatile(u32::MAX);
        let verdict = work(input);
        (verdict, !TIMER_VALUE.read_volatile())
    }
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: the instruction only copies a register.
    unsafe { asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack)) };
    pointer
}

/// # Safety
/// The caller passes an `argument` that is valid for `operation`.
pub unsafe fn semihost(operation: usize, argument: usize) {
    // SAFETY: the caller vouches for the argument, and QEMU changes only r0.
    unsafe { asm!("bkpt 0xab", inout("r0") operation => _, in("r1") argument, options(nostack)) }
}
