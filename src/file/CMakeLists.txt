pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)
pkg_check_modules(traceevent REQUIRED IMPORTED_TARGET GLOBAL libtraceevent)
perftap_profile_uses(PkgConfig::zstd PkgConfig::traceevent pthread)

target_sources(perftap-profile_objects PRIVATE
  descriptor.c feature_layouts.c header.c record_layouts.c

  findings.c inflater.c input.c order.c read_features.c read_header.c read_pipe.c reader.c source.c
  spill.c stream.c views.c

  describe.c describe_machine.c describe_sampler.c destination.c rewrite.c
  write_features.c write_header.c writer.c

  read_tracing_data.c tracepoint_format.c tracepoints.c write_tracing_data.c
)
