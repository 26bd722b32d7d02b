/*
 * Threads that only wait, such as those of an idle pool. In wall-clock time each weighs as much as
 * a busy one, so a few of them drown the picture.
 */
#ifndef PROFILE_VIEWS_IDLE_H
#define PROFILE_VIEWS_IDLE_H

#include "base/notes.h"
#include "profile/model/model.h"

/* Takes them out of a complete model, and notes how many they were. */
int ptap_idle_threads_drop(struct model *model, struct notes *notes, struct ptap_error *error);

/* Puts their ids in `tids`, which needs freeing. False when out of memory. */
bool ptap_idle_threads_find(const struct model *model, struct map *tids);

/* Adds a note if they have most of the time, and there are others. */
int ptap_idle_threads_note(const struct model *model, struct notes *notes,
                           struct ptap_error *error);

#endif
