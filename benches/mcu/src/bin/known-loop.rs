//! A loop of 200,000 instructions, which checks how ticks are turned into instructions.
#![no_std]
#![no_main]

hbs_mcu_bench::measure!(|_| {
    // SAFETY: the loop changes only its own register and the flags.
    unsafe {
        #[cfg(target_arch = "arm")]
        core::arch::asm!("2: subs {0}, #1", "bne 2b", inout(reg) 100_000 => _);
        #[cfg(target_arch = "riscv32")]
        core::arch::asm!("2: addi {0}, {0}, -1", "bnez {0}, 2b", inout(reg) 100_000 => _);
    }
    false
});
