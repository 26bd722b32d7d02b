find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC support/fake.c support/machine.c support/work.c)
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC perftap_static PkgConfig::cmocka pthread)
target_link_options(test_support PUBLIC
  LINKER:--wrap=ptap_kernel_open_event LINKER:--wrap=ptap_kernel_open_path
  LINKER:--undefined=__wrap_ptap_kernel_open_event)

# In tests/live, NAME ring/ring stands for the file sampler/test_ring.c, the test
# live.ring.ring and the target test_live_sampler_ring.
macro(perftap_name_test name)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  string(REPLACE / . test ${folder}/${name})
  string(REPLACE . _ target test_${test})
  string(REGEX REPLACE "[^/]+$" "test_\\0.c" source ${name})
  perftap_choose_language(source ${source})
endmacro()

# perftap_test(NAME [SOURCE...] [LIBRARIES ...])
function(perftap_test name)
  cmake_parse_arguments(PARSE_ARGV 1 the "" "" LIBRARIES)
  perftap_name_test(${name})
  add_executable(${target} ${source} ${the_UNPARSED_ARGUMENTS})
  target_link_libraries(${target} PRIVATE test_support ${the_LIBRARIES})
  add_test(NAME ${test} COMMAND ${target})
  set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

# The same, with libperftap-profile.
function(perftap_profile_test name)
  perftap_test(${ARGV} LIBRARIES perftap-profile_static)
endfunction()

# After either: the test has several threads, so CI also runs it under ThreadSanitizer.
add_custom_target(thread_tests)
function(perftap_test_uses_threads name)
  perftap_name_test(${name})
  set_property(TEST ${test} APPEND PROPERTY LABELS threads)
  add_dependencies(thread_tests ${target})
endfunction()

# A test that is too long for `make test`, and so is left to `make stress`.
function(perftap_stress_test name)
  perftap_name_test(${name})
  add_executable(${target} ${source} ${ARGN})
  target_link_libraries(${target} PRIVATE
    test_support $<TARGET_NAME_IF_EXISTS:perftap-profile_static>)
  add_test(NAME ${test} COMMAND ${target} CONFIGURATIONS stress)
  set_tests_properties(${test} PROPERTIES LABELS stress TIMEOUT 0)
endfunction()

add_subdirectory(base)
add_subdirectory(record)
add_subdirectory(events)
add_subdirectory(live)
add_subdirectory(metrics)
if(PERFTAP_CXX_PROGRAMS)
  add_subdirectory(cxx)
endif()
if(CMAKE_CROSSCOMPILING AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  add_subdirectory(guest)
endif()
if(PERFTAP_PROFILE)
  add_subdirectory(file)
  add_subdirectory(stacks)
  add_subdirectory(recorder)
  add_subdirectory(profile)
endif()
# The guests are too slow for these.
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(faults)
  add_subdirectory(stress)
endif()
if(PERFTAP_CLI AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(cli)
endif()
if(PERFTAP_CLI AND PERFTAP_PROFILE AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(viewer)
endif()
if(TARGET perftap_agent AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(agent)
endif()
# Programs outside this build could not load a library that was built with a sanitizer.
if(PERFTAP_INSTALL AND NOT CMAKE_CROSSCOMPILING AND NOT PERFTAP_SANITIZE)
  add_subdirectory(install)
endif()
