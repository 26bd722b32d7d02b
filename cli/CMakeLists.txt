find_package(PkgConfig REQUIRED)
pkg_check_modules(yajl REQUIRED IMPORTED_TARGET yajl)

add_executable(perftap_cli
  habits.c json.c main.c message.c options.c output.c print_record.c units.c)
set_target_properties(perftap_cli PROPERTIES
  OUTPUT_NAME perftap RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(perftap_cli PRIVATE PERFTAP_PROFILE=$<BOOL:${PERFTAP_PROFILE}>)
target_link_libraries(perftap_cli PRIVATE perftap PkgConfig::yajl m)

target_sources(perftap_cli PRIVATE
  doctor.c list.c probe_text.c run.c sampling.c stat.c stat_metrics.c stat_print.c stat_report.c
  target.c trace.c)

if(PERFTAP_PROFILE)
  target_link_libraries(perftap_cli PRIVATE perftap-profile)
  target_sources(perftap_cli PRIVATE
    record.c recording.c recording_status.c
    analysis.c export.c flamegraph.c report.c
    dump.c info.c info_json.c info_text.c input.c print_tracepoint.c totals.c)
endif()
