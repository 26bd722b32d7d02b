/* The metrics that have names of their own, and the sets of them. */
#ifndef METRICS_BUILTIN_H
#define METRICS_BUILTIN_H

#include "events/names.h"
#include "events/scanner.h"

struct builtin_metric {
    const char *name, *unit, *expression;
    const char *sets[2];
    const char *needs; /* The alias that a PMU must have for this way to work it out, or NULL. */
};

/* The metrics that a name stands for on this machine. */
struct builtin_choice {
    const struct builtin_metric *metrics[16];
    size_t count;
    bool is_set;
    char pmu[LIMIT_EVENT_WORD + 1]; /* The only type of core that has their events, or "". */
};

/* Chooses none if there is no such name, and fails if the machine does not offer it. */
int ptap_builtin_choose(struct builtin_choice *choice, struct text_span name,
                        struct ptap_error *error);

#endif
