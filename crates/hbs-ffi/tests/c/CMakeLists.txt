# Links every function of the library for the CPU in CMAKE_C_FLAGS: `cargo xtask c-targets`.

cmake_minimum_required(VERSION 3.20)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(hbs_link_test C)

include(../../cmake/hbs.cmake)
hbs_add_library(hbs SETS 10/4 XMSS-SHA2_10_256)

add_executable(program link.c)
target_compile_options(program PRIVATE -std=c11 -Wall -Wextra -Werror)
target_link_libraries(program hbs)
# The library is one object, so without garbage collection the program holds all of it.
set_property(TARGET hbs PROPERTY INTERFACE_LINK_OPTIONS --specs=nano.specs --specs=nosys.specs
  LINKER:-z,noexecstack)
