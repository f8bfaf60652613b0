# cmake -DAR=<ar> -DARCHIVE=<libhbs_ffi.a> -DOBJECT=<file> -P take_object.cmake
#
# Copies the library's own object out of Cargo's archive. The other members are Rust's memcpy and
# its relatives, which would replace those of the program's C library.

execute_process(COMMAND "${AR}" t "${ARCHIVE}" OUTPUT_VARIABLE members COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "hbs_ffi-[^\r\n]*\\.o" own_members "${members}")
list(LENGTH own_members count)
if(NOT count EQUAL 1)
  message(FATAL_ERROR "hbs: ${ARCHIVE} has ${count} objects of its own; build it with lto = true")
endif()
execute_process(COMMAND "${AR}" p "${ARCHIVE}" "${own_members}" OUTPUT_FILE "${OBJECT}.new"
  COMMAND_ERROR_IS_FATAL ANY)
# An unchanged object keeps its time, so that nothing is linked again.
configure_file("${OBJECT}.new" "${OBJECT}" COPYONLY)
