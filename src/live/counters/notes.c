/* The notes of counters, each by itself and in brief. */
#include "live/counters/counters.h"

#include <stdio.h>

/* Refusals in a row that have one cause. */
struct shared_refusal {
    const struct ptap_error *first;
    const char *cause;
    char names[sizeof(struct ptap_error){0}.message];
};

/* Returns the name of the event that `note` refuses, and stores the cause, or returns NULL. */
static const char *refused_event(const struct ptap_counters *counters,
                                 const struct ptap_error *note, const char **cause)
{
    for (size_t i = 0; i < counters->set.left_out.count; i++) {
        const char *name = ptap_events_at(counters->events, counters->set.left_out.items[i])->name;
        if ((*cause = ptap_refusal_cause(note, name)))
            return name;
    }
    return NULL;
}

static bool join(struct shared_refusal *shared, const char *name, const char *cause)
{
    const size_t length = strlen(shared->names);
    if (!shared->first || !name || strcmp(cause, shared->cause) != 0 ||
        sizeof "cannot count , : " + length + strlen(name) + strlen(cause) > sizeof shared->names)
        return false;
    snprintf(shared->names + length, sizeof shared->names - length, ", %s", name);
    return true;
}

static int tell_shared(struct notes *notes, struct shared_refusal *shared, struct ptap_error *error)
{
    if (!shared->first)
        return 0;
    struct ptap_error note;
    ptap_error_set(&note, -shared->first->code, shared->first->reason, 0, "cannot count %s: %s",
                   shared->names, shared->cause);
    shared->first = NULL;
    return ptap_notes_add(notes, &note, error);
}

int ptap_counters_abridge_notes(struct ptap_counters *counters, struct ptap_error *error)
{
    struct shared_refusal shared = {0};
    const struct ptap_error *note;
    int result = 0;
    while (result == 0 && (note = ptap_notes_at(&counters->set.notes, counters->abridged))) {
        counters->abridged++;
        const char *cause = NULL, *name = refused_event(counters, note, &cause);
        if (join(&shared, name, cause) ||
            (result = tell_shared(&counters->brief_notes, &shared, error)) < 0)
            continue;
        if (!name) {
            result = ptap_notes_add(&counters->brief_notes, note, error);
            continue;
        }
        shared = (struct shared_refusal){note, cause};
        snprintf(shared.names, sizeof shared.names, "%.160s", name);
    }
    return result < 0 ? result : tell_shared(&counters->brief_notes, &shared, error);
}

const struct ptap_error *ptap_counters_note(const struct ptap_counters *counters, size_t index)
{
    return ptap_notes_at(&counters->set.notes, index);
}

const struct ptap_error *ptap_counters_brief_note(const struct ptap_counters *counters,
                                                  size_t index)
{
    return ptap_notes_at(&counters->brief_notes, index);
}
