pkg_check_modules(output_libraries REQUIRED IMPORTED_TARGET GLOBAL libprotobuf-c yajl zlib)
perftap_profile_uses(PkgConfig::output_libraries)

find_program(PROTOC_C protoc-c REQUIRED)
add_custom_command(OUTPUT pprof.pb-c.c pprof.pb-c.h DEPENDS pprof.proto VERBATIM
  COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=. pprof.proto)
add_custom_target(perftap_pprof_sources DEPENDS pprof.pb-c.c pprof.pb-c.h)
add_dependencies(perftap-profile_objects perftap_pprof_sources)
target_include_directories(perftap-profile_objects SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# A flame graph's style and script are compiled in.
foreach(language css js)
  file(READ flamegraph.${language} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," ${language} "${hex}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS flamegraph.${language})
endforeach()
configure_file(flamegraph_assets.c.in flamegraph_assets.c @ONLY)

target_sources(perftap-profile_objects PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/flamegraph_assets.c ${CMAKE_CURRENT_BINARY_DIR}/pprof.pb-c.c)
