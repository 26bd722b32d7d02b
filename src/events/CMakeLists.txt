target_sources(perftap_objects PRIVATE
  attr_terms.c breakpoints.c catalog.c generic.c groups.c list.c modifiers.c names.c parse.c pfm.c
  pmu.c pmu_events.c probes.c scanner.c terms.c tracefs.c tracepoints.c vendor.c)
