/* The insides of counters, which one file sets up and another reads. */
#ifndef LIVE_COUNTERS_COUNTERS_H
#define LIVE_COUNTERS_COUNTERS_H

#include "live/counters/control_page.h"
#include "live/counters/sums.h"
#include "live/open/event_set.h"

/* In every read_format that counters use, the times are these words of a read(). */
enum { WORD_ENABLED = 1, WORD_RUNNING = 2 };

/* How to read one open event. It has the index of its piece and of its event in the set. */
struct piece_reader {
    struct reading zero; /* What the kernel had at the last reset. */
    control_page *page;  /* For direct reads. */
    size_t word;         /* Where its value is in its group's read(). */
};

/* One read(). */
struct group {
    int fd;
    size_t size; /* In bytes. */
    size_t first, end;
};

struct ptap_counters {
    struct event_set set;
    /*
     * The thread that may read directly, or NULL. It is in a page that a fork wipes, since the
     * child does not get the control pages.
     */
    uintptr_t *direct_reader;
    bool was_direct;
    bool is_plain;  /* Each count is the piece of the same index, so there is nothing to sum. */
    bool is_single; /* It is plain, with one count. */
    size_t count;
    struct piece *pieces; /* Those of the open events, and then any that are missing. */
    size_t piece_count;
    struct piece_reader *sources;
    ARRAY(struct group) groups;
    uint64_t *words; /* Room for the largest read(). */
    struct sum *room;
    struct ptap_events *events;
    const char **names;
    struct notes brief_notes;
};

/* Makes the brief notes from those of the set. */
int ptap_counters_abridge_notes(struct ptap_counters *counters, struct ptap_error *error);

/* Before the events open, asks for what a direct read takes. */
void ptap_direct_request(struct ptap_events *events, const struct ptap_target *target);
/* After they have opened, sets direct reads up, or leaves a note on why there are none. */
int ptap_direct_open(struct ptap_counters *counters, struct ptap_error *error);
void ptap_direct_close(struct ptap_counters *counters);

#endif
