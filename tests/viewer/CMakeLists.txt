function(perftap_viewer_test name)
  add_test(NAME viewer.${name}
    COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.js ${PROJECT_BINARY_DIR})
  set_tests_properties(viewer.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

perftap_viewer_test(model)
perftap_viewer_test(flamegraph)
perftap_viewer_test(page)
perftap_viewer_test(firefox)
perftap_viewer_test(changes)
perftap_viewer_test(programs)
