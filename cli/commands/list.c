#include "commands/commands.h"
#include "options/endings.h"
#include "options/options.h"
#include "print/json.h"
#include "print/message.h"
#include "print/output.h"

#include <perftap/catalog.h>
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
                   "kind: hardware, software, cache, pmu, vendor, tracepoint or form.\n",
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

static void print_table(FILE *stream, const struct ptap_catalog *catalog)
{
    const struct ptap_catalog_entry *entry;
    for (size_t i = 0; (entry = ptap_catalog_at(catalog, i)); i++) {
        if (i == 0 || strcmp(entry->kind, ptap_catalog_at(catalog, i - 1)->kind) != 0)
            fprintf(stream, "%s%s:\n", i > 0 ? "\n" : "", entry->kind);
        print_entry(stream, entry);
    }
}

static void print_json(FILE *stream, const struct ptap_catalog *catalog)
{
    struct json *json = json_open(stream);
    const struct ptap_catalog_entry *entry;
    for (size_t i = 0; (entry = ptap_catalog_at(catalog, i)); i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", entry->name);
        json_string(json, "alias", *entry->alias ? entry->alias : NULL);
        json_string(json, "kind", entry->kind);
        json_string(json, "description", entry->description);
        json_end_object(json);
    }
    json_close(json);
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

    struct ptap_catalog *catalog;
    struct ptap_error error;
    if (ptap_catalog_open(&catalog, pattern, &error) < 0)
        return report_error(&error);
    FILE *stream = open_output(settings.output, stdout);
    int status = STATUS_FAILURE;
    if (stream) {
        (settings.json ? print_json : print_table)(stream, catalog);
        status = close_output(stream, settings.output);
    }
    if (!ptap_catalog_at(catalog, 0))
        say("no event here matches '%s'", pattern);
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_catalog_note(catalog, i)); i++)
        say("%s", note->message);
    ptap_catalog_close(catalog);
    return status;
}
