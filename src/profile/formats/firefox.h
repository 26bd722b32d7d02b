/* What the two halves of the Firefox Profiler's format share. Its tables are objects of columns. */
#ifndef PROFILE_FORMATS_FIREFOX_H
#define PROFILE_FORMATS_FIREFOX_H

#include "base/clock.h"
#include "profile/formats/format.h"
#include "profile/formats/json.h"
#include "profile/views/timeline.h"

#include <inttypes.h>

struct firefox {
    yajl_gen json;
    const struct output *output;
    struct timeline timeline;
    uint64_t interval; /* Nanoseconds between samples. */
    bool has_cpu_time;
};

int ptap_firefox_put_threads(const struct firefox *firefox, struct ptap_error *error);

static inline void open_table(yajl_gen json, const char *name, size_t length)
{
    json_open_object(json, name);
    json_integer_member(json, "length", (long long)length);
}

/* `put_cell` writes the cell of row `i`. */
#define PUT_COLUMN(json, name, length, put_cell) \
    do { \
        json_open_array(json, name); \
        for (size_t i = 0; i < (length); i++) \
            (put_cell); \
        yajl_gen_array_close(json); \
    } while (0)

static inline void put_constant(yajl_gen json, const char *name, size_t length, const char *literal)
{
    PUT_COLUMN(json, name, length, json_literal(json, literal));
}

static inline void put_sequence(yajl_gen json, const char *name, size_t length, size_t first)
{
    PUT_COLUMN(json, name, length, yajl_gen_integer(json, (long long)(first + i)));
}

/* From whole numbers, since the host program's locale may have another decimal point. */
static inline void put_milliseconds(yajl_gen json, uint64_t nanoseconds)
{
    char text[sizeof "18446744073709.551615"];
    snprintf(text, sizeof text, "%" PRIu64 ".%06" PRIu64, nanoseconds / NS_PER_MS,
             nanoseconds % NS_PER_MS);
    json_literal(json, text);
}

static inline void milliseconds_member(yajl_gen json, const char *name, uint64_t nanoseconds)
{
    json_text(json, name);
    put_milliseconds(json, nanoseconds);
}

#endif
