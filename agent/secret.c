#include "secret.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define BEARER "Bearer "

static bool starts_with(const char *at, const char *end, const char *word)
{
    return (size_t)(end - at) >= strlen(word) && strncasecmp(at, word, strlen(word)) == 0;
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && isspace((unsigned char)*at))
        at++;
    return at;
}

const char *parse_secret(struct secret *secret, const char *bytes, size_t size)
{
    const char *at = bytes, *end = bytes + size;
    if (size >= sizeof secret->text)
        return "it is too long for a secret";
    if (memchr(bytes, '\0', size))
        return "it is UTF-16 or no text at all; save it as UTF-8";
    at = skip_spaces(at + (starts_with(at, end, UTF8_MARK) ? strlen(UTF8_MARK) : 0), end);
    while (end > at && isspace((unsigned char)end[-1]))
        end--;
    const bool is_bearer = starts_with(at, end, BEARER);
    at = is_bearer ? skip_spaces(at + strlen(BEARER), end) : at;
    snprintf(secret->text, sizeof secret->text, "%.*s", (int)(end - at), at);
    secret->is_password = !is_bearer && strchr(secret->text, ':');
    if (at == end)
        return "it is empty";
    if (strpbrk(secret->text, "\r\n"))
        return "it has more than one line";
    for (; at < end; at++)
        if (iscntrl((unsigned char)*at) || (!secret->is_password && !isgraph((unsigned char)*at)))
            return secret->is_password ? "it has a control character"
                                       : "a token has no spaces, and nothing but ASCII";
    return NULL;
}

const char *read_secret(struct secret *secret, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return strerror(errno);
    char bytes[SECRET_SIZE];
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    const char *problem = ferror(file) ? strerror(errno) : parse_secret(secret, bytes, size);
    fclose(file);
    return problem;
}
