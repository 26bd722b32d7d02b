add_library(test_counting OBJECT counting.c)
target_link_libraries(test_counting PRIVATE test_support)

foreach(name open/attach command/command open/event open/event_control open/target refusal/refusal
             counters/counters counters/tasks/follower counters/tasks/shares)
  perftap_test(${name} $<TARGET_OBJECTS:test_counting>)
endforeach()
perftap_test(counters/control_page)
perftap_test(counters/sums)

perftap_test(sampler/loss)
perftap_test(ring/ring)
perftap_test(sampler/sampler)
perftap_test(sampler/stream)
perftap_test_uses_threads(sampler/stream)
perftap_test(sampler/wait)
perftap_test(sampler/grow)
perftap_test(sampler/read)
