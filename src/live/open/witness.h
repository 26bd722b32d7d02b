/*
 * Tells whether a new thread has inherited our events, which the kernel has no call for.
 *
 * The events of each thread are opened between two witnesses: inherited events that write a record
 * whenever their thread is scheduled. So a thread that has run has shown both if it inherited all
 * the events, the first alone if it may have some of them, and neither if it has none.
 */
#ifndef LIVE_OPEN_WITNESS_H
#define LIVE_OPEN_WITNESS_H

#include "base/map.h"
#include "live/open/target.h"

#include <perftap/ring.h>

enum witness_side { WITNESS_BEFORE = 1, WITNESS_AFTER = 2 };
enum inheritance { INHERITED_NONE, INHERITED_SOME, INHERITED_ALL };

struct witnesses {
    ARRAY(struct ptap_ring *) rings; /* One for each CPU. */
    ARRAY(struct ptap_event *) events;
    struct map sides;     /* From a witness's id to its thread, shifted, and its side. */
    struct map sightings; /* From a thread to the id of the latest witness that it has shown. */
};

/* Fills a zeroed struct, which must be closed whether or not this succeeds. */
int ptap_witnesses_open(struct witnesses *witnesses, struct ptap_error *error);
void ptap_witnesses_close(struct witnesses *witnesses);

int ptap_witnesses_place(struct witnesses *witnesses, pid_t tid, enum witness_side side,
                         struct ptap_error *error);
/* Closes those of a thread, and forgets what they saw. */
void ptap_witnesses_dismiss(struct witnesses *witnesses, pid_t tid);

/* Reads the rings. Gives -ENOBUFS if one was full, after which silence proves nothing. */
int ptap_witnesses_listen(struct witnesses *witnesses, struct ptap_error *error);
/* By what has been read. Unless it is none, `ancestor` is the thread that it inherited from. */
enum inheritance ptap_witnesses_verdict(const struct witnesses *witnesses, pid_t tid,
                                        pid_t *ancestor);

#endif
