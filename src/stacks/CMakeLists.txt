pkg_check_modules(libdw REQUIRED IMPORTED_TARGET GLOBAL libdw libelf zlib)
find_library(IBERTY_LIBRARY iberty REQUIRED)
perftap_profile_uses(PkgConfig::libdw ${IBERTY_LIBRARY})
