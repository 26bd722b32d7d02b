/* Finding an event of a list by what a caller calls it. */
#include "events/parser.h"

#include <stdio.h>

/* A name, taken apart so that "faults:u" and "page-faults" can be compared. */
struct name_parts {
    struct text_span head;
    struct generic generic;
    bool is_generic;
    uint64_t modifiers; /* A bit for each letter. */
};

#define MODIFIER_BIT(letter) (UINT64_C(1) << ((letter) - 'A'))

static void split_name(struct name_parts *parts, const char *name)
{
    const char *colon = strrchr(name, ':'), *slash = strrchr(name, '/');
    const char *mark = slash && (!colon || slash > colon) ? slash : colon;
    *parts = (struct name_parts){.head = span_of(name)};
    if (mark && ptap_modifiers_are_valid(span_of(mark + 1))) {
        parts->head.length = (size_t)(mark - name) + (mark == slash);
        for (const char *at = mark + 1; *at; at++)
            parts->modifiers |= MODIFIER_BIT(ptap_modifier_spelling(*at));
    }
    char head[LIMIT_EVENT_WORD + 1];
    snprintf(head, sizeof head, "%.*s", SPAN_ARGUMENTS(parts->head));
    parts->is_generic = ptap_generic_find(&parts->generic, head);
}

static bool are_one_event(const struct name_parts *left, const struct name_parts *right)
{
    if (left->is_generic || right->is_generic)
        return left->is_generic == right->is_generic && left->generic.type == right->generic.type &&
               left->generic.config == right->generic.config;
    return ptap_spans_are_alike(left->head, right->head);
}

static int fail_missing(const struct ptap_events *events, const char *name,
                        struct ptap_error *error)
{
    struct nearest nearest = {.wanted = name};
    for (size_t i = 0; i < events->entries.count; i++)
        ptap_nearest_consider(&nearest, events->entries.items[i]->spec.name);
    return fail(error, ENOENT, PTAP_REASON_UNKNOWN_EVENT,
                "no event of the list is called '%.200s'; %s", name,
                ptap_nearest_advice(&nearest, "add it when the list is opened"));
}

int ptap_events_find(const struct ptap_events *events, const char *name, struct ptap_error *error)
{
    if (!name)
        return fail_invalid(error, "the name of the event to find is NULL");
    for (size_t i = 0; i < events->entries.count; i++)
        if (strcmp(events->entries.items[i]->spec.name, name) == 0)
            return (int)events->entries.items[i]->spec.counter;

    const uint64_t other_levels = MODIFIER_BIT('k') | MODIFIER_BIT('h');
    const struct ptap_event_spec *near = NULL, *rival = NULL;
    struct name_parts wanted, real;
    split_name(&wanted, name);
    for (size_t i = 0; i < events->entries.count; i++) {
        const struct ptap_event_spec *spec = &events->entries.items[i]->spec;
        split_name(&real, spec->name);
        if (!are_one_event(&wanted, &real))
            continue;
        const uint64_t difference = wanted.modifiers ^ real.modifiers;
        if (difference == 0)
            return (int)spec->counter;
        if (difference == MODIFIER_BIT('u') && !(real.modifiers & other_levels))
            near = near ? near : spec;
        else if (difference & other_levels)
            rival = spec;
    }
    if (near && rival)
        return fail(error, ENOTUNIQ, PTAP_REASON_UNKNOWN_EVENT,
                    "'%.120s' could be %.120s or %.120s; give the whole name", name, near->name,
                    rival->name);
    return near ? (int)near->counter : fail_missing(events, name, error);
}
