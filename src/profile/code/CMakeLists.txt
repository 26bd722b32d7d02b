# Only its header is needed here, since the library is loaded by the first listing.
if(PERFTAP_CAPSTONE)
  find_path(CAPSTONE_HEADERS capstone/capstone.h REQUIRED)
  target_include_directories(perftap-profile_objects SYSTEM PRIVATE ${CAPSTONE_HEADERS})
  target_compile_definitions(perftap-profile_objects PRIVATE PERFTAP_CAPSTONE)
endif()
