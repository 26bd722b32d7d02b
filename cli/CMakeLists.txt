find_package(PkgConfig REQUIRED)
pkg_check_modules(yajl REQUIRED IMPORTED_TARGET yajl)

add_executable(perftap_cli main.c)
set_target_properties(perftap_cli PROPERTIES
  OUTPUT_NAME perftap RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(perftap_cli PRIVATE .)
target_compile_definitions(perftap_cli PRIVATE PERFTAP_PROFILE=$<BOOL:${PERFTAP_PROFILE}>)
target_link_libraries(perftap_cli PRIVATE perftap PkgConfig::yajl m)

# What needs libperftap alone. The other files also need libperftap-profile.
set(core_sources
  commands/doctor.c commands/list.c commands/stat.c commands/trace.c
  options/endings.c options/habits.c options/options.c options/sampling.c options/target.c
  options/units.c
  print/json.c print/message.c print/output.c print/record.c print/stat_metrics.c
  print/stat_print.c print/stat_report.c
  print/output_file.c run/family.c run/run.c run/signals.c)

if(PERFTAP_PROFILE)
  file(GLOB all_sources CONFIGURE_DEPENDS */*.c)
  target_sources(perftap_cli PRIVATE ${all_sources})
  target_link_libraries(perftap_cli PRIVATE perftap-profile)
else()
  target_sources(perftap_cli PRIVATE ${core_sources})
endif()
