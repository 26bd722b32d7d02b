add_library(fault_harness OBJECT allocations.c system_calls.c trials.c)
target_link_libraries(fault_harness PUBLIC test_support)

perftap_test(core $<TARGET_OBJECTS:fault_harness>)
if(PERFTAP_PROFILE)
  perftap_profile_test(files recording.c $<TARGET_OBJECTS:fault_harness>)
  perftap_profile_test(profile recording.c $<TARGET_OBJECTS:fault_harness>)
endif()
