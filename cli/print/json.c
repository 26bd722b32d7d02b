#include "print/json.h"
#include "print/message.h"
#include "print/output.h"

#include <math.h>
#include <perftap/text.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_gen.h>

struct json {
    yajl_gen generator;
    FILE *stream;
    size_t depth;
};

static void write_piece(void *stream, const char *piece, size_t size)
{
    if (size == 1)
        putc_unlocked(*piece, stream);
    else
        fwrite_unlocked(piece, 1, size, stream);
}

struct json *json_open(FILE *stream)
{
    struct json *json = allocated(malloc(sizeof *json));
    *json = (struct json){.generator = allocated(yajl_gen_alloc(NULL)), .stream = stream};
    yajl_gen_config(json->generator, yajl_gen_print_callback, write_piece, stream);
    return json;
}

void json_close(struct json *json)
{
    if (json)
        yajl_gen_free(json->generator);
    free(json);
}

static bool is_ascii(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] < ' ' || text[i] > '~')
            return false;
    return true;
}

static void put_string(struct json *json, const char *text, size_t size)
{
    char *escaped =
        is_ascii(text, size) ? NULL : escape_text(text, size, PTAP_ESCAPE_KEEP_CONTROLS);
    yajl_gen_string(json->generator, (const unsigned char *)(escaped ? escaped : text),
                    escaped ? strlen(escaped) : size);
    free(escaped);
}

static yajl_gen after_key(struct json *json, const char *key)
{
    if (key)
        put_string(json, key, strlen(key));
    return json->generator;
}

static void put_number(struct json *json, const char *key, const char *digits)
{
    yajl_gen_number(after_key(json, key), digits, strlen(digits));
}

static void leave(struct json *json)
{
    if (--json->depth == 0)
        yajl_gen_reset(json->generator, "\n");
}

void json_begin_object(struct json *json, const char *key)
{
    yajl_gen_map_open(after_key(json, key));
    json->depth++;
}

void json_end_object(struct json *json)
{
    yajl_gen_map_close(json->generator);
    leave(json);
}

void json_begin_list(struct json *json, const char *key)
{
    yajl_gen_array_open(after_key(json, key));
    json->depth++;
}

void json_end_list(struct json *json)
{
    yajl_gen_array_close(json->generator);
    leave(json);
}

void json_null(struct json *json, const char *key)
{
    yajl_gen_null(after_key(json, key));
}

void json_bool(struct json *json, const char *key, bool value)
{
    yajl_gen_bool(after_key(json, key), value);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    char room[NUMBER_ROOM];
    put_number(json, key, format_decimal(room, value));
}

void json_signed(struct json *json, const char *key, int64_t value)
{
    char room[NUMBER_ROOM];
    put_number(json, key, format_signed(room, value));
}

void json_figure(struct json *json, const char *key, uint64_t value)
{
    if (value == PTAP_UNKNOWN)
        json_null(json, key);
    else
        json_unsigned(json, key, value);
}

void json_double(struct json *json, const char *key, double value)
{
    /* yajl's own way prints 20 digits, of which the last five are noise. */
    char digits[NUMBER_ROOM];
    snprintf(digits, sizeof digits, "%.15g", value);
    if (isfinite(value))
        put_number(json, key, digits);
    else
        json_null(json, key);
}

void json_hex(struct json *json, const char *key, uint64_t value)
{
    char room[NUMBER_ROOM];
    json_string(json, key, format_hex(room, value));
}

void json_string(struct json *json, const char *key, const char *text)
{
    if (text)
        json_text(json, key, text, strlen(text));
    else
        json_null(json, key);
}

void json_text(struct json *json, const char *key, const char *text, size_t size)
{
    after_key(json, key);
    put_string(json, text, size);
}

void json_bytes(struct json *json, const char *key, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    unsigned char *text = allocated(malloc(2 * size + 1));
    for (size_t i = 0; i < size; i++) {
        text[2 * i] = (unsigned char)digits[((const uint8_t *)bytes)[i] >> 4];
        text[2 * i + 1] = (unsigned char)digits[((const uint8_t *)bytes)[i] & 0xf];
    }
    yajl_gen_string(after_key(json, key), text, 2 * size);
    free(text);
}
