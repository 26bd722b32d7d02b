/* A record as a line of text or of JSON, through the library's walk over its fields. */
#ifndef CLI_PRINT_RECORD_H
#define CLI_PRINT_RECORD_H

#include "print/json.h"

#include <perftap/record.h>

struct record_printer {
    FILE *stream;
    struct json *json; /* NULL for text. */
    bool just_opened;  /* In text, a list or struct has begun and has no field yet. */
};

/* Prints all but the end of the line, so that more fields can follow. `event` may be NULL. */
void begin_record(struct record_printer *printer, const struct ptap_record *record,
                  const char *event);
/* Its context is the printer. */
ptap_field_visitor print_field;
void end_record(struct record_printer *printer);

#endif
