perftap_stress_test(load)
perftap_stress_test(switch $<TARGET_OBJECTS:test_counting>)

if(PERFTAP_PROFILE)
  perftap_profile_test(handles)
  perftap_test_uses_threads(handles)
  perftap_stress_test(limits)
  target_link_libraries(test_stress_limits PRIVATE test_recordings)
endif()

if(PERFTAP_PROFILE AND PERFTAP_CLI)
  add_test(NAME stress.record CONFIGURATIONS stress
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/test_record.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(stress.record PROPERTIES LABELS stress TIMEOUT 0)
endif()
