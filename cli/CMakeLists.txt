find_package(PkgConfig REQUIRED)
pkg_check_modules(yajl REQUIRED IMPORTED_TARGET yajl)

if(PERFTAP_STATIC_ROOT)
  set(linkage _static)
endif()

# All but main(), for perftap and for the programs beside it, which each link what they use.
add_library(perftap_cli_parts STATIC)
target_include_directories(perftap_cli_parts PUBLIC .)
target_compile_definitions(perftap_cli_parts PUBLIC PERFTAP_PROFILE=$<BOOL:${PERFTAP_PROFILE}>)
target_link_libraries(perftap_cli_parts PUBLIC perftap${linkage} PkgConfig::yajl m)

# perftap_cli_program(TARGET FILE_NAME SOURCE...): a program that is built and installed beside
# perftap. See run/program.h.
function(perftap_cli_program target file_name)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${file_name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE perftap_cli_parts)
  set_property(GLOBAL APPEND PROPERTY perftap_cli_programs ${target})
endfunction()

perftap_cli_program(perftap_cli perftap main.c)
if(PERFTAP_STATIC_ROOT)
  target_sources(perftap_cli PRIVATE static.c)
  target_link_options(perftap_cli PRIVATE -static -s LINKER:--wrap=dlopen,--gc-sections,--fatal-warnings)
endif()

# What needs libperftap alone. The other files also need libperftap-profile.
set(core_sources
  commands/doctor.c commands/list.c commands/stat.c commands/trace.c
  options/endings.c options/habits.c options/options.c options/sampling.c options/target.c
  options/units.c
  print/json.c print/message.c print/output.c print/record.c
  stat/compare.c stat/comparison.c stat/fields.c stat/measure.c stat/print.c stat/report.c
  stat/series.c stat/sheet.c
  print/output_file.c run/descendants.c run/exec_watch.c run/family.c run/own_cgroup.c run/program.c run/run.c
  run/signals.c)

if(PERFTAP_PROFILE)
  file(GLOB all_sources CONFIGURE_DEPENDS */*.c)
  target_sources(perftap_cli_parts PRIVATE ${all_sources})
  target_link_libraries(perftap_cli_parts PUBLIC perftap-profile${linkage})
else()
  target_sources(perftap_cli_parts PRIVATE ${core_sources})
endif()

# A sanitizer's own dlopen() would not search the command's run path.
if(PERFTAP_PROFILE AND NOT PERFTAP_STATIC_ROOT AND NOT PERFTAP_SANITIZE)
  set(exports ${PROJECT_SOURCE_DIR}/src/libperftap-profile.map)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${exports})
  file(STRINGS ${exports} names REGEX "^ *ptap_")
  string(REGEX MATCHALL "ptap_[a-z0-9_]+" names "${names}")
  set(index 0)
  foreach(name ${names})
    string(APPEND calls "#define ${name}(...) LATE_CALL(${name}, ${index})(__VA_ARGS__)\n")
    math(EXPR index "${index} + 1")
  endforeach()
  string(APPEND calls "_Static_assert(${index} <= MOST_PROFILE_FUNCTIONS, \"raise it\");\n")
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
    ${PROJECT_SOURCE_DIR}/include/perftap/*.h)
  list(TRANSFORM headers REPLACE ".+" "#include <\\0>\n")
  list(JOIN headers "" includes)
  configure_file(late_calls.h.in late_calls.h @ONLY)
  target_compile_options(perftap_cli_parts PRIVATE -include ${CMAKE_CURRENT_BINARY_DIR}/late_calls.h)
  target_link_libraries(perftap_cli_parts PUBLIC ${CMAKE_DL_LIBS})
  target_link_options(perftap_cli PRIVATE LINKER:--as-needed)
endif()
