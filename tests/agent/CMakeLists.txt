add_library(stepped_clock MODULE stepped_clock.c)
target_compile_options(stepped_clock PRIVATE -fno-sanitize=all)
target_link_options(stepped_clock PRIVATE -fno-sanitize=all)

foreach(name history pull push)
  add_test(NAME agent.${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(agent.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
