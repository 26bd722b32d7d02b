foreach(name catalog find list parse pmu kinds/breakpoints kinds/probes kinds/tracepoints)
  perftap_test(${name})
endforeach()

# libpfm4 has the models of the architecture that it was built for.
set(models_of_x86_64 skl core amd64_fam19h_zen3)
set(models_of_aarch64 arm_n1)
add_executable(test_events_vendor kinds/test_vendor.c $<$<NOT:$<BOOL:${CMAKE_CROSSCOMPILING}>>:kinds/pfm_abi.c>)
target_link_libraries(test_events_vendor PRIVATE test_support)
foreach(model IN LISTS models_of_${CMAKE_SYSTEM_PROCESSOR})
  add_test(NAME events.vendor_${model} COMMAND test_events_vendor ${model})
endforeach()
