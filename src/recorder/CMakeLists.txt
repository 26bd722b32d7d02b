# The names of the system calls, as rows of a table, from the headers of the system built for.
execute_process(COMMAND ${CMAKE_C_COMPILER} -dM -E -include sys/syscall.h -x c /dev/null
  OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define SYS_[a-z0-9_]+" calls "${macros}")
list(SORT calls)
list(TRANSFORM calls REPLACE "#define SYS_(.+)" "#ifdef __NR_\\1\n{__NR_\\1, \"\\1\"},\n#endif\n")
list(JOIN calls "" rows)
file(CONFIGURE OUTPUT system_calls.inc CONTENT "${rows}")
target_include_directories(perftap-profile_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
