#include "options/habits.h"
#include "options/options.h"

#include <string.h>

static const struct habit {
    const char *commands, *words; /* Each has a space before and after every member. */
    const char *advice;
} habits[] = {
    {"  ", " script ", "use 'perftap export --format script', or 'perftap dump'"},
    {"  ", " evlist buildid-list ", "use 'perftap info -v'"},
    {" stat ", " -x --field-separator ", "use --csv"},
    {" stat ", " -j ", "use --json"},
    {" stat ", " -d --detailed ", "use -M miss-rates"},
    {" stat ", " --topdown ", "use -M topdown"},
    {" stat ", " --timeout ", "use --duration SECONDS"},
    {" stat ", " --interval-print ", "use -I"},
    {" trace record flamegraph view ", " -m --mmap-pages ",
     "use --ring-size, in bytes, such as 8M"},
    {" stat trace record flamegraph view ", " --all-user --all-kernel ",
     "add :u or :k to the event, as in -e cycles:u"},
    {" report ", " --no-children ", "leave it out, since rows are in the order of Self"},
    {" report ", " --children ", "use --sort total"},
    {" report ", " -g -G --call-graph ", "use --callers COUNT, or 'perftap flamegraph'"},
    {" annotate ", " -s --symbol ", "use --function"},
    {" report ", " --header --header-only ", "use 'perftap info'"},
    {" report ", " --csv ", "use --json, or 'perftap export --format csv'"},
    {" report annotate flamegraph view diff export ", " --symfs ", "use --sysroot"},
};

static bool has_member(const char *members, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = members; (at = strchr(at, ' ')); at++)
        if (strncmp(at + 1, word, length) == 0 && at[1 + length] == ' ')
            return true;
    return false;
}

const char *advice_for(const char *command, const char *word)
{
    for (const struct habit *habit = habits; habit < habits + COUNT_OF(habits); habit++)
        if (has_member(habit->commands, command) && has_member(habit->words, word))
            return habit->advice;
    return NULL;
}
