foreach(name backlog recorder)
  perftap_profile_test(${name})
  perftap_test_uses_threads(${name})
endforeach()
