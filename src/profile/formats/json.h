/* Short forms of yajl's generator. Its calls fail only for misuse, so nothing looks at them. */
#ifndef PROFILE_FORMATS_JSON_H
#define PROFILE_FORMATS_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <yajl/yajl_gen.h>

/* Returns a generator that hands its text to `print`, or NULL when out of memory. */
static inline yajl_gen json_open(yajl_print_t print, void *context)
{
    yajl_gen json = yajl_gen_alloc(NULL);
    if (json)
        yajl_gen_config(json, yajl_gen_print_callback, print, context);
    return json;
}

/* A `print` for a FILE that is locked. */
static inline void json_to_file(void *file, const char *text, size_t size)
{
    fwrite_unlocked(text, 1, size, file);
}

static inline void json_text(yajl_gen json, const char *text)
{
    yajl_gen_string(json, (const unsigned char *)text, strlen(text));
}

static inline void json_text_member(yajl_gen json, const char *name, const char *text)
{
    json_text(json, name);
    json_text(json, text);
}

static inline void json_integer_member(yajl_gen json, const char *name, long long value)
{
    json_text(json, name);
    yajl_gen_integer(json, value);
}

static inline void json_bool_member(yajl_gen json, const char *name, bool value)
{
    json_text(json, name);
    yajl_gen_bool(json, value);
}

/* Writes a value that is JSON already. */
static inline void json_literal(yajl_gen json, const char *literal)
{
    yajl_gen_number(json, literal, strlen(literal));
}

static inline void json_literal_member(yajl_gen json, const char *name, const char *literal)
{
    json_text(json, name);
    json_literal(json, literal);
}

/* These start a member that is an array or an object. */
static inline void json_open_array(yajl_gen json, const char *name)
{
    json_text(json, name);
    yajl_gen_array_open(json);
}

static inline void json_open_object(yajl_gen json, const char *name)
{
    json_text(json, name);
    yajl_gen_map_open(json);
}

#endif
