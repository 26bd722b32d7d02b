add_library(test_recordings STATIC flood.c made.c reading.c)
target_link_libraries(test_recordings PUBLIC test_support perftap-profile_static PkgConfig::zstd)

foreach(name limits order reader stream tracepoints writer)
  perftap_profile_test(${name})
  target_link_libraries(test_file_${name} PRIVATE test_recordings)
endforeach()
