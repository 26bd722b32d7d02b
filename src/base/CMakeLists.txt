# Private, and so compiled into both libraries.
target_sources(perftap_base PRIVATE
  arena.c array.c cgroup.c error.c kernel.c library.c map.c notes.c options.c sysfs.c)

# Public, and so in libperftap alone.
target_sources(perftap_objects PRIVATE attr_fields.c cpus.c escape.c reasons.c version.c)
target_compile_definitions(perftap_objects PRIVATE PERFTAP_VERSION="${PROJECT_VERSION}")
