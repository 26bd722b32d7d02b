
foreach(name backlog recorder)
  perftap_profile_test(${name})
  perftap_test_uses_threads(${name})
endforeach()

add_library(test_synthetic STATIC synthetic.c)
target_link_libraries(test_synthetic PUBLIC perftap-profile_static)
add_executable(make_recording make_recording.c)
target_link_libraries(make_recording PRIVATE test_synthetic)

perftap_profile_test(call_tree)
perftap_profile_test(label)
foreach(name deferred formats profile selection)
  perftap_profile_test(${name})
  target_link_libraries(test_profile_${name} PRIVATE test_synthetic)
endforeach()
