/* What stands between an event's slashes: at most one name of an event, and values for its bits. */
#include "events/parser.h"
#include "events/pmu.h"

#include <stdlib.h>

/* One event, and the terms that its PMU offers. */
struct term_subject {
    struct parser *parser;
    struct event_entry *entry;
    struct names formats, aliases;
    const struct term *code; /* The term that named the event. */
};

static bool has_term(const struct terms *terms, const char *name)
{
    for (size_t i = 0; i < terms->list.count; i++)
        if (ptap_span_is(span_of(name), terms->list.items[i].name.text))
            return true;
    return false;
}

static int read_term(struct terms *terms, struct scanner *scanner)
{
    struct term term = {0};
    if (ptap_scanner_peek(scanner) == '@')
        return fail_syntax(scanner, scanner->at,
                           "perf's @ terms for a driver are not supported; set its bits by number");
    int result = ptap_scanner_word(scanner, &term.name, "a term, such as period=1000");
    if (result >= 0 && ptap_scanner_accept(scanner, '='))
        result = ptap_scanner_value(scanner, ",/", &term.value);
    if (result < 0)
        return result;
    if (has_term(terms, term.name.text))
        return fail_syntax(scanner, term.name.start, "the term %s is given twice", term.name.text);
    if (terms->list.count >= LIMIT_EVENT_TERMS)
        return fail_in_text(scanner, term.name.start, E2BIG, PTAP_REASON_LIMIT,
                            "an event has at most %d terms", LIMIT_EVENT_TERMS);
    return array_push(&terms->list, term) ? 0 : fail_memory(scanner->error);
}

int ptap_terms_read(struct terms *terms, struct scanner *scanner)
{
    if (ptap_scanner_peek(scanner) == '/')
        return 0;
    int result;
    while ((result = read_term(terms, scanner)) >= 0 && ptap_scanner_accept(scanner, ','))
        continue;
    return result;
}

static int fail_unknown_term(const struct term_subject *subject, const struct scanner *scanner,
                             const struct term *term)
{
    const char *pmu = subject->entry->spec.pmu;
    struct nearest nearest = {.wanted = term->name.text};
    ptap_nearest_consider_all(&nearest, &subject->formats);
    ptap_nearest_consider_all(&nearest, &subject->aliases);
    ptap_attr_terms_consider(&nearest);
    return fail_unknown(scanner, term->name.start, "unknown term '%s'%s%s; %s", term->name.text,
                        pmu ? " for " : "", pmu ? pmu : "",
                        ptap_nearest_advice(&nearest, "`perftap list` shows each PMU's terms"));
}

static int apply_value(const struct term_subject *subject, const struct scanner *scanner,
                       const struct term *term)
{
    struct event_entry *entry = subject->entry;
    const char *format = ptap_names_find(&subject->formats, term->name.text);
    int result;
    if (!format) {
        result = ptap_attr_term_apply(scanner, term, entry);
        return result == 0 ? fail_unknown_term(subject, scanner, term) : result;
    }
    const uint32_t type = entry->attr.attr.type;
    if (entry->has_code && (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE))
        return fail_syntax(scanner, term->name.start,
                           "a generic event takes no %s; give one event code, as in %s/event=0x3c/",
                           format, entry->spec.pmu);
    uint64_t value = 1;
    if (term->value.start &&
        (result = ptap_scanner_convert(scanner, term->value, false, &value)) < 0)
        return result;
    result = ptap_pmu_encode(entry, format, value, scanner->error);
    return ptap_scanner_locate(scanner, term->name.start, result);
}

/* The value "?" in an alias marks a term that the user has to give. */
static int apply_definition(const struct term_subject *subject, const char *definition)
{
    struct scanner scanner = {definition, definition, subject->parser->scanner.error};
    struct terms terms = {0};
    int result = ptap_terms_read(&terms, &scanner);
    if (result >= 0 && ptap_scanner_peek(&scanner))
        result = fail_syntax(&scanner, scanner.at, "sysfs should have a comma here");
    for (size_t i = 0; result >= 0 && i < terms.list.count; i++) {
        const struct term *term = &terms.list.items[i];
        if (!ptap_span_is(term->value, "?"))
            result = apply_value(subject, &scanner, term);
        else if (!has_term(&subject->parser->terms, term->name.text))
            result = fail(scanner.error, EINVAL, PTAP_REASON_SYNTAX,
                          "this event needs a value for %s; add the term %s=N", term->name.text,
                          term->name.text);
    }
    free(terms.list.items);
    return result;
}

static int apply_alias(const struct term_subject *subject, const char *alias)
{
    struct ptap_error *error = subject->parser->scanner.error;
    char *definition;
    int result = ptap_pmu_read_alias(&definition, subject->entry->spec.pmu, alias, error);
    if (result >= 0 && (result = apply_definition(subject, definition)) >= 0)
        result = ptap_pmu_read_unit(subject->entry, alias, error);
    free(definition);
    return result;
}

static int apply_generic(const struct term_subject *subject, const struct generic *generic)
{
    const struct names *cores;
    const int result = parser_hybrid_cores(subject->parser, &cores);
    if (result >= 0)
        ptap_pmu_make_generic(subject->entry, generic->type, generic->config,
                              cores->list.count > 0);
    return result;
}

/* Any PMU takes rNNNN, but only a core's takes the generic hardware names. */
static bool takes_generic(const struct event_entry *entry, const struct generic *generic)
{
    const bool is_core = entry->placement == PLACEMENT_CORE || strcmp(entry->spec.pmu, "cpu") == 0;
    return generic->type == PERF_TYPE_RAW || (is_core && generic->type != PERF_TYPE_SOFTWARE);
}

/* Applies `term` if it names an event of the PMU. */
static int apply_code(struct term_subject *subject, const struct term *term)
{
    struct event_entry *entry = subject->entry;
    const struct scanner *scanner = &subject->parser->scanner;
    const char *name = term->name.text;
    if (term->value.start || !entry->spec.pmu || ptap_names_find(&subject->formats, name))
        return 0;
    struct generic generic;
    const char *alias = ptap_names_find(&subject->aliases, name);
    if (!alias && !(ptap_generic_find(&generic, name) && takes_generic(entry, &generic)))
        return 0;
    if (entry->has_code)
        return fail_syntax(scanner, term->name.start,
                           "%s is a second event code; give each event slashes of its own", name);
    const int result = alias ? apply_alias(subject, alias) : apply_generic(subject, &generic);
    subject->code = term;
    entry->has_code = true;
    return ptap_scanner_locate(scanner, term->name.start, result);
}

/* The event's name goes first, wherever it stands, so that the other terms can change its bits. */
static int apply_all(struct term_subject *subject)
{
    const struct terms *terms = &subject->parser->terms;
    int result = 0;
    for (size_t i = 0; result >= 0 && i < terms->list.count; i++)
        result = apply_code(subject, &terms->list.items[i]);
    for (size_t i = 0; result >= 0 && i < terms->list.count; i++)
        if (&terms->list.items[i] != subject->code)
            result = apply_value(subject, &subject->parser->scanner, &terms->list.items[i]);
    return result;
}

int ptap_terms_apply(struct parser *parser, struct event_entry *entry)
{
    if (parser->terms.list.count == 0)
        return 0;
    struct term_subject subject = {.parser = parser, .entry = entry};
    const char *pmu = entry->spec.pmu;
    int result = 0;
    if (pmu && (result = ptap_pmu_formats(&subject.formats, pmu, parser->scanner.error)) >= 0)
        result = ptap_pmu_aliases(&subject.aliases, pmu, parser->scanner.error);
    if (result >= 0)
        result = apply_all(&subject);
    ptap_names_free(&subject.formats);
    ptap_names_free(&subject.aliases);
    return result;
}
