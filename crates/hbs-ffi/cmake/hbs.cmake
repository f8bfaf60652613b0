# Builds the C library of hbs with Cargo. The guide is docs/c.md.

include_guard(GLOBAL)
cmake_minimum_required(VERSION 3.20)

# hbs_add_library(<name> [SETS <set>...] [OPTIMIZE size|speed] [SHA256 <source>]
#                 [ACCELERATOR mmio|spi] [FEATURES <feature>...] [RUST_TARGET <triple>]
#                 [C_FLAGS <flag>...])
#
# Makes the static library <name>. A target that links it can include hbs.h.
#
# SETS          The parameter sets to accept; all of them if none is named.
# OPTIMIZE      The default is size.
# SHA256        software (the default), unit, unit-for-images or compression.
# ACCELERATOR   Verifies on the accelerator, which also hashes the images unless SHA256 is given.
# FEATURES      Cargo features of hbs-ffi.
# RUST_TARGET   The default suits the CPU and float ABI that the C compiler builds for.
# C_FLAGS       The compiler's flags that select the CPU, if they are not in CMAKE_C_FLAGS.
function(hbs_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OPTIMIZE;SHA256;ACCELERATOR;RUST_TARGET"
    "SETS;FEATURES;C_FLAGS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "hbs: unknown argument ${arg_UNPARSED_ARGUMENTS}")
  endif()
  set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  find_program(HBS_CARGO cargo REQUIRED)
  set(HBS_CARGO_TARGET_DIR "${CMAKE_BINARY_DIR}/hbs-cargo" CACHE PATH "Where Cargo builds hbs")

  if(NOT DEFINED arg_OPTIMIZE OR arg_OPTIMIZE STREQUAL "size")
    set(profile firmware)
    list(APPEND arg_FEATURES compact)
  elseif(arg_OPTIMIZE STREQUAL "speed")
    set(profile firmware-speed)
  else()
    message(FATAL_ERROR "hbs: OPTIMIZE is '${arg_OPTIMIZE}'; use size or speed")
  endif()
  if(NOT DEFINED arg_RUST_TARGET)
    _hbs_rust_target("${arg_C_FLAGS}" arg_RUST_TARGET)
  endif()
  message(STATUS "hbs: building ${name} for ${arg_RUST_TARGET}")
  list(JOIN arg_SETS " " sets)
  list(JOIN arg_FEATURES "," features)

  # Cargo alone knows whether the library is stale, so this target always runs.
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.rust.o")
  add_custom_target(${name}_cargo
    COMMAND "${CMAKE_COMMAND}" -E env "HBS_SETS=${sets}" "HBS_SHA256=${arg_SHA256}"
      "HBS_ACCELERATOR=${arg_ACCELERATOR}"
      "${HBS_CARGO}" build --quiet --manifest-path "${here}/../Cargo.toml" --profile ${profile}
      "--features=${features}" --target ${arg_RUST_TARGET} --target-dir "${HBS_CARGO_TARGET_DIR}"
    COMMAND "${CMAKE_COMMAND}" "-DAR=${CMAKE_AR}" "-DOBJECT=${object}"
      "-DARCHIVE=${HBS_CARGO_TARGET_DIR}/${arg_RUST_TARGET}/${profile}/libhbs_ffi.a"
      -P "${here}/take_object.cmake"
    BYPRODUCTS "${object}"
    VERBATIM
  )
  # Each build overwrites Cargo's one archive, so two libraries take turns.
  get_property(previous GLOBAL PROPERTY HBS_LAST_CARGO_TARGET)
  if(previous)
    add_dependencies(${name}_cargo ${previous})
  endif()
  set_property(GLOBAL PROPERTY HBS_LAST_CARGO_TARGET ${name}_cargo)

  add_library(${name} STATIC "${object}" "${here}/aeabi.c")
  add_dependencies(${name} ${name}_cargo)
  target_compile_options(${name} PRIVATE ${arg_C_FLAGS} -fno-builtin -ffunction-sections)
  target_include_directories(${name} PUBLIC "${here}/../include")
  # Rust marks its stack as not executable and newlib does not. GNU ld would warn of the mix.
  target_link_options(${name} INTERFACE LINKER:--gc-sections,-z,noexecstack)
endfunction()

# Asks the C preprocessor what it builds for.
function(_hbs_rust_target more_flags out)
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_C_FLAGS}")
  if(CMAKE_C_COMPILER_TARGET)
    list(APPEND flags "--target=${CMAKE_C_COMPILER_TARGET}")
  endif()
  execute_process(
    COMMAND "${CMAKE_C_COMPILER}" ${flags} ${more_flags} -E -P -x c
      "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/rust_target.h"
    OUTPUT_VARIABLE answer ERROR_VARIABLE complaint)
  if(NOT answer MATCHES "rust_target \"([^\"]+)\"")
    message(FATAL_ERROR "hbs: no bare-metal Rust target is known for ${CMAKE_C_COMPILER} ${flags} "
      "${more_flags}; give the CPU's flags in C_FLAGS, or name the target in RUST_TARGET\n${complaint}")
  endif()
  set(${out} "${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()
