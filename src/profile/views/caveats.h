/* What a profile's user should know before trusting it. */
#ifndef PROFILE_VIEWS_CAVEATS_H
#define PROFILE_VIEWS_CAVEATS_H

#include "base/notes.h"
#include "profile/model/model.h"

struct caveat_subject {
    const struct model *model; /* All its locations have their names. */
    uint32_t shown; /* The one event in the output, or NO_ROW if it has every sample taken. */
    const char *asked_event; /* The name that the caller gave, or NULL. */
    uint32_t weight;         /* As the caller gave it. */
    bool wants_lines;
    bool has_told_of_runtime;
    bool has_met_limit; /* Names or lines were left out for their size, as another note says. */
};

static inline bool caveat_shows(const struct caveat_subject *subject, size_t event)
{
    return subject->shown != NO_ROW ? event == subject->shown
                                    : subject->model->events.items[event].is_wanted;
}

int ptap_caveats_note(struct notes *notes, const struct caveat_subject *subject,
                      struct ptap_error *error);

#endif
