pkg_check_modules(output_libraries REQUIRED IMPORTED_TARGET GLOBAL libprotobuf-c yajl zlib)
perftap_profile_uses(PkgConfig::output_libraries)

find_program(PROTOC_C protoc-c REQUIRED)
add_custom_command(OUTPUT pprof.pb-c.c pprof.pb-c.h DEPENDS pprof.proto VERBATIM
  COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=. pprof.proto)
target_include_directories(perftap-profile_objects SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

set(viewer ${PROJECT_SOURCE_DIR}/viewer)
file(GLOB_RECURSE viewer_files CONFIGURE_DEPENDS ${viewer}/*.js ${viewer}/*.css)
add_custom_command(OUTPUT viewer_assets.c DEPENDS ${viewer}/embed.cmake ${viewer_files} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=viewer_assets.c -P ${viewer}/embed.cmake)
add_dependencies(perftap-profile_objects perftap_generated_sources)
add_custom_target(perftap_generated_sources DEPENDS pprof.pb-c.c pprof.pb-c.h viewer_assets.c)

target_sources(perftap-profile_objects PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/viewer_assets.c ${CMAKE_CURRENT_BINARY_DIR}/pprof.pb-c.c)
