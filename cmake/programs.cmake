# The programs around the libraries. Each is one line in its folder's CMakeLists.txt, is made from
# NAME.c, and is built as FOLDER/NAME in the build folder. Its target is KIND_NAME.
#
#   perftap_example(NAME [PROFILE] [ARGUMENTS ...])    public headers, shared libraries; is a test
#   perftap_benchmark(NAME [PROFILE] [LIBRARIES libperf])               run by `make bench`
#   perftap_fuzzer(NAME [PROFILE])                     static libraries; run by `make fuzz`
#
# PROFILE links libperftap-profile, and leaves the program out of a build without it. Each also
# takes SOURCES and LIBRARIES.

# Stores NAME.cpp in place of NAME.c, if there is such a file.
function(perftap_choose_language variable source)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${source}pp)
    string(APPEND source pp)
  endif()
  set(${variable} ${source} PARENT_SCOPE)
endfunction()

function(perftap_program kind name)
  cmake_parse_arguments(PARSE_ARGV 2 the "PROFILE;STATIC" "" "SOURCES;LIBRARIES;ARGUMENTS")
  if(the_PROFILE AND (NOT PERFTAP_PROFILE OR CMAKE_CROSSCOMPILING))
    return()
  endif()
  perftap_choose_language(source ${name}.c)
  add_executable(${kind}_${name} ${source} ${the_SOURCES})
  set_target_properties(${kind}_${name} PROPERTIES OUTPUT_NAME ${name})
  set(library perftap$<$<BOOL:${the_PROFILE}>:-profile>$<$<BOOL:${the_STATIC}>:_static>)
  target_link_libraries(${kind}_${name} PRIVATE ${library} pthread ${the_LIBRARIES})
  set_property(DIRECTORY APPEND PROPERTY perftap_programs ${name})
  set(the_ARGUMENTS ${the_ARGUMENTS} PARENT_SCOPE)
endfunction()

# Adds a folder of programs, and lists them in its programs.txt for the script that runs them.
function(perftap_add_programs folder)
  add_subdirectory(${folder})
  get_property(names DIRECTORY ${folder} PROPERTY perftap_programs)
  list(TRANSFORM names APPEND "\n")
  file(WRITE ${PROJECT_BINARY_DIR}/${folder}/programs.txt ${names})
endfunction()

# An example that cannot run here prints "skipped: REASON" and exits with 77.
function(perftap_example name)
  perftap_program(example ${ARGV})
  if(TARGET example_${name})
    if(NOT CMAKE_CROSSCOMPILING) # A guest has tracefs already.
      set(launcher ${PROJECT_SOURCE_DIR}/tests/support/with-tracefs)
    endif()
    add_test(NAME examples.${name} COMMAND ${launcher} $<TARGET_FILE:example_${name}> ${the_ARGUMENTS})
    set_tests_properties(examples.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
  endif()
endfunction()

function(perftap_benchmark name)
  perftap_program(bench ${ARGV})
endfunction()

# See fuzz/fuzz.h. A fuzzer may use the private headers and tests/support.
function(perftap_fuzzer name)
  perftap_program(fuzz ${ARGV} STATIC SOURCES seeds.c LIBRARIES test_support)
  if(TARGET fuzz_${name})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endif()
endfunction()
