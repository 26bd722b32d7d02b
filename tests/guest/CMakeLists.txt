foreach(name hardware overhead system)
  perftap_test(${name} $<TARGET_OBJECTS:test_counting>)
endforeach()
