//! A loop of 200,000 instructions, which checks how ticks are turned into instructions.
#![no_std]
#![no_main]

hbs_mcu_bench::measure!(|_| {
    // SAFETY: it changes only its own register and the flags.
    unsafe { core::arch::asm!("2: subs {0}, #1", "bne 2b", inout(reg) 100_000 => _) }
    false
});
