target_sources(perftap_objects PRIVATE
  copy.c decode_body.c decode_sample.c decoder.c encode.c layout.c read.c record_types.c
  sample_access.c sample_fields.c swap.c visit.c)
