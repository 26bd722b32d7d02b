/* The fixed fields of perf's own records, after <perf/event.h> in Linux's tools/lib/perf. */
#include "base/array.h"
#include "file/format.h"
#include "file/layouts.h"

#include <perftap/reader.h>

enum { MOST_FIELDS = 11 };

struct own_field {
    const char *name; /* NULL for padding. */
    uint8_t size;     /* For text, 0 is the rest of the record. */
    uint8_t kind;
};

#define U(name, size) \
    { \
        name, size, PTAP_FIELD_UNSIGNED \
    }
#define S(name, size) \
    { \
        name, size, PTAP_FIELD_SIGNED \
    }
#define HEX(name, size) \
    { \
        name, size, PTAP_FIELD_HEX \
    }
#define TEXT(name, size) \
    { \
        name, size, PTAP_FIELD_TEXT \
    }
#define BYTES(name, size) \
    { \
        name, size, PTAP_FIELD_BYTES \
    }

static void turn_words(struct cursor *rest)
{
    turn_rest(rest, sizeof(uint64_t));
}

static void turn_threads(struct cursor *rest)
{
    enum { COMM_SIZE = 16 };
    while (cursor_left(rest) > 0) {
        turn_unsigned(rest, sizeof(uint64_t));
        cursor_bytes(rest, COMM_SIZE);
    }
}

static void turn_cpu_map(struct cursor *rest)
{
    enum { CPU_MASK = 1, CPU_RANGE = 2 };
    const uint64_t form = turn_unsigned(rest, sizeof(uint16_t));
    size_t width = sizeof(uint16_t);
    if (form == CPU_RANGE)
        cursor_bytes(rest, 2);
    if (form == CPU_MASK) {
        turn_unsigned(rest, sizeof(uint16_t));
        width = turn_unsigned(rest, sizeof(uint16_t)) == 8 ? 8 : 4;
        cursor_bytes(rest, width - 4);
    }
    turn_rest(rest, width);
}

/* `type`, `size` and `id` mean other things beside these fields, so some names are longer. */
static const struct own_layout {
    uint32_t type;
    struct own_field fields[MOST_FIELDS];
    void (*turn_rest)(struct cursor *rest);
} layouts[] = {
    {PTAP_RECORD_HEADER_ATTR, {U("attr_type", 4), U("attr_size", 4), HEX("config", 8)}},
    {PTAP_RECORD_HEADER_EVENT_TYPE, {U("event_id", 8), TEXT("name", 0)}},
    {PTAP_RECORD_HEADER_TRACING_DATA, {U("data_size", 4)}},
    {PTAP_RECORD_HEADER_BUILD_ID,
     {S("pid", 4), BYTES("build_id", 20), BYTES(NULL, 4), TEXT("filename", 0)}},
    {PTAP_RECORD_ID_INDEX, {U("nr", 8)}, turn_words},
    {PTAP_RECORD_AUXTRACE_INFO, {U("auxtrace_type", 4), U(NULL, 4)}, turn_words},
    {PTAP_RECORD_AUXTRACE,
     {U("data_size", 8), U("aux_offset", 8), HEX("reference", 8), U("idx", 4), S("tid", 4),
      S("cpu", 4)}},
    {PTAP_RECORD_AUXTRACE_ERROR,
     {U("error_type", 4), U("code", 4), S("cpu", 4), S("pid", 4), S("tid", 4), U("fmt", 4),
      HEX("ip", 8)}},
    {PTAP_RECORD_THREAD_MAP, {U("nr", 8)}, turn_threads},
    {PTAP_RECORD_CPU_MAP, {{0}}, turn_cpu_map},
    {PTAP_RECORD_STAT_CONFIG, {U("nr", 8)}, turn_words},
    {PTAP_RECORD_STAT,
     {U("id", 8), S("cpu", 4), S("thread", 4), U("val", 8), U("ena", 8), U("run", 8)}},
    {PTAP_RECORD_STAT_ROUND, {U("round_type", 8), U("time", 8)}},
    {PTAP_RECORD_EVENT_UPDATE, {U("update_type", 8), U("id", 8)}},
    {PTAP_RECORD_TIME_CONV,
     {U("time_shift", 8), U("time_mult", 8), U("time_zero", 8), U("time_cycles", 8),
      HEX("time_mask", 8), U("cap_user_time_zero", 1), U("cap_user_time_short", 1)}},
    {PTAP_RECORD_HEADER_FEATURE, {U("feat_id", 8)}},
};

static const struct own_layout *find_layout(uint32_t type)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].type == type)
            return &layouts[i];
    return NULL;
}

static bool is_integer(const struct own_field *field)
{
    return field->kind != PTAP_FIELD_TEXT && field->kind != PTAP_FIELD_BYTES;
}

static void turn_attr_record(void *body, size_t size)
{
    struct cursor cursor = cursor_over(body, size, true), ids = cursor;
    cursor_u32(&cursor);
    const uint32_t claimed = cursor_u32(&cursor), attr_size = MAX(claimed, PERF_ATTR_SIZE_VER0);
    if (cursor_bytes(&ids, attr_size))
        ptap_turn_attr(body, attr_size);
    turn_words(&ids);
}

void ptap_turn_own_record(uint32_t type, void *body, size_t size, uint64_t cpus)
{
    const struct own_layout *layout = find_layout(type);
    if (type == PTAP_RECORD_HEADER_ATTR)
        turn_attr_record(body, size);
    if (type == PTAP_RECORD_HEADER_ATTR || !layout)
        return;
    struct cursor cursor = cursor_over(body, size, true);
    for (const struct own_field *field = layout->fields; field->size > 0; field++) {
        if (is_integer(field))
            turn_unsigned(&cursor, field->size);
        else
            cursor_bytes(&cursor, field->size);
    }
    if (cursor.failed)
        return;
    if (layout->turn_rest)
        layout->turn_rest(&cursor);
    else if (type == PTAP_RECORD_HEADER_FEATURE)
        ptap_turn_feature(load_u64(body), (void *)cursor.at, cursor_left(&cursor), cpus);
    else if (type == PTAP_RECORD_EVENT_UPDATE && load_u64(body) == EVENT_UPDATE_CPUS)
        turn_cpu_map(&cursor);
    else if (type == PTAP_RECORD_EVENT_UPDATE && load_u64(body) == EVENT_UPDATE_SCALE)
        turn_words(&cursor);
}

static struct ptap_field read_field(struct cursor *body, const struct own_field *own)
{
    struct ptap_field field = {.name = own->name, .kind = own->kind};
    if (is_integer(own)) {
        field.value = cursor_unsigned(body, own->size);
        if (own->kind == PTAP_FIELD_SIGNED)
            field.value = (uint64_t)(int32_t)field.value;
        return field;
    }
    field.size = own->size > 0 ? own->size : cursor_left(body);
    field.data = cursor_bytes(body, field.size);
    if (own->kind == PTAP_FIELD_TEXT && field.data)
        field.size = strnlen(field.data, field.size);
    return field;
}

int ptap_reader_visit(const struct ptap_record *record, ptap_field_visitor *visit, void *context)
{
    const struct own_layout *layout =
        record->type < PTAP_RECORD_USER_TYPE_START ? NULL : find_layout(record->type);
    if (!layout)
        return 0;
    struct cursor body = cursor_over(record->bytes, record->size, false);
    cursor_bytes(&body, RECORD_HEADER_SIZE);
    int result = 0;
    for (const struct own_field *own = layout->fields; result == 0 && (own->name || own->size);
         own++) {
        const struct ptap_field field = read_field(&body, own);
        if (field.name && !body.failed)
            result = visit(&field, context);
    }
    return result;
}
