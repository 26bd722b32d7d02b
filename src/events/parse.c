/*
 * The grammar of event text:
 *
 *   list  = item {"," item}
 *   item  = event | [label] "{" event {"," event} "}" [":" modifiers]
 *   event = head ["/" terms "/"] [":" modifiers]
 *
 * After terms the colon may be left out. Each kind of event reads its own head.
 */
#include "events/parser.h"
#include "events/pmu.h"

#include <stdio.h>
#include <stdlib.h>

/* Those that read no file for a usual name come first, and the one that loads a library last. */
static resolve_function *const kind_parsers[] = {
    ptap_resolve_vendor_cache, ptap_resolve_generic, ptap_resolve_numbers,
    ptap_resolve_breakpoint,   ptap_resolve_probe,   ptap_resolve_pmu,
    ptap_resolve_tracepoint,   ptap_resolve_alias,   ptap_resolve_vendor,
};

static int fail_unknown_name(struct parser *parser, const struct word *head)
{
    struct scanner *scanner = &parser->scanner;
    if (parser->doubt.code < 0) {
        if (scanner->error)
            *scanner->error = parser->doubt;
        return parser->doubt.code;
    }
    static const char *const times[] = {"duration_time", "user_time", "system_time"};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (strcmp(head->text, times[i]) == 0)
            return fail_unknown(
                scanner, head->start,
                "perf's %s is no event here; `perftap stat` always gives the times, "
                "and a metric has `elapsed`, in nanoseconds",
                times[i]);
    struct nearest nearest = {.wanted = head->text};
    const bool has_terms = ptap_scanner_peek(scanner) == '/';
    struct names pmus;
    if (has_terms && ptap_pmu_names(&pmus, NULL) == 0) {
        ptap_nearest_consider_all(&nearest, &pmus);
        ptap_names_free(&pmus);
    }
    ptap_catalog_consider(&nearest);
    return fail_unknown(
        scanner, head->start, "unknown event%s '%s'; %s", has_terms ? " or PMU" : "", head->text,
        ptap_nearest_advice(&nearest, "`perftap list` shows those that exist here"));
}

static int resolve(struct parser *parser, const struct word *head)
{
    const char *after_head = parser->scanner.at;
    parser->doubt.code = 0;
    parser->terms.list.count = 0;
    for (size_t i = 0; i < COUNT_OF(kind_parsers); i++) {
        const int result = kind_parsers[i](parser, head);
        if (result != 0)
            return result;
        parser->scanner.at = after_head;
    }
    return fail_unknown_name(parser, head);
}

/* What follows the head of an event. */
struct tail {
    bool has_terms, has_colon;
    size_t first_term; /* A bare alias adds a term before those that were written. */
    struct text_span modifiers;
};

static int read_modifiers(struct scanner *scanner, struct tail *tail)
{
    tail->has_colon = ptap_scanner_accept(scanner, ':');
    if (tail->has_colon || tail->has_terms)
        tail->modifiers = ptap_scanner_span(scanner);
    if (tail->has_colon && tail->modifiers.length == 0)
        return fail_syntax(scanner, scanner->at, "expected modifiers after the colon, such as u");
    return 0;
}

static int read_tail(struct parser *parser, struct tail *tail)
{
    struct scanner *scanner = &parser->scanner;
    *tail = (struct tail){.first_term = parser->terms.list.count};
    if ((tail->has_terms = ptap_scanner_accept(scanner, '/'))) {
        const int result = ptap_terms_read(&parser->terms, scanner);
        if (result < 0)
            return result;
        if (!ptap_scanner_accept(scanner, '/'))
            return fail_syntax(scanner, scanner->at, "expected a '/' to end the terms");
    }
    return read_modifiers(scanner, tail);
}

static void print_tail(FILE *name, const struct terms *terms, const struct tail *tail)
{
    fputs(tail->has_terms ? "/" : "", name);
    for (size_t i = tail->first_term; i < terms->list.count; i++) {
        const struct term *term = &terms->list.items[i];
        fprintf(name, "%s%s", i > tail->first_term ? "," : "", term->name.text);
        if (!term->value.start)
            continue;
        const char before = term->value.start[-1];
        const char *quote = before == '\'' ? "'" : before == '"' ? "\"" : "";
        fprintf(name, "=%s%.*s%s", quote, SPAN_ARGUMENTS(term->value), quote);
    }
    fprintf(name, "%s%s", tail->has_terms ? "/" : "", tail->has_colon ? ":" : "");
    for (size_t i = 0; i < tail->modifiers.length; i++)
        fputc(ptap_modifier_spelling(tail->modifiers.start[i]), name);
}

/* Completes the name that the event's kind gave it. */
static int extend_name(struct parser *parser, struct event_entry *entry, const struct tail *tail)
{
    if (entry->has_label || (!tail->has_terms && !tail->has_colon))
        return 0;
    char *text = NULL;
    size_t length;
    FILE *name = open_memstream(&text, &length);
    if (!name)
        return fail_memory(parser->scanner.error);
    fputs(entry->spec.name, name);
    print_tail(name, &parser->terms, tail);
    const bool failed = ferror(name);
    if (fclose(name) != 0 || failed || !text) {
        free(text);
        return fail_memory(parser->scanner.error);
    }
    free((void *)entry->spec.name);
    entry->spec.name = text;
    return 0;
}

static int parse_event(struct parser *parser)
{
    const struct ptap_events *events = parser->events;
    const size_t first = events->entries.count;
    struct word head;
    struct tail tail;
    int result;
    if ((result = ptap_scanner_word(&parser->scanner, &head, "an event, such as task-clock")) < 0 ||
        (result = resolve(parser, &head)) < 0 || (result = read_tail(parser, &tail)) < 0 ||
        (result = ptap_modifiers_apply(parser, tail.modifiers, first)) < 0)
        return result;
    for (size_t i = first; i < events->entries.count; i++)
        if ((result = ptap_terms_apply(parser, events->entries.items[i])) < 0 ||
            (result = extend_name(parser, events->entries.items[i], &tail)) < 0)
            return result;
    return 0;
}

static int parse_group(struct parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    const char *brace = scanner->at - 1;
    const size_t first = parser->events->entries.count;
    int result;
    do {
        if (ptap_scanner_peek(scanner) == '{')
            return fail_syntax(scanner, scanner->at, "a group cannot hold a group");
        if ((result = parse_event(parser)) < 0)
            return result;
    } while (ptap_scanner_accept(scanner, ','));
    if (!ptap_scanner_accept(scanner, '}'))
        return *scanner->at ? fail_syntax(scanner, scanner->at, "expected ',' or '}'")
                            : fail_syntax(scanner, brace, "this group has no '}'");
    struct tail tail = {0};
    if ((result = read_modifiers(scanner, &tail)) < 0 ||
        (result = ptap_events_group(parser->events, first, scanner->error)) < 0)
        return result;
    return ptap_modifiers_apply(parser, tail.modifiers, first);
}

static int parse_item(struct parser *parser)
{
    const char *start = parser->scanner.at;
    ptap_scanner_span(&parser->scanner);
    if (ptap_scanner_accept(&parser->scanner, '{'))
        return parse_group(parser);
    parser->scanner.at = start;
    return parse_event(parser);
}

static int parse_list(struct parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    do {
        const int result = parse_item(parser);
        if (result < 0)
            return result;
    } while (ptap_scanner_accept(scanner, ','));
    return *scanner->at ? fail_syntax(scanner, scanner->at, "expected a comma between events") : 0;
}

int ptap_events_parse(struct ptap_events *events, const char *text, struct ptap_error *error)
{
    if (!text)
        return fail_invalid(error, "the event text is NULL");
    const size_t count = events->entries.count, counter_count = events->counter_count;
    struct parser parser = {.scanner = {text, text, error}, .events = events};
    const int result = parse_list(&parser);
    if (result < 0) {
        ptap_events_remove(events, count, events->entries.count - count);
        events->counter_count = counter_count;
    }
    free(parser.terms.list.items);
    ptap_names_free(&parser.hybrid_cores);
    return result;
}
