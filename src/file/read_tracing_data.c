/* After trace_report() in perf's util/trace-event-read.c. */
#include "base/error.h"
#include "base/limits.h"
#include "file/tracepoints.h"

#include <ctype.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <traceevent/event-parse.h>

/* libtraceevent's tokenizer keeps its place in global variables. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

/* The kernel writes nothing else before "print fmt". libtraceevent trips over quotes and the like.
 */
static bool is_plain(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (!text[i] ||
            !(isalnum((unsigned char)text[i]) || strchr("_ \t\n:;[]()*+-/<>.,", text[i])))
            return false;
    return true;
}

static int parse_format(struct ptap_tracepoints *tracepoints, const char *system, const char *text,
                        size_t size, struct ptap_error *error)
{
    /* How to print an event is a C expression, which perftap has no use for and so never parses. */
    static const char start_of_printing[] = "\nprint fmt:", no_printing[] = "\nprint fmt: \"\"\n";
    const char *printing = memmem(text, size, start_of_printing, strlen(start_of_printing));
    size = printing ? (size_t)(printing - text) : size;
    if (size > LIMIT_FORMAT_SIZE || !is_plain(text, size))
        return 0;
    if (!tracepoints->tep && !(tracepoints->tep = tep_alloc()))
        return fail_memory(error);
    if (tep_get_events_count(tracepoints->tep) >= LIMIT_TRACEPOINTS)
        return fail_limit(error, "the tracing data has more than the limit of %d formats",
                          LIMIT_TRACEPOINTS);
    struct buffer format = {0};
    put_bytes(&format, text, size);
    put_bytes(&format, no_printing, sizeof no_printing);
    struct tep_event *event = NULL;
    int status = TEP_ERRNO__MEM_ALLOC_FAILED;
    if (!format.failed) {
        pthread_mutex_lock(&parser_lock);
        status = tep_parse_format(tracepoints->tep, &event, (char *)format.items, format.count - 1,
                                  system);
        pthread_mutex_unlock(&parser_lock);
    }
    free(format.items);
    if (format.failed ||
        (status == 0 && event &&
         !ptap_map_put(&tracepoints->formats, (uint64_t)event->id, (uintptr_t)event)))
        return fail_memory(error);
    return 0;
}

static int parse_formats(struct ptap_tracepoints *tracepoints, const char *system,
                         struct cursor *cursor, struct ptap_error *error)
{
    int result = 0;
    for (uint32_t count = cursor_u32(cursor); result == 0 && count > 0; count--) {
        const uint64_t size = cursor_u64(cursor);
        const char *text = cursor_bytes(cursor, size);
        if (cursor->failed)
            break;
        result = parse_format(tracepoints, system, text, (size_t)size, error);
    }
    return result;
}

int ptap_tracepoints_parse(struct ptap_tracepoints *tracepoints, struct cursor *cursor,
                           struct ptap_error *error)
{
    const void *magic = cursor_bytes(cursor, strlen(TRACING_MAGIC));
    if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0) {
        cursor_fail(cursor);
        return 0;
    }
    cursor_string(cursor); /* The version, which only adds to the end. */
    tracepoints->swapped = cursor->swapped = (cursor_u8(cursor) != 0) != HOST_IS_BIG_ENDIAN;
    cursor_u8(cursor);            /* The size of a long, */
    cursor_u32(cursor);           /* of a page, */
    for (int i = 0; i < 2; i++) { /* and two files that describe ftrace's own ring. */
        cursor_string(cursor);
        cursor_bytes(cursor, cursor_u64(cursor));
    }
    int result = parse_formats(tracepoints, "ftrace", cursor, error);
    for (uint32_t count = cursor_u32(cursor); result == 0 && count > 0; count--) {
        const char *system = cursor_string(cursor);
        if (cursor->failed || strlen(system) > NAME_MAX)
            break;
        result = parse_formats(tracepoints, system, cursor, error);
    }
    return result;
}
