/** The fields of a tracepoint's samples by name, live or from a recording. */
#ifndef PERFTAP_TRACEPOINTS_H
#define PERFTAP_TRACEPOINTS_H

#include <perftap/events.h>
#include <perftap/record.h>

PTAP_BEGIN_DECLS

struct ptap_tracepoints;

/**
 * Reads from tracefs the format of each tracepoint among `events`. Their samples have fields if
 * they have PERF_SAMPLE_RAW. For a recording, use ptap_reader_tracepoints().
 *
 * libtraceevent parses formats in global variables. perftap takes turns with itself, but the
 * program must not parse with libtraceevent on another thread during this or ptap_reader_open().
 */
int ptap_tracepoints_open(struct ptap_tracepoints **tracepoints, const struct ptap_events *events,
                          struct ptap_error *error);

/** Closes what ptap_tracepoints_open() gave. */
void ptap_tracepoints_close(struct ptap_tracepoints *tracepoints);

/**
 * Calls `visit` for each field of a tracepoint's sample, but for the `common_` ones that all have.
 * Returns 0 or what ended the walk. Any other record has no fields, nor has a payload past its end.
 */
int ptap_tracepoints_visit(const struct ptap_tracepoints *tracepoints,
                           const struct ptap_record *record, ptap_field_visitor *visit,
                           void *context);

/**
 * Gives one field, such as "prev_comm" or "common_pid", until the next such call or record. An
 * array that is not text comes as PTAP_FIELD_BYTES. `-ENOENT` names the fields that there are.
 */
int ptap_tracepoints_field(struct ptap_tracepoints *tracepoints, const struct ptap_record *record,
                           const char *name, const struct ptap_field **field,
                           struct ptap_error *error);

PTAP_END_DECLS

#endif
