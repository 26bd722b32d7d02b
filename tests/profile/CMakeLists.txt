add_library(test_synthetic STATIC synthetic.c)
target_link_libraries(test_synthetic PUBLIC perftap-profile_static)
add_executable(make_recording make_recording.c)
target_link_libraries(make_recording PRIVATE test_synthetic)

foreach(name profile
             ingest/deferred ingest/selection
             views/call_tree views/label
             formats/formats)
  perftap_profile_test(${name} LIBRARIES test_synthetic)
endforeach()
perftap_profile_test(live)
perftap_test_uses_threads(live)
