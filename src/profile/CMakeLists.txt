target_sources(perftap-profile_objects PRIVATE)
add_subdirectory(recorder)
