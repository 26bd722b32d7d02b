#include "commands/commands.h"
#include "options/endings.h"
#include "options/target.h"
#include "print/json.h"
#include "print/message.h"
#include "print/output.h"

#include <perftap/catalog.h>
#include <perftap/metrics.h>
#include <stdlib.h>
#include <string.h>

enum { DESCRIPTION_COLUMN = 32, LINE_WIDTH = 80 };

struct list_settings {
    const char *output;
    bool json;
};

static const struct syntax syntax = {
    .name = "list",
    .operands = OPERANDS_ONE,
    .usage = "[OPTIONS] [PATTERN]",
    .description = "Lists the events that exist here. PATTERN is a part of a name, a glob, or a\n"
                   "kind: hardware, software, cache, pmu, vendor, tracepoint or form. The word\n"
                   "metrics lists those of stat -M instead.\n",
    .examples = "  perftap list fault\n"
                "  perftap list 'sched:*'\n"
                "  perftap list --json software\n",
};

static const struct option_row rows[] = {
    {"json", 0, NULL, parse_flag, offsetof(struct list_settings, json),
     "Write a line of JSON an event"},
    {"output", 'o', "FILE", parse_text, offsetof(struct list_settings, output), "Write to FILE"},
    {NULL},
};

/* Fills the lines from `column` on, beside the names. */
static void print_description(FILE *stream, const char *words, size_t column)
{
    for (bool is_first = true; *(words += strspn(words, " \n")); is_first = false) {
        const size_t length = strcspn(words, " \n");
        if (is_first ? column + 2 > DESCRIPTION_COLUMN : column + 1 + length > LINE_WIDTH) {
            fputc('\n', stream);
            column = 0;
        }
        const size_t gap = column < DESCRIPTION_COLUMN ? DESCRIPTION_COLUMN - column : 1;
        fprintf(stream, "%*s", (int)gap, "");
        column += gap + print_text(stream, words, length);
        words += length;
    }
    fputc('\n', stream);
}

static void print_entry(FILE *stream, const struct ptap_catalog_entry *entry)
{
    size_t column = (size_t)fprintf(stream, "  ");
    column += print_text(stream, entry->name, strlen(entry->name));
    /* An alias that only adds a PMU's name, or leaves it out, would say the same twice. */
    if (*entry->alias && !strchr(entry->name, '/') && !strstr(entry->alias, "::")) {
        column += (size_t)fprintf(stream, ", ");
        column += print_text(stream, entry->alias, strlen(entry->alias));
    }
    print_description(stream, entry->description, column);
}

/* The events of a catalog or the metrics, as they are written. */
struct event_listing {
    FILE *stream;
    struct json *json;
    const char *kind; /* Of the last entry, or NULL. */
};

static void list_entry(struct event_listing *listing, const struct ptap_catalog_entry *entry)
{
    struct json *json = listing->json;
    if (json) {
        json_begin_object(json, NULL);
        json_string(json, "name", entry->name);
        json_string(json, "alias", *entry->alias ? entry->alias : NULL);
        json_string(json, "kind", entry->kind);
        json_string(json, "description", entry->description);
        json_end_object(json);
        return;
    }
    if (!listing->kind || strcmp(entry->kind, listing->kind) != 0)
        fprintf(listing->stream, "%s%s:\n", listing->kind ? "\n" : "", entry->kind);
    listing->kind = entry->kind;
    print_entry(listing->stream, entry);
}

/* A metric's expression, or the members of a set. It is to be freed. */
static char *describe_metrics(const struct ptap_metrics *metrics)
{
    char *text;
    size_t size;
    FILE *stream = allocated(open_memstream(&text, &size));
    const struct ptap_metric *metric = ptap_metrics_at(metrics, 0);
    if (ptap_metrics_count(metrics) == 1)
        fprintf(stream, "%s [%s]", metric->expression, metric->unit);
    else
        for (size_t i = 0; (metric = ptap_metrics_at(metrics, i)); i++)
            fprintf(stream, "%s%s", i ? ", " : "", metric->name);
    fclose(stream);
    return allocated(text);
}

/* Those that this machine's PMU does not offer fail to open. */
static void list_metrics(struct event_listing *listing)
{
    struct event_choice events = {0};
    const char *name;
    for (size_t i = 0; (name = ptap_metrics_known(i)); i++) {
        struct ptap_metrics *metrics;
        if (ptap_metrics_open(&metrics, name, chosen_events(&events), NULL) < 0)
            continue;
        char *description = describe_metrics(metrics);
        list_entry(listing,
                   &(struct ptap_catalog_entry){
                       .name = name, .alias = "", .kind = "metric", .description = description});
        free(description);
        ptap_metrics_close(metrics);
    }
    ptap_events_close(events.list);
}

/* Lists the metrics if `catalog` is NULL. */
static int write_listing(const struct list_settings *settings, const struct ptap_catalog *catalog)
{
    struct event_listing listing = {open_output(settings->output, stdout)};
    if (!listing.stream)
        return STATUS_FAILURE;
    listing.json = settings->json ? json_open(listing.stream) : NULL;
    const struct ptap_catalog_entry *entry;
    for (size_t i = 0; catalog && (entry = ptap_catalog_at(catalog, i)); i++)
        list_entry(&listing, entry);
    if (!catalog)
        list_metrics(&listing);
    if (listing.json)
        json_close(listing.json);
    return close_output(listing.stream, settings->output);
}

int list_command(int argc, char **argv)
{
    struct list_settings settings = {0};
    const struct option_group group = {"Options", rows, &settings};
    const char *pattern = parse_options(&syntax, &group, 1, argc, argv).operand;
    check_ending(settings.output, settings.json ? CONTENT_JSON : CONTENT_TEXT);
    if (pattern && is_word(pattern, strlen(pattern), "hw"))
        pattern = "hardware";
    else if (pattern && is_word(pattern, strlen(pattern), "sw"))
        pattern = "software";
    else if (pattern && (is_word(pattern, strlen(pattern), "metric") ||
                         is_word(pattern, strlen(pattern), "metrics")))
        return write_listing(&settings, NULL);

    struct ptap_catalog *catalog;
    struct ptap_error error;
    if (ptap_catalog_open(&catalog, pattern, &error) < 0)
        return report_error(&error);
    const int status = write_listing(&settings, catalog);
    if (!ptap_catalog_at(catalog, 0))
        say("no event here matches '%s'", pattern);
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_catalog_note(catalog, i)); i++)
        say("%s", note->message);
    ptap_catalog_close(catalog);
    return status;
}
