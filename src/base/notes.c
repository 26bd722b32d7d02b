#include "base/notes.h"
#include "base/error.h"
#include "base/limits.h"

#include <stdlib.h>

int ptap_notes_add(struct notes *notes, const struct ptap_error *note, struct ptap_error *error)
{
    if (notes->list.count == LIMIT_NOTES)
        return 0;
    for (size_t i = 0; i < notes->list.count; i++)
        if (strcmp(notes->list.items[i]->message, note->message) == 0)
            return 0;
    struct ptap_error *copy = malloc(sizeof *copy);
    if (!copy || !array_push(&notes->list, copy)) {
        free(copy);
        return fail_memory(error);
    }
    *copy = *note;
    if (notes->list.count == LIMIT_NOTES)
        ptap_error_set(copy, E2BIG, PTAP_REASON_LIMIT, 0, "further notes are left out");
    return 0;
}

const struct ptap_error *ptap_notes_at(const struct notes *notes, size_t index)
{
    return index < notes->list.count ? notes->list.items[index] : NULL;
}

void ptap_notes_free(struct notes *notes)
{
    for (size_t i = 0; i < notes->list.count; i++)
        free(notes->list.items[i]);
    free(notes->list.items);
    *notes = (struct notes){0};
}
