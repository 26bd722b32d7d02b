# perftap as its users get it: installed, fetched, and as the docs show it.
set(names amalgamation bindgen fetch programs)
if(PERFTAP_PROFILE AND PERFTAP_CLI)
  list(APPEND names install docs completion)
endif()
foreach(name ${names})
  add_test(NAME install.${name}
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(install.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
set_tests_properties(install.fetch PROPERTIES LABELS slow)

if(PERFTAP_PROFILE)
  set(run_python ${PROJECT_SOURCE_DIR}/bindings/python/tests/run)
  add_test(NAME install.python COMMAND ${run_python} ${PROJECT_BINARY_DIR})
  add_test(NAME install.python_from_source COMMAND ${run_python})
  set_tests_properties(install.python install.python_from_source
                       PROPERTIES TIMEOUT 900 RESOURCE_LOCK python)
  set_tests_properties(install.python_from_source PROPERTIES LABELS slow)
endif()
