/* What joins the recordings of a series in one model, while each has an ingest of its own. */
#ifndef PROFILE_INGEST_SEQUEL_H
#define PROFILE_INGEST_SEQUEL_H

#include "base/notes.h"
#include "profile/ingest/ingest.h"

/* A zeroed one needs ptap_sequel_open(). */
struct sequel {
    /* The caller's options, but for what the selection has taken from them. */
    struct ptap_profile_options options;
    struct ptap_stacks_options stacks;
    struct arena texts;
    struct map places; /* For the namer. */

    size_t begun;        /* Recordings. */
    uint64_t first_rate; /* Nanoseconds between samples. */
    bool rates_differ;
    uint64_t window_start, window_end; /* Of the recording at hand, on its own clock, or 0. */
    uint64_t covered;                  /* The sum of the windows' times. */
};

int ptap_sequel_open(struct sequel *sequel, const struct ptap_profile_options *options,
                     struct ptap_error *error);
void ptap_sequel_close(struct sequel *sequel);

/* Closes an ingest that is finished, and opens it on the same model for the next recording. */
int ptap_sequel_renew(struct sequel *sequel, struct ingest *ingest,
                      const struct ptap_stacks_options *stacks, struct ptap_error *error);

/* Puts a recording's times, and the range that was asked for, on one clock with the others. */
int ptap_sequel_begin(struct sequel *sequel, struct ingest *ingest,
                      const struct ptap_metadata *metadata, const char *name,
                      struct ptap_error *error);
/* Takes a record of one of perf's own types, which may give a window's bounds. */
void ptap_sequel_follow(struct sequel *sequel, const struct ptap_record *record);
/* After each recording's last record. */
void ptap_sequel_end(struct sequel *sequel, struct ingest *ingest);

/* After the last recording. It adds notes on gaps, and on recordings that are not alike. */
int ptap_sequel_finish(const struct sequel *sequel, struct model *model, struct notes *notes,
                       struct ptap_error *error);

#endif
