# What `cmake --install` gives. All of it finds the rest by relative paths, so any prefix works.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(pkgconfig_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pkgconfig_to_prefix ${pkgconfig_folder} ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pkgconfig_to_headers ${pkgconfig_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH command_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# The build has the same path as the install. To make room for another, CMake would add an empty
# entry, which loads libraries from the current folder.
function(perftap_find_libraries_in target)
  if(NOT CMAKE_SKIP_INSTALL_RPATH)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "${ARGN}" BUILD_WITH_INSTALL_RPATH ON)
  endif()
endfunction()

# The arguments after `requires` are the libraries that a static link also takes.
function(perftap_install_library library export_name description requires)
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${export_name})
  set_target_properties(${library}_static PROPERTIES EXPORT_NAME ${export_name}_static)
  foreach(dependency ${ARGN})
    target_link_libraries(${library}_static INTERFACE $<INSTALL_INTERFACE:${dependency}>)
  endforeach()
  install(TARGETS ${library} ${library}_static EXPORT perftap
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

  # A program that is static throughout also takes what those libraries' archives need.
  set(archives)
  foreach(dependency ${ARGN})
    if(DEFINED archives_for_${dependency})
      set(dependency ${archives_for_${dependency}})
    endif()
    list(APPEND archives ${dependency})
  endforeach()
  list(TRANSFORM archives PREPEND -l OUTPUT_VARIABLE private_flags)
  list(JOIN private_flags " " private_flags)
  configure_file(cmake/perftap.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

perftap_install_library(perftap perftap "Counting and sampling through perf_event_open" ""
                        ${CMAKE_DL_LIBS})
if(PERFTAP_PROFILE)
  set(archives_for_dw ${libdw_STATIC_LIBRARIES})
  find_library(YAJL_ARCHIVE yajl_s) # The name under which yajl installs its own.
  if(YAJL_ARCHIVE)
    set(archives_for_yajl yajl_s)
  endif()
  perftap_install_library(perftap-profile profile "perf.data, stacks and profiles" perftap
                          dw elf iberty protobuf-c traceevent yajl z zstd m pthread)
  perftap_find_libraries_in(perftap-profile $ORIGIN)
endif()
install(DIRECTORY include/perftap TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/perftap)
install(EXPORT perftap NAMESPACE perftap:: FILE perftapConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(perftapConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/perftapConfigVersion.cmake DESTINATION ${package_folder})

if(PERFTAP_CLI)
  get_property(programs GLOBAL PROPERTY perftap_cli_programs)
  foreach(program ${programs})
    perftap_find_libraries_in(${program} $ORIGIN $ORIGIN/${command_to_libraries})
  endforeach()
  install(TARGETS ${programs})
  install(FILES cli/completion.bash RENAME perftap
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

# A unit must name its program by an absolute path, so it is made once the prefix is known.
if(TARGET perftap_agent)
  install(CODE "
    cmake_path(APPEND CMAKE_INSTALL_PREFIX [[${CMAKE_INSTALL_BINDIR}]] perftap OUTPUT_VARIABLE command_path)
    configure_file([[${PROJECT_SOURCE_DIR}/agent/perftap-agent.service.in]]
                   [[${PROJECT_BINARY_DIR}/perftap-agent.service]] @ONLY)")
  install(FILES ${PROJECT_BINARY_DIR}/perftap-agent.service DESTINATION lib/systemd/system)
endif()

install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY examples TYPE DOC FILES_MATCHING PATTERN *.[ch])

# The man pages are made while installing, so that building takes no tools for them.
if(PERFTAP_CLI AND NOT CMAKE_CROSSCOMPILING)
  set(command $<TARGET_FILE:perftap_cli>)
endif()
install(CODE "
  execute_process(COMMAND [[${PROJECT_SOURCE_DIR}/scripts/man-pages]] ${PROJECT_VERSION} [[${command}]]
                  OUTPUT_VARIABLE pages OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(APPEND CMAKE_INSTALL_PREFIX [[${CMAKE_INSTALL_MANDIR}]] OUTPUT_VARIABLE destination)
  file(INSTALL \"\${pages}/man/\" DESTINATION \"\${destination}\" MESSAGE_NEVER)
  file(REMOVE_RECURSE \"\${pages}\")")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The perftap project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libc6-dev, libcapstone4, libdebuginfod1, libpfm4")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "The perftap command, the shared and static libraries, and their headers.")
include(CPack)
