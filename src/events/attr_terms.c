/* The terms that any event takes: perf's own, and each member of the attr by its name. */
#include "events/parser.h"

#include <stdlib.h>

/* perf's names for members of the attr. */
static const struct shorthand {
    const char *name;
    enum ptap_attr_field field;
    bool inverted;
} shorthands[] = {
    {"period", PTAP_ATTR_SAMPLE_PERIOD},
    {"freq", PTAP_ATTR_SAMPLE_FREQ},
    {"stack-size", PTAP_ATTR_SAMPLE_STACK_USER},
    {"max-stack", PTAP_ATTR_SAMPLE_MAX_STACK},
    {"no-inherit", PTAP_ATTR_INHERIT, true},
    {"overwrite", PTAP_ATTR_WRITE_BACKWARD},
    {"no-overwrite", PTAP_ATTR_WRITE_BACKWARD, true},
};

/* In the order of the PERF_SAMPLE_BRANCH_ bits, under the names of `perf record -j`. */
static const char *const branch_filters[] = {
    "u",        "k",         "hv",        "any",      "any_call", "any_ret", "ind_call",
    "abort_tx", "in_tx",     "no_tx",     "cond",     "stack",    "ind_jmp", "call",
    "no_flags", "no_cycles", "save_type", "hw_index", "priv",     "counter",
};

static int set_label(const struct scanner *scanner, struct text_span value,
                     struct event_entry *entry)
{
    entry->has_label = true;
    return ptap_entry_set_text(&entry->spec.name, value.start, value.length, scanner->error);
}

static int set_filter(const struct scanner *scanner, struct text_span value,
                      struct event_entry *entry)
{
    return ptap_entry_set_text(&entry->spec.filter, value.start, value.length, scanner->error);
}

/* Takes "no", or filters joined by '+', as in "any_call+u". Levels alone mean any branch. */
static int set_branch_type(const struct scanner *scanner, struct text_span value,
                           struct event_entry *entry)
{
    if ((entry->forbids_branches = ptap_span_is(value, "no")))
        return 0;
    struct scanner filters = {scanner->text, value.start, scanner->error};
    do {
        struct word word;
        const int result = ptap_scanner_word(&filters, &word, "a branch filter, such as any_call");
        if (result < 0)
            return result;
        struct nearest nearest = {.wanted = word.text};
        size_t bit = 0;
        while (!ptap_span_is(span_of(word.text), branch_filters[bit])) {
            ptap_nearest_consider(&nearest, branch_filters[bit]);
            if (++bit == COUNT_OF(branch_filters))
                return fail_syntax(scanner, word.start, "unknown branch filter '%s'; %s", word.text,
                                   ptap_nearest_advice(&nearest, "try any, any_call or cond"));
        }
        entry->attr.attr.branch_sample_type |= UINT64_C(1) << bit;
    } while (ptap_scanner_accept(&filters, '+'));
    if (filters.at < value.start + value.length)
        return fail_syntax(scanner, filters.at, "expected a '+' between branch filters");
    if (!(entry->attr.attr.branch_sample_type & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
        entry->attr.attr.branch_sample_type |= PERF_SAMPLE_BRANCH_ANY;
    return 0;
}

/* perf's metrics know an event by this, and it changes nothing about the event. */
static int accept_metric_id(const struct scanner *scanner, struct text_span value,
                            struct event_entry *entry)
{
    (void)scanner, (void)value, (void)entry;
    return 0;
}

/* perf's terms that steer perf itself, and have no place in an attr. */
static const struct foreign_term {
    const char *name, *remedy;
} foreign_terms[] = {
    {"call-graph", "choose the kind of call graph for all events"},
    {"time", "choose the sample's fields for all events"},
    {"nr", "limit the number of samples of all events"},
    {"percore", "count by CPU, and add up those of a core"},
};

static const struct text_term {
    const char *name;
    int (*set)(const struct scanner *scanner, struct text_span value, struct event_entry *entry);
} text_terms[] = {
    {"name", set_label},
    {"filter", set_filter},
    {"branch_type", set_branch_type},
    {"metric-id", accept_metric_id},
};

static bool is_in_bytes(enum ptap_attr_field field)
{
    return field == PTAP_ATTR_SAMPLE_STACK_USER || field == PTAP_ATTR_WAKEUP_WATERMARK ||
           field == PTAP_ATTR_AUX_WATERMARK || field == PTAP_ATTR_AUX_SAMPLE_SIZE;
}

static int set_field(const struct scanner *scanner, const struct term *term,
                     struct event_entry *entry, struct shorthand member)
{
    const enum ptap_attr_field field = member.field;
    const bool is_rate = field == PTAP_ATTR_SAMPLE_PERIOD || field == PTAP_ATTR_SAMPLE_FREQ;
    uint64_t value = 1;
    int result = 0;
    if (term->value.start)
        result = ptap_scanner_convert(scanner, term->value, is_in_bytes(field), &value);
    if (result < 0)
        return result;
    if (is_rate && (!term->value.start || value == 0))
        return fail_syntax(scanner, term->name.start, "%s needs a number above 0, as in %s=1000",
                           member.name, member.name);
    if (entry->has_code && (field == PTAP_ATTR_TYPE || field == PTAP_ATTR_CONFIG))
        return fail_syntax(scanner, term->name.start,
                           "the event's name sets %s already; give one event code", member.name);
    if (field == PTAP_ATTR_EXCLUDE_USER || field == PTAP_ATTR_EXCLUDE_KERNEL ||
        field == PTAP_ATTR_EXCLUDE_HV)
        entry->spec.flags |= PTAP_SPEC_LEVELS_CHOSEN;
    result = ptap_entry_set(entry, field, member.inverted ? !value : value, scanner->error);
    return ptap_scanner_locate(scanner, term->name.start, result);
}

static bool find_member(struct text_span name, struct shorthand *member)
{
    for (size_t i = 0; i < COUNT_OF(shorthands); i++) {
        *member = shorthands[i];
        if (ptap_span_is(name, member->name))
            return true;
    }
    for (*member = (struct shorthand){0}; (member->name = ptap_attr_field_name(member->field));
         member->field++)
        if (ptap_span_is(name, member->name))
            return true;
    return false;
}

int ptap_attr_term_apply(const struct scanner *scanner, const struct term *term,
                         struct event_entry *entry)
{
    const struct text_span name = span_of(term->name.text);
    int result;
    for (size_t i = 0; i < COUNT_OF(text_terms); i++) {
        if (!ptap_span_is(name, text_terms[i].name))
            continue;
        if (term->value.length == 0)
            return fail_syntax(scanner, term->name.start, "%s needs a value, as in %s=...",
                               text_terms[i].name, text_terms[i].name);
        return (result = text_terms[i].set(scanner, term->value, entry)) < 0 ? result : 1;
    }
    for (size_t i = 0; i < COUNT_OF(foreign_terms); i++)
        if (ptap_span_is(name, foreign_terms[i].name))
            return fail_unknown(scanner, term->name.start, "perf's term '%s' is not supported; %s",
                                foreign_terms[i].name, foreign_terms[i].remedy);
    struct shorthand member;
    if (!find_member(name, &member))
        return 0;
    return (result = set_field(scanner, term, entry, member)) < 0 ? result : 1;
}

void ptap_attr_terms_consider(struct nearest *nearest)
{
    for (size_t i = 0; i < COUNT_OF(shorthands); i++)
        ptap_nearest_consider(nearest, shorthands[i].name);
    for (size_t i = 0; i < COUNT_OF(text_terms); i++)
        ptap_nearest_consider(nearest, text_terms[i].name);
    for (enum ptap_attr_field field = 0; ptap_attr_field_name(field); field++)
        ptap_nearest_consider(nearest, ptap_attr_field_name(field));
}
