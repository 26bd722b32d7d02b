/* kallsyms has a line for each symbol: ADDRESS TYPE NAME, and [MODULE] after a tab. */
#include "base/limits.h"
#include "stacks/files.h"
#include "stacks/process/kernel.h"

#include <errno.h>
#include <stdlib.h>

enum {
    LINE_SIZE = 1024,
    /* Symbols have no sizes. This keeps the last before a gap from naming all that is in the gap.
     */
    LARGEST_FUNCTION = 128 << 10,
};

static bool is_function(char type, const char *name)
{
    return strchr("tTwW", type) && name[0] != '$' && strcmp(name, "_etext") != 0 &&
           strcmp(name, "_einittext") != 0;
}

static bool add_line(struct kallsyms *kallsyms, char *line)
{
    char *rest;
    struct symbol symbol = {
        .start = strtoull(line, &rest, 16), .size = LARGEST_FUNCTION, .open_ended = true};
    /* kptr_restrict shows every address as 0. */
    if (symbol.start == 0 || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return true;
    const char type = rest[1];
    char *name = rest + 3;
    const size_t length = strcspn(name, "\t ");
    if (!name[length])
        kallsyms->image_end = MAX(kallsyms->image_end, symbol.start);
    name[length] = '\0';
    if (kallsyms->reference && !kallsyms->reference_address &&
        strcmp(name, kallsyms->reference) == 0)
        kallsyms->reference_address = symbol.start;
    if (length > 0 && is_function(type, name)) {
        char *copy = ptap_arena_allocate(&kallsyms->names, length + 1);
        if (!copy)
            return false;
        symbol.name = memcpy(copy, name, length);
    }
    /* perf shows the last of a function's names, which for a system call is the native one. */
    struct symbols *symbols = &kallsyms->symbols;
    if (symbol.name && symbols->list.count > 0 &&
        symbols->list.items[symbols->list.count - 1].start == symbol.start)
        symbols->list.count--;
    return name[0] == '$' || array_push(&symbols->list, symbol);
}

int ptap_kallsyms_read(struct kallsyms *kallsyms, FILE *file)
{
    char line[LINE_SIZE];
    size_t total = 0;
    int result = 0;
    for (bool more = true; more && result == 0 && !kallsyms->is_cancelled;) {
        more = ptap_file_read_line(file, line, sizeof line);
        if ((total += strlen(line) + 1) > LIMIT_SYMBOL_FILE)
            result = -EFBIG;
        else if (!add_line(kallsyms, line))
            result = -ENOMEM;
    }
    if (result < 0 || kallsyms->is_cancelled)
        kallsyms->symbols.list.count = 0;
    ptap_symbols_finish(&kallsyms->symbols);
    return result;
}

void ptap_kallsyms_free(struct kallsyms *kallsyms)
{
    free(kallsyms->symbols.list.items);
    ptap_arena_free(&kallsyms->names);
}
