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

/* A map that was written anew mostly repeats the one before it. */
static bool add_load(struct jit_log *log, struct jit_load load)
{
    const size_t earlier = (size_t)map_get(&log->load_by_address, load.start);
    if (earlier && log->loads.items[earlier - 1].name == load.name &&
        log->loads.items[earlier - 1].size == load.size)
        return true;
    return jit_log_add(log, load) &&
           (!log->was_rewritten ||
            ptap_map_put(&log->load_by_address, load.start, log->loads.count));
}

static bool add_line(struct jit_log *log, char *line, struct arena *store)
{
    struct jit_load load = {0};
    if (!parse_number(&line, &load.start) || !parse_number(&line, &load.size))
        return true;
    line += strspn(line, " \t");
    return !*line || ((load.name = ptap_arena_string(store, line)) && add_load(log, load));
}

static uint64_t hash_line(const char *line)
{
    return ptap_hash_bytes(0, line, strlen(line));
}

/* Most runtimes add to their map, but a JVM writes all of it each time that it is asked. */
static bool start_over(struct jit_log *log)
{
    log->position = log->line_count = 0;
    for (size_t i = 0; !log->was_rewritten && i < log->loads.count; i++)
        if (!ptap_map_put(&log->load_by_address, log->loads.items[i].start, i + 1))
            return false;
    log->was_rewritten = true;
    return true;
}

int ptap_perf_map_read(struct jit_log *log, FILE *file, struct arena *store)
{
    char line[LIMIT_SYMBOL_NAME];
    const bool goes_on =
        log->position == 0 ||
        (fseeko(file, (off_t)log->last_line_position, SEEK_SET) == 0 &&
         ptap_file_read_line(file, line, sizeof line) && hash_line(line) == log->last_line_hash);
    if (!goes_on && !start_over(log))
        return -ENOMEM;
    if (fseeko(file, (off_t)log->position, SEEK_SET) < 0)
        return 0;
    for (bool whole = true; whole && !jit_log_is_full(log);) {
        /* A last line with no newline counts, but is read again in case it was half written. */
        if ((whole = ptap_file_read_line(file, line, sizeof line))) {
            log->last_line_position = log->position;
            log->last_line_hash = hash_line(line);
            log->position = (uint64_t)ftello(file);
            log->line_count++;
        }
        if (!add_line(log, line, store))
            return -ENOMEM;
    }
    return 0;
}
