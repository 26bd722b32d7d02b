/* A line of named fields, as JSON or as CSV. */
#ifndef CLI_STAT_FIELDS_H
#define CLI_STAT_FIELDS_H

#include "print/json.h"

/* It starts with its stream, and for JSON with `json`. */
struct fields {
    FILE *stream;
    struct json *json;
    bool has_header, is_header, is_first;
};

typedef void field_writer(struct fields *fields, const void *line);

/* Writes a line. For CSV the first is preceded by the names of its fields. */
void fields_write(struct fields *fields, field_writer *write, const void *line);

/*
 * CSV has every field, and leaves empty a NULL, PTAP_UNKNOWN or NAN. JSON makes that null, and
 * leaves a field out unless it `applies`.
 */
void field_text(struct fields *fields, const char *name, bool applies, const char *text);
void field_figure(struct fields *fields, const char *name, bool applies, uint64_t value);
void field_double(struct fields *fields, const char *name, bool applies, double value);
/* A list in JSON, unless it is empty, and words with spaces between them in CSV. */
void field_words(struct fields *fields, const char *name, const char *const *words, size_t count);

#endif
