perftap_example(profile_self PROFILE)
