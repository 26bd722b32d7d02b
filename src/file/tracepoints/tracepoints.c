#include "file/tracepoints/tracepoints.h"
#include "base/error.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <traceevent/event-parse.h>

static int load(struct ptap_tracepoints *tracepoints, const struct ptap_events *events,
                struct ptap_error *error)
{
    ARRAY(struct wanted_tracepoint) wanted = {0};
    struct buffer data = {0};
    int result = 0;
    const struct ptap_event_spec *spec;
    for (size_t i = 0; result == 0 && (spec = ptap_events_at(events, i)); i++)
        if (spec->attr->type == PERF_TYPE_TRACEPOINT &&
            !array_push(&wanted, (struct wanted_tracepoint){spec->attr->config, spec->name}))
            result = fail_memory(error);
    if (result == 0 && wanted.count > 0 &&
        (result = ptap_tracing_data_make(&data, wanted.items, wanted.count, error)) == 0) {
        struct cursor cursor = cursor_over(data.items, data.count, false);
        result = ptap_tracepoints_parse(tracepoints, &cursor, error);
    }
    free(data.items);
    free(wanted.items);
    return result;
}

int ptap_tracepoints_open(struct ptap_tracepoints **tracepoints, const struct ptap_events *events,
                          struct ptap_error *error)
{
    if (!(*tracepoints = calloc(1, sizeof **tracepoints)))
        return fail_memory(error);
    const int result = events ? load(*tracepoints, events, error) : 0;
    if (result < 0) {
        ptap_tracepoints_close(*tracepoints);
        *tracepoints = NULL;
    }
    return result;
}

void ptap_tracepoints_close(struct ptap_tracepoints *tracepoints)
{
    if (!tracepoints)
        return;
    tep_free(tracepoints->tep);
    ptap_map_free(&tracepoints->formats);
    free(tracepoints);
}

static struct tep_event *find_format(const struct ptap_tracepoints *tracepoints,
                                     const struct perf_event_attr *attr)
{
    if (!attr || attr->type != PERF_TYPE_TRACEPOINT)
        return NULL;
    return (struct tep_event *)(uintptr_t)map_get(&tracepoints->formats, attr->config);
}

int ptap_tracepoints_name_events(const struct ptap_tracepoints *tracepoints, struct header *header,
                                 struct ptap_error *error)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < header->events.count; i++) {
        const struct tep_event *format = find_format(tracepoints, header->events.items[i]->attr);
        if (!format || header->events.items[i]->named)
            continue;
        char name[2 * (NAME_MAX + 1)];
        snprintf(name, sizeof name, "%s:%s", format->system, format->name);
        result = ptap_header_name_event(header, i, name, sizeof name, error);
    }
    return result;
}

static bool is_integer_size(size_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static struct ptap_field take_integer(struct cursor *cursor, const struct tep_format_field *format,
                                      size_t size)
{
    struct ptap_field field = {.value = cursor_unsigned(cursor, size), .kind = PTAP_FIELD_UNSIGNED};
    const uint64_t sign = UINT64_C(1) << (8 * size - 1);
    if (format->flags & TEP_FIELD_IS_POINTER) {
        field.kind = PTAP_FIELD_HEX;
    } else if (format->flags & TEP_FIELD_IS_SIGNED) {
        field.kind = PTAP_FIELD_SIGNED;
        field.value = (field.value ^ sign) - sign;
    }
    return field;
}

/* libtraceevent also takes an array of u8 for a string, which would cut an address at a zero. */
static bool is_text(const struct tep_format_field *format)
{
    return !(format->flags & TEP_FIELD_IS_POINTER) && strstr(format->type, "char") &&
           !strstr(format->type, "unsigned");
}

/* False if the field lies outside the sample. */
static bool read_field(const struct ptap_tracepoints *tracepoints,
                       const struct tep_format_field *format, const struct ptap_sample *sample,
                       struct ptap_field *field)
{
    const struct cursor raw = cursor_over(sample->raw, sample->raw_size, tracepoints->swapped);
    struct cursor cursor = raw;
    size_t size = (unsigned)format->size;
    cursor_bytes(&cursor, (unsigned)format->offset);
    if (format->flags & TEP_FIELD_IS_DYNAMIC) {
        /* The field is a word that says where the data is, and how long. */
        const uint32_t place = cursor_u32(&cursor);
        if (!cursor.failed && !(format->flags & TEP_FIELD_IS_RELATIVE))
            cursor = raw;
        cursor_bytes(&cursor, place & UINT16_MAX);
        size = place >> 16;
    } else if (size == 0) {
        size = cursor_left(&cursor);
    } else if (!(format->flags & TEP_FIELD_IS_ARRAY) && is_integer_size(size)) {
        *field = take_integer(&cursor, format, size);
        field->name = format->name;
        return !cursor.failed;
    }
    *field = (struct ptap_field){.name = format->name, .size = size, .kind = PTAP_FIELD_BYTES};
    field->data = cursor_bytes(&cursor, size);
    if (!cursor.failed && is_text(format)) {
        field->kind = PTAP_FIELD_TEXT;
        field->size = strnlen(field->data, size);
    }
    return !cursor.failed;
}

/* Returns 0 if it is unknown. A dynamic array's format has only its type, as in "__data_loc u64[]".
 */
static size_t element_size(const struct ptap_tracepoints *tracepoints,
                           const struct tep_format_field *format)
{
    enum { LONG = 0 };
    static const struct {
        const char *ending;
        size_t size;
    } types[] = {
        {" u16[]", 2},      {" s16[]", 2},       {"_u16[]", 2},    {"_s16[]", 2},
        {"int16_t[]", 2},   {" short[]", 2},     {" u32[]", 4},    {" s32[]", 4},
        {"_u32[]", 4},      {"_s32[]", 4},       {"int32_t[]", 4}, {" int[]", 4},
        {" unsigned[]", 4}, {" pid_t[]", 4},     {" u64[]", 8},    {" s64[]", 8},
        {"_u64[]", 8},      {"_s64[]", 8},       {"int64_t[]", 8}, {" long long[]", 8},
        {" long[]", LONG},  {" size_t[]", LONG},
    };
    if (!(format->flags & TEP_FIELD_IS_DYNAMIC))
        return format->flags & TEP_FIELD_IS_ARRAY ? format->elementsize : 0;
    const size_t length = strlen(format->type);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const size_t wanted = strlen(types[i].ending);
        if (length >= wanted && strcmp(format->type + length - wanted, types[i].ending) == 0)
            return types[i].size != LONG ? types[i].size : tracepoints->long_size;
    }
    return 0;
}

static int visit_array(const struct ptap_tracepoints *tracepoints,
                       const struct tep_format_field *format, const struct ptap_field *array,
                       size_t size, ptap_field_visitor *visit, void *context)
{
    struct cursor cursor = cursor_over(array->data, array->size, tracepoints->swapped);
    int result = visit(&(struct ptap_field){.name = array->name, .kind = PTAP_FIELD_LIST}, context);
    while (result == 0 && cursor_left(&cursor) >= size) {
        const struct ptap_field element = take_integer(&cursor, format, size);
        result = visit(&element, context);
    }
    return result ? result : visit(&(struct ptap_field){.kind = PTAP_FIELD_LIST_END}, context);
}

static const struct tep_event *format_of(const struct ptap_tracepoints *tracepoints,
                                         const struct ptap_record *record)
{
    const bool has_raw = record->type == PERF_RECORD_SAMPLE && record->as.sample->raw;
    return has_raw && record->event != PTAP_NO_EVENT ? find_format(tracepoints, record->attr)
                                                     : NULL;
}

int ptap_tracepoints_visit(const struct ptap_tracepoints *tracepoints,
                           const struct ptap_record *record, ptap_field_visitor *visit,
                           void *context)
{
    const struct tep_event *event = format_of(tracepoints, record);
    int result = 0;
    for (const struct tep_format_field *format = event ? event->format.fields : NULL;
         format && result == 0; format = format->next) {
        struct ptap_field field;
        if (!read_field(tracepoints, format, record->as.sample, &field))
            continue;
        const size_t size = field.kind == PTAP_FIELD_BYTES ? element_size(tracepoints, format) : 0;
        result = size > 1 && is_integer_size(size)
                     ? visit_array(tracepoints, format, &field, size, visit, context)
                     : visit(&field, context);
    }
    return result;
}

static int fail_no_field(const struct tep_event *event, const char *name, struct ptap_error *error)
{
    char names[sizeof error->message] = "";
    for (const struct tep_format_field *format = event->format.fields; format;
         format = format->next) {
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", format->name);
    }
    return fail(error, ENOENT, PTAP_REASON_INVALID_ARGUMENT, "%s:%s has no field %s; it has %s",
                event->system, event->name, name, *names ? names : "none");
}

int ptap_tracepoints_field(struct ptap_tracepoints *tracepoints, const struct ptap_record *record,
                           const char *name, const struct ptap_field **field,
                           struct ptap_error *error)
{
    struct tep_event *event = (struct tep_event *)format_of(tracepoints, record);
    if (!event)
        return fail_invalid(error,
                            "the record has no field %s: it must be a tracepoint's sample, with "
                            "PERF_SAMPLE_RAW and a known format",
                            name);
    const struct tep_format_field *format = tep_find_any_field(event, name);
    if (!format)
        return fail_no_field(event, name, error);
    if (!read_field(tracepoints, format, record->as.sample, &tracepoints->field))
        return fail(error, EBADMSG, PTAP_REASON_MALFORMED_RECORD,
                    "the field %s of %s:%s lies outside the sample's %zu bytes of raw data", name,
                    event->system, event->name, record->as.sample->raw_size);
    *field = &tracepoints->field;
    return 0;
}
