# A bootloader in C for rtl/soc/hbs_soc.sv, and an application for it to start.
# `cargo xtask c-soc` builds both, and runs them under Verilator.

cmake_minimum_required(VERSION 3.20)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER riscv64-unknown-elf-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
# In version 2.2 of the ISA, the base set still has the CSR instructions.
set(CMAKE_C_FLAGS_INIT "-march=rv32imc -misa-spec=2.2 -mabi=ilp32 -ffreestanding")
project(hbs_c_accelerator C)

include(../../crates/hbs-ffi/cmake/hbs.cmake)
hbs_add_library(hbs SETS 10/4 XMSS-SHA2_10_256 ACCELERATOR mmio)

# Makes <name>, and the flat binary <name>.bin.
function(add_firmware name)
  set(script "${CMAKE_CURRENT_SOURCE_DIR}/link.ld")
  add_executable(${name} ${ARGN})
  target_compile_options(${name} PRIVATE -std=c11 -O2 -Wall -Wextra -Wpedantic -Wconversion -Werror)
  target_link_options(${name} PRIVATE -nostdlib "-T${script}")
  set_property(TARGET ${name} PROPERTY LINK_DEPENDS "${script}")
  add_custom_command(TARGET ${name} POST_BUILD
    COMMAND "${CMAKE_OBJCOPY}" -O binary "$<TARGET_FILE:${name}>" ${name}.bin VERBATIM)
endfunction()

add_firmware(bootloader main.c accelerator.c string.c)
target_link_libraries(bootloader hbs gcc)
add_firmware(application application.c)
