/* JSON, a value to a line. `key` is NULL at the top and within a list. */
#ifndef CLI_PRINT_JSON_H
#define CLI_PRINT_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json;

struct json *json_open(FILE *stream);
void json_close(struct json *json);

/* Ending the outermost object or list ends the line. */
void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_list(struct json *json, const char *key);
void json_end_list(struct json *json);

void json_null(struct json *json, const char *key);
void json_bool(struct json *json, const char *key, bool value);
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
/* null for PTAP_UNKNOWN. */
void json_figure(struct json *json, const char *key, uint64_t value);
/* null unless it is finite. */
void json_double(struct json *json, const char *key, double value);
/* A string such as "0x7f00", since many readers would round so large a number. */
void json_hex(struct json *json, const char *key, uint64_t value);
/* Any bytes: those that are not UTF-8 become the text \xNN. null for NULL. */
void json_string(struct json *json, const char *key, const char *text);
void json_text(struct json *json, const char *key, const char *text, size_t size);
/* A string of two hex digits a byte. */
void json_bytes(struct json *json, const char *key, const void *bytes, size_t size);

#endif
