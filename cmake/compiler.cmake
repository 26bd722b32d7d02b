# The language and the warnings, for every file of the project.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(PERFTAP_WERROR "Treat warnings as errors" OFF)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
  -Wno-missing-field-initializers
  -Wno-psabi # On i386, a note in each file that GCC 11 changed the alignment of atomics.
  $<$<BOOL:${PERFTAP_WERROR}>:-Werror>)

set(PERFTAP_SANITIZE "" CACHE STRING "The sanitizers to build with, such as address,undefined")
if(PERFTAP_FUZZ)
  set(PERFTAP_SANITIZE address,undefined,fuzzer-no-link)
endif()
if(PERFTAP_SANITIZE)
  add_compile_options(-fsanitize=${PERFTAP_SANITIZE} -fno-sanitize-recover=all -O1)
  add_link_options(-fsanitize=${PERFTAP_SANITIZE})
endif()
if(PERFTAP_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  # ThreadSanitizer does not model fences, but ours pair with the kernel, which it cannot see either.
  # Instrumented code also misleads gcc's search for uninitialized values.
  add_compile_options(-Wno-tsan -Wno-maybe-uninitialized)
endif()
