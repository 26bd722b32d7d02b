/* The parts of the grammar, and the kinds of event that it knows. */
#ifndef EVENTS_PARSER_H
#define EVENTS_PARSER_H

#include "events/pmu.h"
#include "events/scanner.h"

struct term {
    struct word name;
    struct text_span value; /* Its start is NULL for a term without '='. */
};

struct terms {
    ARRAY(struct term) list;
};

struct parser {
    struct scanner scanner;
    struct ptap_events *events;
    struct terms terms; /* Those of the event at hand. */
    /* Why the event at hand is no tracepoint, to be told if it is nothing else either. */
    struct ptap_error doubt;
    struct names hybrid_cores;
    bool knows_cores;
};

/* Reads sysfs at the first call, so that text without hardware events never does. */
static inline int parser_hybrid_cores(struct parser *parser, const struct names **cores)
{
    const bool known = parser->knows_cores;
    parser->knows_cores = true;
    *cores = &parser->hybrid_cores;
    return known ? 0 : ptap_pmu_hybrid_cores(&parser->hybrid_cores, parser->scanner.error);
}

/*
 * A kind of event. `head` is the first word of an event, and the scanner is after it. If the event
 * is not of its kind, it returns 0. Otherwise it reads on up to the terms and modifiers, appends
 * the events under their clean names, and returns 1.
 */
typedef int resolve_function(struct parser *parser, const struct word *head);

resolve_function ptap_resolve_generic, ptap_resolve_numbers, ptap_resolve_breakpoint,
    ptap_resolve_probe, ptap_resolve_pmu, ptap_resolve_tracepoint, ptap_resolve_alias,
    ptap_resolve_vendor, ptap_resolve_vendor_cache;

list_function ptap_list_generic, ptap_list_aliases, ptap_list_vendor, ptap_list_tracepoints;

/* Shows `nearest` every event that has a plain name. */
void ptap_catalog_consider(struct nearest *nearest);

/* What a generic name stands for. rNNNN counts as one, of PERF_TYPE_RAW. */
struct generic {
    uint32_t type;
    uint64_t config;
    char name[LIMIT_EVENT_WORD + 1];
};

bool ptap_generic_find(struct generic *generic, const char *name);

/* Appends terms such as "event=0x3c,edge", up to a '/' or the end. */
int ptap_terms_read(struct terms *terms, struct scanner *scanner);
/* Applies the parser's terms to one of the events that they were written for. */
int ptap_terms_apply(struct parser *parser, struct event_entry *entry);

/* Applies a term that means the same for any PMU. Returns 0 if it is no such term, and else 1. */
int ptap_attr_term_apply(const struct scanner *scanner, const struct term *term,
                         struct event_entry *entry);
void ptap_attr_terms_consider(struct nearest *nearest);

bool ptap_modifiers_are_valid(struct text_span letters);
/* Returns a modifier as perf spells it, or 0 if there is no such modifier. */
char ptap_modifier_spelling(char letter);
/* Applies modifiers to the events from `first` on. */
int ptap_modifiers_apply(struct parser *parser, struct text_span letters, size_t first);

#endif
