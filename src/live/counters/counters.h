/* The insides of counters, which one file sets up and another reads. */
#ifndef LIVE_COUNTERS_COUNTERS_H
#define LIVE_COUNTERS_COUNTERS_H

#include "live/counters/control_page.h"
#include "live/counters/tasks/follower.h"
#include "live/counters/yardsticks.h"

/* In every read_format that counters use, the times are these words of a read(). */
enum { WORD_ENABLED = 1, WORD_RUNNING = 2 };

/* How to read one open event. It has the index of its piece and of its event in the set. */
struct piece_reader {
    struct count_reading zero; /* What the kernel had at the last reset. */
    control_page *page;        /* For direct reads. */
    size_t word;               /* Where its value is in its group's read(). */
    uint64_t lag;              /* How far its clock is behind its yardstick's. */
    bool was_shared;           /* Its yardstick has run longer. */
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
    bool is_plain;   /* Each count is the piece of the same index, so there is nothing to sum. */
    bool is_single;  /* It is plain, with one count. */
    bool is_checked; /* More than the events themselves has a say in each read. */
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
    size_t abridged; /* So many of the set's notes are among those. */
    struct yardsticks yardsticks;
    struct follower *follower; /* Or NULL. */
};

/* Adds the set's new notes to the brief notes. */
int ptap_counters_abridge_notes(struct ptap_counters *counters, struct ptap_error *error);

/* Before the events open, asks for what a direct read takes. */
void ptap_direct_request(struct ptap_events *events, const struct ptap_target *target);
/* After they have opened, sets direct reads up, or leaves a note on why there are none. */
int ptap_direct_open(struct ptap_counters *counters, struct ptap_error *error);
/* Before a start, gives direct reads up if a pinned event has lost time, which they cannot see. */
void ptap_direct_check_pinned(struct ptap_counters *counters);
void ptap_direct_close(struct ptap_counters *counters);

#endif
