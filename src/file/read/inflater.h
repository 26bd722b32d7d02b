/* One zstd stream runs through all of a file's compressed records, and is never closed. */
#ifndef FILE_READ_INFLATER_H
#define FILE_READ_INFLATER_H

#include "file/read/input.h"

#include <zstd.h>

struct inflater {
    struct input output;
    ZSTD_DCtx *context;
    ZSTD_inBuffer source; /* What is left of the current compressed record. */
    bool has_more;        /* The current record may give more. */
    uint64_t compressed_size;
};

/* Starts on a record's compressed bytes, which must stay in place while `has_more` is set. */
int ptap_inflater_feed(struct inflater *inflater, const void *bytes, size_t size,
                       struct ptap_error *error);

/*
 * Adds to `output`, which then has room for `size` bytes in all. For damaged data it gives 0 and
 * sets `damage` to zstd's words for it.
 */
int ptap_inflater_run(struct inflater *inflater, size_t size, const char **damage,
                      struct ptap_error *error);

/* Ends the stream. The inflater can start on another. */
void ptap_inflater_end(struct inflater *inflater);

#endif
