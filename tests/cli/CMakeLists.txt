function(perftap_cli_test name)
  add_test(NAME cli.${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(cli.${name} PROPERTIES TIMEOUT 300)
endfunction()

perftap_cli_test(list)
perftap_cli_test(main)
perftap_cli_test(trace)

if(PERFTAP_PROFILE)
  add_executable(nested nested.c)
  target_compile_options(nested PRIVATE -O2 -fomit-frame-pointer -fno-sanitize=all)
  target_link_options(nested PRIVATE -fno-sanitize=all)
  perftap_cli_test(record)

  perftap_cli_test(export)
  perftap_cli_test(flamegraph)
  perftap_cli_test(report)
endif()
