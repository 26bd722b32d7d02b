pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)
pkg_check_modules(traceevent REQUIRED IMPORTED_TARGET GLOBAL libtraceevent)
perftap_profile_uses(PkgConfig::zstd PkgConfig::traceevent pthread)
