/* Tracing data: the formats of tracepoints, as a recording stores them. */
#ifndef FILE_TRACEPOINTS_TRACEPOINTS_H
#define FILE_TRACEPOINTS_TRACEPOINTS_H

#include "base/cursor.h"
#include "base/map.h"
#include "file/buffer.h"
#include "file/header.h"

#include <perftap/tracepoints.h>

#define TRACING_MAGIC "\027\010\104tracing"

struct ptap_tracepoints {
    struct tep_handle *tep;
    struct map formats; /* From a tracepoint's id to its `struct tep_event`. */
    size_t parsed_size; /* Of all the tracing data so far. */
    uint8_t long_size;
    bool swapped; /* The samples' raw data is in the other byte order. */
    struct ptap_field field;
};

/* Adds the formats of tracing data, up to a limit. It fails `cursor` if that is malformed. */
int ptap_tracepoints_parse(struct ptap_tracepoints *tracepoints, struct cursor *cursor,
                           struct ptap_error *error);

/* Gives "system:name" to each tracepoint that has no name yet. */
int ptap_tracepoints_name_events(const struct ptap_tracepoints *tracepoints, struct header *header,
                                 struct ptap_error *error);

struct wanted_tracepoint {
    uint64_t id;
    const char *name; /* Where to look first, if it starts with "system:name". */
};

/* Makes tracing data from tracefs. A tracepoint that is not there is left out. */
int ptap_tracing_data_make(struct buffer *data, const struct wanted_tracepoint *wanted,
                           size_t count, struct ptap_error *error);

#endif
