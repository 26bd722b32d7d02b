/*
 * Where a recording goes. A recorder and a reader give a sink the same things, in time order, so a
 * profile is the same whether or not there was a file in between. Each call may fail.
 */
#ifndef FILE_SINK_H
#define FILE_SINK_H

#include "file/header.h"

#include <perftap/record.h>

/* It is the first member of the struct that implements it. */
struct sink {
    /* Comes first. `header` has the events, and lasts until the finish. A pipe's may gain more. */
    int (*start)(struct sink *sink, const struct header *header, struct ptap_error *error);
    /* The record is decoded by those events, and its `bytes` are as a file has them. */
    int (*take)(struct sink *sink, const struct ptap_record *record, struct ptap_error *error);
    int (*add_build_id)(struct sink *sink, const struct ptap_recorded_build_id *id,
                        struct ptap_error *error);
    /* A recorder calls it about twice a second. */
    int (*flush)(struct sink *sink, struct ptap_error *error);
    int (*finish)(struct sink *sink, struct ptap_error *error);

    _Atomic uint64_t size; /* Bytes that it has written. Any thread may read it. */
};

#endif
