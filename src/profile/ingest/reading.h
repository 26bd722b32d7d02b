/* Recordings as the source of an ingest, one after the other. */
#ifndef PROFILE_INGEST_READING_H
#define PROFILE_INGEST_READING_H

#include "profile/ingest/sequel.h"

#include <perftap/series.h>

struct reading {
    struct ptap_series *series; /* NULL if the reader is the caller's. */
    size_t next_member;
    uint64_t size_done, size; /* Bytes of the earlier members, and of all. */
    struct sequel sequel;
    struct notes notes; /* Of the earlier members, and of the series. */

    struct ptap_reader *reader;
    const struct ptap_record *pending; /* Read, but not yet given to the ingest. */
    size_t build_ids_given;
    ptap_profile_progress *progress;
    void *context;
};

/* Opens both, up to the first record. They are zeroed, and need closing even if this fails. */
int ptap_reading_open(struct reading *reading, struct ingest *ingest, struct model *model,
                      const char *const *paths, const struct ptap_profile_options *options,
                      struct ptap_error *error);
/* Gives the ingest all the records, and finishes it. */
int ptap_reading_run(struct reading *reading, struct ingest *ingest, struct ptap_error *error);
void ptap_reading_close(struct reading *reading);

#endif
