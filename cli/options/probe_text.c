#include "options/probe_text.h"
#include "options/options.h"
#include "print/message.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if PERFTAP_PROFILE
#include <perftap/stacks.h>

#define SPACES " \t\n"

/* Steps over quoted text, or else up to one of `stops`, and returns it as a string to free. */
static char *take(const char **at, const char *stops)
{
    const char *start = *at + strspn(*at, SPACES);
    if (*start == '\'' || *start == '"') {
        const char *end = strchrnul(start + 1, *start);
        *at = *end ? end + 1 + strspn(end + 1, SPACES) : end;
        return allocated(strndup(start + 1, (size_t)(end - start - 1)));
    }
    size_t length = strcspn(start, stops);
    *at = start + length;
    while (length > 0 && isspace((unsigned char)start[length - 1]))
        length--;
    return allocated(strndup(start, length));
}

/* Returns where a probe's function ends and gives its offset, or returns NULL if it names none. */
static const char *locate(const char *event, uint64_t *offset)
{
    const size_t length = strcspn(event, ":,");
    if (event[length] != ':' ||
        !(is_word(event, length, "uprobe") || is_word(event, length, "uretprobe")))
        return NULL;
    const char *at = event + length + 1;
    char *path = take(&at, ":,}"), *function = NULL;
    if (*at == ':') {
        at++;
        function = take(&at, "@:,/}");
    }
    const bool is_named = function && *function && !isdigit((unsigned char)*function) && *at != '@';
    struct ptap_error error;
    const int result = is_named ? ptap_function_offset(path, function, offset, &error) : 0;
    free(path);
    free(function);
    if (result < 0)
        exit(report_error(&error));
    return is_named ? at : NULL;
}

char *locate_probed_functions(const char *text)
{
    char *located = NULL;
    size_t size;
    FILE *stream = allocated(open_memstream(&located, &size));
    while (*text) {
        uint64_t offset = 0;
        const char *end = locate(text, &offset);
        if (end) {
            fprintf(stream, "%.*s@%#" PRIx64, (int)(end - text), text, offset);
            text = end;
        }
        const size_t rest = strcspn(text, ",{");
        text += fwrite(text, 1, rest + (text[rest] != '\0'), stream);
        if (ferror(stream))
            allocated(NULL);
    }
    fclose(stream);
    return allocated(located);
}

#else

char *locate_probed_functions(const char *text)
{
    return allocated(strdup(text));
}

#endif
