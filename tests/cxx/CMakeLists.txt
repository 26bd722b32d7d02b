perftap_test(core)
if(PERFTAP_PROFILE)
  perftap_profile_test(profile)
endif()
