/* What top shows: the report of the latest interval, as the user wants to see it. */
#ifndef TOP_TABLE_H
#define TOP_TABLE_H

#include <perftap/profile.h>
#include <stdbool.h>

enum { LONGEST_FILTER = 200 };

struct live_table {
    struct ptap_profile *snapshot; /* NULL before the first interval has passed. */
    bool is_paused, by_total, shows_callers, shows_callees, shows_threads;
    char filter[LONGEST_FILTER + 1];
    bool is_typing;   /* Keys go to the filter. */
    size_t first_row; /* So many lines of the table are scrolled away. */
};

/* Takes the samples since the last call. A paused table drops them, and keeps what it shows. */
int table_advance(struct live_table *table, struct ptap_profile *profile, struct ptap_error *error);

/* Returns the report, or why there is none, for the caller to free. 0 `functions` is all. */
char *table_text(const struct live_table *table, uint32_t functions, uint32_t width);

/* Returns what most needs to be known about the samples that are shown, or NULL. */
const char *table_note(const struct live_table *table);

#endif
