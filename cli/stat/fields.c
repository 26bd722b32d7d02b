#include "stat/fields.h"
#include "print/output.h"

#include <inttypes.h>
#include <math.h>
#include <perftap/api.h>
#include <stdlib.h>
#include <string.h>

void fields_write(struct fields *fields, field_writer *write, const void *line)
{
    if (fields->json) {
        json_begin_object(fields->json, NULL);
        write(fields, line);
        json_end_object(fields->json);
        return;
    }
    do {
        fields->is_header = !fields->has_header;
        fields->has_header = fields->is_first = true;
        write(fields, line);
        fputc('\n', fields->stream);
    } while (fields->is_header);
}

/* Returns whether the value is to follow. */
static bool begin_csv_field(struct fields *fields, const char *name)
{
    fprintf(fields->stream, "%s%s", fields->is_first ? "" : ",", fields->is_header ? name : "");
    fields->is_first = false;
    return !fields->is_header;
}

/* A spreadsheet would run text that starts like a formula. */
static void write_csv_text(FILE *stream, const char *text)
{
    char *escaped = escape_text(text, strlen(text), 0);
    const char *quote = strpbrk(escaped, ",\"") ? "\"" : "";
    fprintf(stream, "%s%s", quote, escaped[0] && strchr("=+-@", escaped[0]) ? "'" : "");
    for (const char *at = escaped; *at; at++)
        fprintf(stream, *at == '"' ? "\"%c" : "%c", *at);
    fputs(quote, stream);
    free(escaped);
}

void field_text(struct fields *fields, const char *name, bool applies, const char *text)
{
    if (fields->json && applies)
        json_string(fields->json, name, text);
    else if (!fields->json && begin_csv_field(fields, name) && text)
        write_csv_text(fields->stream, text);
}

void field_figure(struct fields *fields, const char *name, bool applies, uint64_t value)
{
    if (fields->json && applies)
        json_figure(fields->json, name, value);
    else if (!fields->json && begin_csv_field(fields, name) && value != PTAP_UNKNOWN)
        fprintf(fields->stream, "%" PRIu64, value);
}

void field_double(struct fields *fields, const char *name, bool applies, double value)
{
    if (fields->json && applies)
        json_double(fields->json, name, value);
    else if (!fields->json && begin_csv_field(fields, name) && !isnan(value))
        fprintf(fields->stream, "%.10g", value);
}

void field_words(struct fields *fields, const char *name, const char *const *words, size_t count)
{
    if (fields->json && count > 0) {
        json_begin_list(fields->json, name);
        for (size_t i = 0; i < count; i++)
            json_string(fields->json, NULL, words[i]);
        json_end_list(fields->json);
    } else if (!fields->json && begin_csv_field(fields, name)) {
        for (size_t i = 0; i < count; i++)
            fprintf(fields->stream, "%s%s", i ? " " : "", words[i]);
    }
}
