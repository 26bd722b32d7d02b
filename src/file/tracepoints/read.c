/* After trace_report() in perf's util/trace-event-read.c. */
#include "base/error.h"
#include "base/limits.h"
#include "file/tracepoints/format.h"
#include "file/tracepoints/tracepoints.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <traceevent/event-parse.h>

/* libtraceevent's tokenizer keeps its place in global variables. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

static int parse_format(struct ptap_tracepoints *tracepoints, const char *system,
                        const struct buffer *format, struct ptap_error *error)
{
    if (format->failed || (!tracepoints->tep && !(tracepoints->tep = tep_alloc())))
        return fail_memory(error);
    if (tep_get_events_count(tracepoints->tep) >= LIMIT_TRACEPOINTS)
        return fail_limit(error, "the tracing data has more than the limit of %d formats",
                          LIMIT_TRACEPOINTS);
    struct tep_event *event = NULL;
    pthread_mutex_lock(&parser_lock);
    const int status = tep_parse_format(tracepoints->tep, &event, (const char *)format->items,
                                        format->count - 1, system);
    pthread_mutex_unlock(&parser_lock);
    if (status == TEP_ERRNO__MEM_ALLOC_FAILED ||
        (status == 0 &&
         !ptap_map_put(&tracepoints->formats, (uint64_t)event->id, (uintptr_t)event)))
        return fail_memory(error);
    return 0;
}

static int parse_system(struct ptap_tracepoints *tracepoints, const struct format_filter *filter,
                        const char *system, struct cursor *cursor, struct ptap_error *error)
{
    struct buffer format = {0};
    int result = 0;
    for (uint32_t count = cursor_u32(cursor); result == 0 && count > 0; count--) {
        const uint64_t size = cursor_u64(cursor);
        const char *text = cursor_bytes(cursor, size);
        if (cursor->failed)
            break;
        format.count = 0;
        if (!ptap_format_filter_put(filter, text, (size_t)size, &format))
            result = fail_limit(error, "the fields of a format are past the limit of %d KiB",
                                LIMIT_FORMAT_SIZE >> 10);
        else if (format.count > 0 || format.failed)
            result = parse_format(tracepoints, system, &format, error);
    }
    free(format.items);
    return result;
}

int ptap_tracepoints_parse(struct ptap_tracepoints *tracepoints, struct cursor *cursor,
                           struct ptap_error *error)
{
    if (cursor_left(cursor) > LIMIT_TRACING_DATA - tracepoints->parsed_size)
        return fail_limit(error, "the tracing data is past the limit of %d MiB",
                          LIMIT_TRACING_DATA >> 20);
    tracepoints->parsed_size += cursor_left(cursor);
    const void *magic = cursor_bytes(cursor, strlen(TRACING_MAGIC));
    if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0) {
        cursor_fail(cursor);
        return 0;
    }
    cursor_string(cursor); /* The version, which only adds to the end. */
    tracepoints->swapped = cursor->swapped = (cursor_u8(cursor) != 0) != HOST_IS_BIG_ENDIAN;
    tracepoints->long_size = cursor_u8(cursor);
    cursor_u32(cursor);           /* The size of a page, */
    for (int i = 0; i < 2; i++) { /* and two files that describe ftrace's own ring. */
        cursor_string(cursor);
        cursor_bytes(cursor, cursor_u64(cursor));
    }
    struct format_filter filter;
    if (!ptap_format_filter_open(&filter))
        return fail_memory(error);
    int result = parse_system(tracepoints, &filter, "ftrace", cursor, error);
    for (uint32_t count = cursor_u32(cursor); result == 0 && count > 0; count--) {
        const char *system = cursor_string(cursor);
        if (cursor->failed || strlen(system) > NAME_MAX)
            break;
        result = parse_system(tracepoints, &filter, system, cursor, error);
    }
    ptap_format_filter_close(&filter);
    return result;
}
