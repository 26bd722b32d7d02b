find_package(PkgConfig REQUIRED)
pkg_check_modules(network REQUIRED IMPORTED_TARGET libcurl libmicrohttpd>=0.9.71)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
perftap_cli_program(perftap_agent perftap-agent ${sources})
target_include_directories(perftap_agent PRIVATE .)
target_link_libraries(perftap_agent PRIVATE PkgConfig::network pthread)
