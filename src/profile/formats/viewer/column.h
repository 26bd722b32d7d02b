/* Whole numbers packed into a JSON string. viewer/model/columns.js has the format. */
#ifndef PROFILE_FORMATS_VIEWER_COLUMN_H
#define PROFILE_FORMATS_VIEWER_COLUMN_H

#include "base/array.h"
#include "profile/formats/json.h"

/* A zeroed column is empty. free(text.items) ends it. */
struct column {
    ARRAY(char) text;
    uint64_t last;    /* The number that was added last, */
    uint64_t repeats; /* and how many more times it has come since it was written. */
    uint64_t sum;     /* Of the differences. */
    bool is_out_of_memory;
};

void ptap_column_add(struct column *column, uint64_t number);

/* Adds a number as its difference from the one before. */
static inline void column_add_difference(struct column *column, uint64_t number)
{
    const uint64_t before = column->sum;
    column->sum = number;
    ptap_column_add(column, number >= before ? 2 * (number - before) : 2 * (before - number) - 1);
}

/* Writes the column as a member of an object, and empties it. */
void ptap_column_put(struct column *column, yajl_gen json, const char *name);

#endif
