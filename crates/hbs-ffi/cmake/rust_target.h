/* Preprocessed by hbs.cmake: names the Rust target for the C compiler's CPU and float ABI. */

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
/* Rust has no ready-made target. */

#elif defined(__aarch64__)
/* The library passes no floats, and a bootloader may run with the FPU off. */
rust_target "aarch64-unknown-none-softfloat"

#elif defined(__arm__) && __ARM_ARCH_PROFILE == 'M'
#if __ARM_ARCH == 6
rust_target "thumbv6m-none-eabi"
#elif __ARM_ARCH == 7 && defined(__ARM_PCS_VFP)
rust_target "thumbv7em-none-eabihf"
#elif __ARM_ARCH == 7 && defined(__ARM_FEATURE_DSP)
rust_target "thumbv7em-none-eabi"
#elif __ARM_ARCH == 7
rust_target "thumbv7m-none-eabi"
#elif __ARM_ARCH_ISA_THUMB == 1
rust_target "thumbv8m.base-none-eabi"
#elif defined(__ARM_PCS_VFP)
rust_target "thumbv8m.main-none-eabihf"
#else
rust_target "thumbv8m.main-none-eabi"
#endif

#elif defined(__arm__) && __ARM_ARCH_PROFILE == 'R'
#ifdef __ARM_PCS_VFP
rust_target "armv7r-none-eabihf"
#else
rust_target "armv7r-none-eabi"
#endif

#elif defined(__arm__) && __ARM_ARCH_PROFILE == 'A'
#ifdef __ARM_PCS_VFP
rust_target "armv7a-none-eabihf"
#else
rust_target "armv7a-none-eabi"
#endif

#elif defined(__riscv) && __riscv_xlen == 32 && !defined(__riscv_32e)
#if defined(__riscv_float_abi_single) && defined(__riscv_mul) && defined(__riscv_compressed)
rust_target "riscv32imafc-unknown-none-elf"
#elif defined(__riscv_float_abi_soft) && defined(__riscv_mul) && defined(__riscv_compressed)
rust_target "riscv32imc-unknown-none-elf"
#elif defined(__riscv_float_abi_soft)
rust_target "riscv32i-unknown-none-elf"
#endif

#endif
