/* What a handle has to tell its caller without failing. A zeroed one is empty. */
#ifndef BASE_NOTES_H
#define BASE_NOTES_H

#include "base/array.h"

#include <perftap/error.h>

struct notes {
    ARRAY(struct ptap_error *) list;
};

/* Keeps a copy, unless it has that message already. Fails only when out of memory. */
int ptap_notes_add(struct notes *notes, const struct ptap_error *note, struct ptap_error *error);
/* Returns NULL past the last. A note lasts until ptap_notes_free(). */
const struct ptap_error *ptap_notes_at(const struct notes *notes, size_t index);
void ptap_notes_free(struct notes *notes);

#endif
