# Builds the hook against a stand-in for MCUboot. `cargo xtask test c` and `cargo xtask mcuboot` set
# KEYS, LEGACY_IMAGES and MEASURE, and run the programs.

cmake_minimum_required(VERSION 3.20)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_FLAGS "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16")
project(hbs_mcuboot_tests C)

include(../hbs_mcuboot.cmake)

add_compile_options(-std=c11 -Os -ffunction-sections -fdata-sections
  -Wall -Wextra -Wpedantic -Wconversion -Werror)
add_link_options(--specs=nano.specs -nostartfiles "-T${CMAKE_CURRENT_SOURCE_DIR}/link.ld"
  LINKER:--gc-sections,-z,noexecstack)

set(mcuboot "${CMAKE_CURRENT_BINARY_DIR}/mcuboot")
foreach(header
    include/bootutil/boot_hooks.h include/bootutil/boot_public_hooks.h include/bootutil/image.h
    include/bootutil/fault_injection_hardening.h include/bootutil/security_cnt.h
    include/mcuboot_config/mcuboot_config.h src/bootutil_priv.h)
  file(CONFIGURE OUTPUT "${mcuboot}/boot/bootutil/${header}" CONTENT "#include \"stand_in.h\"\n")
endforeach()
include_directories(. "${mcuboot}/boot/bootutil/include")
add_compile_definitions(MCUBOOT_IMAGE_ACCESS_HOOKS MCUBOOT_VALIDATE_PRIMARY_SLOT)

# Makes a program with the hook. The other arguments go to hbs_mcuboot_add_hook().
function(add_program name definitions)
  add_executable(${name} main.c)
  target_compile_definitions(${name} PRIVATE ${definitions})
  hbs_mcuboot_add_hook(${name} MCUBOOT_DIR "${mcuboot}" KEYS ${KEYS} ${ARGN})
endfunction()

if(MEASURE)
  add_executable(without_hook main.c)
  target_compile_definitions(without_hook PRIVATE MCUBOOT_SWAP_USING_OFFSET STAND_IN_WITHOUT_HOOK)
  add_program(size MCUBOOT_SWAP_USING_OFFSET)
  add_program(size_with_legacy MCUBOOT_SWAP_USING_OFFSET LEGACY_IMAGES ${LEGACY_IMAGES})
  add_program(speed MCUBOOT_SWAP_USING_OFFSET OPTIMIZE speed)
  return()
endif()

add_compile_definitions(STAND_IN_COUNTS_CALLS)
add_program(sha256 "" LEGACY_IMAGES ${LEGACY_IMAGES})
add_program(sha512 MCUBOOT_SHA512 LEGACY_IMAGES ${LEGACY_IMAGES})

# The Zephyr module, on a stand-in for the few things that it takes from Zephyr.
add_library(zephyr_interface INTERFACE)
add_library(MCUBOOT_BOOTUTIL INTERFACE)
target_compile_definitions(MCUBOOT_BOOTUTIL INTERFACE MCUBOOT_SWAP_USING_OFFSET MCUBOOT_HW_ROLLBACK_PROT)
macro(zephyr_library_named name)
  set(ZEPHYR_CURRENT_LIBRARY ${name})
  add_library(${name} STATIC "")
endmacro()
function(zephyr_library_link_libraries)
  target_link_libraries(${ZEPHYR_CURRENT_LIBRARY} PUBLIC ${ARGV})
endfunction()
function(zephyr_include_directories)
  target_include_directories(zephyr_interface INTERFACE ${ARGV})
endfunction()

set(APPLICATION_SOURCE_DIR "${mcuboot}/boot/zephyr")
file(MAKE_DIRECTORY "${APPLICATION_SOURCE_DIR}")
set(CONFIG_HBS_MCUBOOT y)
list(JOIN KEYS "' '" quoted_keys)
set(CONFIG_HBS_MCUBOOT_KEY_FILES "'${quoted_keys}'")
list(JOIN LEGACY_IMAGES " " CONFIG_HBS_MCUBOOT_LEGACY_IMAGES)
set(CONFIG_HBS_MCUBOOT_CLOSING_COUNTER 5)
add_subdirectory(../zephyr module)

add_executable(zephyr main.c)
target_link_libraries(zephyr hbs_mcuboot zephyr_interface)
