target_sources(perftap-profile_objects PRIVATE
  budget.c call_tree.c caveats.c collect.c deferred.c format.c frames.c hits.c hot_spots.c intern.c
  label.c namer.c profile.c samples.c selection.c tally.c)

add_subdirectory(formats)
add_subdirectory(recorder)
