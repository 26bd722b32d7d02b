pkg_check_modules(libdw REQUIRED IMPORTED_TARGET GLOBAL libdw libelf zlib)
find_library(IBERTY_LIBRARY iberty REQUIRED)
perftap_profile_uses(PkgConfig::libdw ${IBERTY_LIBRARY})

if(PERFTAP_LZMA)
  pkg_check_modules(liblzma REQUIRED IMPORTED_TARGET GLOBAL liblzma)
  perftap_profile_uses(PkgConfig::liblzma)
  target_compile_definitions(perftap-profile_objects PRIVATE PERFTAP_LZMA)
endif()

# Only its header is needed here, since the library is loaded by the first fetch.
if(PERFTAP_DEBUGINFOD)
  find_path(DEBUGINFOD_HEADERS elfutils/debuginfod.h REQUIRED)
  target_include_directories(perftap-profile_objects SYSTEM PRIVATE ${DEBUGINFOD_HEADERS})
  target_compile_definitions(perftap-profile_objects PRIVATE PERFTAP_DEBUGINFOD)
endif()
