add_library(test_recordings STATIC flood.c made.c reading.c)
target_link_libraries(test_recordings PUBLIC test_support perftap-profile_static PkgConfig::zstd)

foreach(name read/ahead read/limits read/order read/reader read/stream tracepoints/tracepoints write/writer)
  perftap_profile_test(${name} LIBRARIES test_recordings)
endforeach()
perftap_test_uses_threads(read/ahead)
