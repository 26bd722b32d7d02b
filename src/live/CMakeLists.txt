# One event, and why the kernel refuses it.
target_sources(perftap_objects PRIVATE
  event.c event_control.c refusal.c refusal_rights.c refusal_rules.c refusal_trials.c)

# A list of events on a target.
target_sources(perftap_objects PRIVATE
  attach.c command.c event_set.c negotiate.c opener.c proc.c target.c witness.c)

# Counters.
target_sources(perftap_objects PRIVATE
  control_page.c counters.c counters_direct.c counters_read.c sums.c)

# Rings, the stream of records from them, and the sampler over both.
target_sources(perftap_objects PRIVATE
  existing.c holds.c merge.c ring.c ring_aux.c ring_snapshot.c sampler.c sampler_attrs.c
  sampler_open.c sampler_totals.c stream.c tally.c waiter.c)
