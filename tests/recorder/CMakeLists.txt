foreach(name backlog recorder windows)
  perftap_profile_test(${name})
  perftap_test_uses_threads(${name})
endforeach()
perftap_profile_test(time/ledger)

# It profiles bash, which the guests lack.
if(NOT CMAKE_CROSSCOMPILING)
  perftap_profile_test(unwinders machine_model.c model_rings.c)
  perftap_test_uses_threads(unwinders)
endif()
