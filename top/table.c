#include "table.h"
#include "print/message.h"

#include <stdlib.h>

enum { NEIGHBOURS = 3 };

int table_advance(struct live_table *table, struct ptap_profile *profile, struct ptap_error *error)
{
    struct ptap_profile *snapshot;
    const int result = ptap_profile_snapshot(profile, &snapshot, PTAP_SNAPSHOT_RESET, error);
    if (result < 0 || table->is_paused) {
        ptap_profile_close(snapshot);
        return result;
    }
    ptap_profile_close(table->snapshot);
    table->snapshot = snapshot;
    return 0;
}

char *table_text(const struct live_table *table, uint32_t functions, uint32_t width)
{
    const struct ptap_profile_style style = {
        .size = sizeof style,
        .flags = PTAP_STYLE_EVERY_MATCH | (table->by_total ? PTAP_STYLE_BY_TOTAL : 0U) |
                 (table->shows_threads ? PTAP_STYLE_THREADS : 0U),
        .width = width,
        .functions = functions,
        .callers = table->shows_callers ? NEIGHBOURS : 0,
        .callees = table->shows_callees ? NEIGHBOURS : 0,
        .function = *table->filter ? table->filter : NULL,
    };
    struct ptap_error error = {.message = "waiting for the first samples"};
    char *text;
    size_t size;
    if (table->snapshot && ptap_profile_write_buffer(table->snapshot, PTAP_PROFILE_REPORT, &text,
                                                     &size, &style, &error) >= 0)
        return text;
    return allocated(asprintf(&text, "%s\n", error.message) < 0 ? NULL : text);
}

const char *table_note(const struct live_table *table)
{
    const struct ptap_error *note = table->snapshot ? ptap_profile_note(table->snapshot, 0) : NULL;
    return note ? note->message : NULL;
}
