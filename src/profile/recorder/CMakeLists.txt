target_sources(perftap-profile_objects PRIVATE
  advice.c backlog.c drain.c kernel_maps.c recorder.c sampling.c schedule.c store.c)
