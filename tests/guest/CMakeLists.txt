foreach(name hardware metrics overhead pinned system)
  perftap_test(${name} $<TARGET_OBJECTS:test_counting>)
endforeach()
