find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC support/fake.c support/work.c)
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC perftap_static PkgConfig::cmocka pthread)
target_link_options(test_support PUBLIC
  LINKER:--wrap=ptap_kernel_open_event LINKER:--wrap=ptap_kernel_open_path
  LINKER:--undefined=__wrap_ptap_kernel_open_event)

# perftap_test(ring [more sources]) in tests/live makes the test live.ring from test_ring.c.
function(perftap_test name)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  add_executable(test_${folder}_${name} test_${name}.c ${ARGN})
  target_link_libraries(test_${folder}_${name} PRIVATE test_support)
  add_test(NAME ${folder}.${name} COMMAND test_${folder}_${name})
  set_tests_properties(${folder}.${name} PROPERTIES TIMEOUT 300)
endfunction()

# The same, with libperftap-profile.
function(perftap_profile_test name)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  perftap_test(${name} ${ARGN})
  target_link_libraries(test_${folder}_${name} PRIVATE perftap-profile_static)
endfunction()

# After either: the test has several threads, so CI also runs it under ThreadSanitizer.
add_custom_target(thread_tests)
function(perftap_test_uses_threads name)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  set_property(TEST ${folder}.${name} APPEND PROPERTY LABELS threads)
  add_dependencies(thread_tests test_${folder}_${name})
endfunction()

# A test that is too long for `make test`, and so is left to `make stress`.
function(perftap_stress_test name)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  add_executable(test_${folder}_${name} test_${name}.c ${ARGN})
  target_link_libraries(test_${folder}_${name} PRIVATE
    test_support $<TARGET_NAME_IF_EXISTS:perftap-profile_static>)
  add_test(NAME ${folder}.${name} COMMAND test_${folder}_${name} CONFIGURATIONS stress)
  set_tests_properties(${folder}.${name} PROPERTIES LABELS stress TIMEOUT 0)
endfunction()

add_subdirectory(base)
add_subdirectory(record)
add_subdirectory(events)
add_subdirectory(live)
if(CMAKE_CROSSCOMPILING AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  add_subdirectory(guest)
endif()
if(PERFTAP_PROFILE)
  add_subdirectory(file)
  add_subdirectory(stacks)
  add_subdirectory(profile)
endif()
# The guests are too slow for these.
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(faults)
  add_subdirectory(stress)
endif()
if(PERFTAP_CLI)
  add_subdirectory(cli)
endif()
# Programs outside this build could not load a library that was built with a sanitizer.
if(PERFTAP_INSTALL AND NOT CMAKE_CROSSCOMPILING AND NOT PERFTAP_SANITIZE)
  add_subdirectory(install)
endif()
