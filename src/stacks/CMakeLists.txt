target_sources(perftap-profile_objects PRIVATE)
