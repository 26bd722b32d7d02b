#include "file/labels.h"
#include "base/array.h"
#include "base/error.h"

#include <endian.h>
#include <fnmatch.h>
#include <perftap/text.h>
#include <stdio.h>

enum { LINE_SIZE = LIMIT_LABEL_KEY + LIMIT_LABEL_VALUE + sizeof "=\n" };

/* The names that Prometheus, Pyroscope and Parca all take. */
static bool is_valid_key(const char *key, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        const char letter = (char)(key[i] | ('a' - 'A'));
        if ((letter < 'a' || letter > 'z') && key[i] != '_' &&
            (i == 0 || key[i] < '0' || key[i] > '9'))
            return false;
    }
    return size > 0 && size <= LIMIT_LABEL_KEY && (size < 2 || memcmp(key, "__", 2) != 0);
}

static bool is_reserved_key(const char *key, size_t size)
{
    static const char *const keys[] = {"thread", "process", "pid", "tid"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strlen(keys[i]) == size && memcmp(keys[i], key, size) == 0)
            return true;
    return false;
}

/* Returns where the line of `key` starts, or else the end. */
static size_t find_line(const char *labels, const char *key, size_t size)
{
    const char *line = labels;
    while (*line && (strncmp(line, key, size) != 0 || line[size] != '='))
        line = strchr(line, '\n') + 1;
    return (size_t)(line - labels);
}

int ptap_labels_set(char labels[LIMIT_LABELS_SIZE], const char *key, size_t key_size,
                    const char *value, size_t value_size, struct ptap_error *error)
{
    const int shown = (int)MIN(key_size, LIMIT_LABEL_KEY);
    if (!is_valid_key(key, key_size))
        return fail_invalid(error,
                            "\"%.*s\" cannot name a label; use up to %d letters, digits and _, and "
                            "start with neither a digit nor __",
                            shown, key, LIMIT_LABEL_KEY);
    if (is_reserved_key(key, key_size))
        return fail_invalid(error, "each sample has its own label \"%.*s\"; choose another name",
                            shown, key);
    char line[LINE_SIZE] = "";
    if (value && value_size > 0) {
        char escaped[LIMIT_LABEL_VALUE + 1];
        if (ptap_text_escape(escaped, sizeof escaped, value, value_size, 0) >= sizeof escaped)
            return fail_limit(error, "the value of the label \"%.*s\" is longer than %d bytes",
                              shown, key, LIMIT_LABEL_VALUE);
        snprintf(line, sizeof line, "%.*s=%s\n", shown, key, escaped);
    }
    char *place = labels + find_line(labels, key, key_size);
    const char *rest = *place ? strchr(place, '\n') + 1 : place;
    const size_t size = strlen(line), rest_size = strlen(rest) + 1;
    if ((size_t)(place - labels) + size + rest_size > LIMIT_LABELS_SIZE)
        return fail_limit(error, "the labels take more than %d bytes", LIMIT_LABELS_SIZE);
    memmove(place + size, rest, rest_size);
    memcpy(place, line, size); /* NOLINT(bugprone-not-null-terminated-result): the rest follows. */
    return 0;
}

void ptap_labels_merge(char labels[LIMIT_LABELS_SIZE], const char *text, size_t size)
{
    const char *last = text + size;
    for (const char *end; text < last && (end = memchr(text, '\n', (size_t)(last - text)));
         text = end + 1) {
        const char *sign = memchr(text, '=', (size_t)(end - text));
        if (sign)
            ptap_labels_set(labels, text, (size_t)(sign - text), sign + 1, (size_t)(end - sign - 1),
                            NULL);
    }
}

static const char *copy_line(char line[LINE_SIZE], const char *text)
{
    snprintf(line, LINE_SIZE, "%.*s", (int)strcspn(text, "\n"), text);
    return line;
}

bool ptap_labels_match(const char *labels, const char *patterns)
{
    for (char wanted[LINE_SIZE], found[LINE_SIZE]; *patterns;
         patterns = strchr(patterns, '\n') + 1) {
        copy_line(found, labels + find_line(labels, patterns, strcspn(patterns, "=")));
        if (strcmp(copy_line(wanted, patterns), found) != 0 &&
            fnmatch(wanted, found, FNM_NOESCAPE) != 0)
            return false;
    }
    return true;
}

void ptap_labels_encode(void *room, uint64_t time, uint32_t pid, const char *labels)
{
    const size_t size = strlen(labels);
    const struct {
        uint64_t time;
        uint32_t pid, size;
    } fixed = {htole64(time), htole32(pid), htole32((uint32_t)size)};
    const struct own_record_head head = own_record_head(OWN_KIND_LABELS, sizeof fixed + size);
    memset(room, 0, head.header.size);
    char *text = mempcpy(mempcpy(room, &head, sizeof head), &fixed, sizeof fixed);
    memcpy(text, labels, size); /* NOLINT(bugprone-not-null-terminated-result): it has a size. */
}

bool ptap_labels_decode(const void *bytes, uint32_t type, size_t size, uint32_t *pid,
                        char labels[LIMIT_LABELS_SIZE])
{
    struct cursor body;
    if (!own_timed_body(bytes, type, size, OWN_KIND_LABELS, &body))
        return false;
    cursor_u64(&body);
    *pid = cursor_u32(&body);
    const uint32_t text_size = cursor_u32(&body);
    const char *text = cursor_bytes(&body, text_size);
    labels[0] = '\0';
    if (!body.failed)
        ptap_labels_merge(labels, text, MIN(text_size, LIMIT_LABELS_SIZE));
    return !body.failed;
}
