/* A perf map has a line for each function: START SIZE NAME, with the numbers in hexadecimal. */
#include "base/limits.h"
#include "stacks/files.h"
#include "stacks/symbols/jit.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

static bool parse_number(char **text, uint64_t *number)
{
    char *start = *text + strspn(*text, " \t");
    *number = strtoull(start, text, 16);
    return isxdigit((unsigned char)*start) && isblank((unsigned char)**text);
}

static bool add_line(struct jit_log *log, char *line, struct arena *store)
{
    struct jit_load load = {0};
    if (!parse_number(&line, &load.start) || !parse_number(&line, &load.size))
        return true;
    line += strspn(line, " \t");
    return !*line ||
           ((load.name = ptap_arena_string(store, line)) && array_push(&log->loads, load));
}

int ptap_perf_map_read(struct jit_log *log, FILE *file, struct arena *store)
{
    char line[LIMIT_SYMBOL_NAME];
    if (fseeko(file, (off_t)log->position, SEEK_SET) < 0)
        return 0;
    for (bool whole = true; whole && log->loads.count < LIMIT_JIT_SYMBOLS;) {
        /* A last line with no newline counts, but is read again in case it was half written. */
        if ((whole = ptap_file_read_line(file, line, sizeof line)))
            log->position = (uint64_t)ftello(file);
        if (!add_line(log, line, store))
            return -ENOMEM;
    }
    return 0;
}
