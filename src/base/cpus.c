#include "base/error.h"
#include "base/limits.h"

#include <ctype.h>
#include <perftap/text.h>
#include <stdbool.h>
#include <stdlib.h>

static const char *skip_spaces(const char *at)
{
    while (isspace((unsigned char)*at))
        at++;
    return at;
}

static int parse_cpu(const char *text, const char **at, int *cpu, struct ptap_error *error)
{
    const char *start = skip_spaces(*at);
    if (!isdigit((unsigned char)*start))
        return fail_at(error, EINVAL, PTAP_REASON_SYNTAX, (uint64_t)(start - text),
                       "'%s' is not a list of CPUs; write it like 0,2-5", text);
    char *end;
    const unsigned long number = strtoul(start, &end, 10);
    if (number >= LIMIT_CPUS)
        return fail_limit(error, "CPU %.*s is past the limit of %d CPUs", (int)(end - start), start,
                          LIMIT_CPUS);
    *cpu = (int)number;
    *at = skip_spaces(end);
    return 0;
}

static int parse_range(const char *text, const char **at, bool *listed, struct ptap_error *error)
{
    int first, last;
    int result = parse_cpu(text, at, &first, error);
    if (result < 0)
        return result;
    last = first;
    if (**at == '-') {
        ++*at;
        if ((result = parse_cpu(text, at, &last, error)) < 0)
            return result;
    }
    if (last < first)
        return fail_at(error, EINVAL, PTAP_REASON_SYNTAX, (uint64_t)(*at - text),
                       "the CPUs %d-%d run backwards; write %d-%d", first, last, last, first);
    for (int cpu = first; cpu <= last; cpu++)
        listed[cpu] = true;
    return 0;
}

int ptap_cpus_parse(const char *text, int *cpus, size_t capacity, struct ptap_error *error)
{
    bool listed[LIMIT_CPUS] = {false};
    for (const char *at = skip_spaces(text); *at;) {
        const int result = parse_range(text, &at, listed, error);
        if (result < 0)
            return result;
        if (*at == ',')
            at = skip_spaces(at + 1);
    }
    size_t count = 0;
    for (int cpu = 0; cpu < LIMIT_CPUS; cpu++) {
        if (listed[cpu] && count < capacity)
            cpus[count] = cpu;
        count += listed[cpu];
    }
    return (int)count;
}
