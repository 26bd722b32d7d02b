# The target libperf: the kernel's library, as a peer for the benchmarks.
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/build-libperf COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_VARIABLE libperf_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
add_library(libperf SHARED IMPORTED)
set_target_properties(libperf PROPERTIES
  IMPORTED_LOCATION ${libperf_prefix}/lib/libperf.so
  INTERFACE_INCLUDE_DIRECTORIES ${libperf_prefix}/include)
