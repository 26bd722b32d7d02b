# The static command, from the Debian packages that scripts/foreign-packages has unpacked.
set(PERFTAP_STATIC_ROOT "" CACHE PATH "Link the command statically, with the libraries under this")
if(NOT PERFTAP_STATIC_ROOT)
  return()
endif()

file(GLOB static_libraries ${PERFTAP_STATIC_ROOT}/usr/lib/*-linux-*)
set(ENV{PKG_CONFIG_LIBDIR} ${static_libraries}/pkgconfig:${PERFTAP_STATIC_ROOT}/usr/share/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${PERFTAP_STATIC_ROOT})
set(PKG_CONFIG_ARGN --static)
set(CMAKE_LIBRARY_PATH ${static_libraries})
# yajl's archive is libyajl_s.a. cmocka has none, and is only for the tests.
set(CMAKE_FIND_LIBRARY_SUFFIXES .a _s.a .so)
include_directories(SYSTEM ${PERFTAP_STATIC_ROOT}/usr/include)
add_compile_options(-ffunction-sections -fdata-sections)
