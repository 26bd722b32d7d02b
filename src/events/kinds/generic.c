/* The events that the kernel itself defines: hardware, cache, software and raw. */
#include "events/parser.h"
#include "events/pmu.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct generic_name {
    const char *name, *alias;
    uint32_t type, config;
    const char *description;
} symbols[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "CPU cycles, at the clock rate of the moment"},
    {"instructions", "", HARDWARE(INSTRUCTIONS), "Instructions completed"},
    {"cache-references", "", HARDWARE(CACHE_REFERENCES),
     "Cache accesses, mostly to the last level"},
    {"cache-misses", "", HARDWARE(CACHE_MISSES), "Cache misses, mostly in the last level"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches completed"},
    {"branch-misses", "", HARDWARE(BRANCH_MISSES), "Branches that were predicted wrongly"},
    {"bus-cycles", "", HARDWARE(BUS_CYCLES), "Cycles of the bus clock"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles spent waiting to fetch and decode"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles spent waiting for data or execution"},
    {"ref-cycles", "", HARDWARE(REF_CPU_CYCLES), "CPU cycles, at a constant clock rate"},

    {"cpu-clock", "", SOFTWARE(CPU_CLOCK), "Nanoseconds by each CPU's timer"},
    {"task-clock", "", SOFTWARE(TASK_CLOCK), "Nanoseconds that the task ran"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults of any kind"},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory"},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for a disk"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times that a task left its CPU"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves of a task to another CPU"},
    {"cgroup-switches", "", PERF_TYPE_SOFTWARE, SOFTWARE_CGROUP_SWITCHES,
     "Switches to a task of another cgroup"},
    {"alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS),
     "Unaligned accesses that the kernel mended"},
    {"emulation-faults", "", SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated"},
    {"bpf-output", "", SOFTWARE(BPF_OUTPUT), "What a BPF program writes to its event"},
    {"dummy", "", SOFTWARE(DUMMY), "Nothing; it carries side-band records"},
};

/* A cache event is CACHE[-OPERATION][-RESULT]. Each table is in the order of the kernel's ids. */
enum { MOST_SPELLINGS = 4, OPERATION_SHIFT = 8, RESULT_SHIFT = 16 };
enum { LOADS = 1 << 0, STORES = 1 << 1, PREFETCHES = 1 << 2 };

struct part {
    const char *spellings[MOST_SPELLINGS];
    const char *meaning;
    unsigned operations; /* Those that a cache has. */
};

static const struct part caches[] = {
    {{"L1-dcache", "l1-d", "l1d", "L1-data"}, "level 1 data cache", LOADS | STORES | PREFETCHES},
    {{"L1-icache", "l1-i", "l1i", "L1-instruction"}, "level 1 code cache", LOADS | PREFETCHES},
    {{"LLC", "L2"}, "last-level cache", LOADS | STORES | PREFETCHES},
    {{"dTLB", "d-tlb", "Data-TLB"}, "data TLB", LOADS | STORES | PREFETCHES},
    {{"iTLB", "i-tlb", "Instruction-TLB"}, "code TLB", LOADS},
    {{"branch", "bpu", "btb", "bpc"}, "branch predictor", LOADS},
    {{"node"}, "local memory node", LOADS | STORES | PREFETCHES},
};

static const struct part operations[] = {
    {{"load", "loads", "read"}, "Loads"},
    {{"store", "stores", "write"}, "Stores"},
    {{"prefetch", "prefetches", "speculative-read", "speculative-load"}, "Prefetches"},
};

static const struct part results[] = {
    {{"refs", "Reference", "ops", "access"}, "reach"},
    {{"misses", "miss"}, "miss"},
};

/* Moves a spelling from the start of `*rest` to the end of `clean`. Returns its row, or -1. */
static int take_part(const struct part *parts, size_t count, const char **rest, char *clean)
{
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < MOST_SPELLINGS && parts[row].spellings[i]; i++) {
            const char *spelling = parts[row].spellings[i];
            const struct text_span start = {*rest, strnlen(*rest, strlen(spelling))};
            const char *end = *rest + start.length;
            const bool goes_on = (*end == '-' || *end == '_') && end[1];
            if (!ptap_span_is(start, spelling) || (*end && !goes_on))
                continue;
            stpcpy(stpcpy(clean + strlen(clean), spelling), goes_on ? "-" : "");
            *rest = end + goes_on;
            return (int)row;
        }
    }
    return -1;
}

static bool find_cache(struct generic *generic, const char *rest)
{
    char *clean = generic->name;
    *clean = '\0';
    const int cache = take_part(caches, COUNT_OF(caches), &rest, clean);
    int operation = take_part(operations, COUNT_OF(operations), &rest, clean);
    const int result = take_part(results, COUNT_OF(results), &rest, clean);
    if (operation < 0)
        operation = take_part(operations, COUNT_OF(operations), &rest, clean);
    operation = MAX(operation, PERF_COUNT_HW_CACHE_OP_READ);
    if (cache < 0 || *rest || !(caches[cache].operations & 1U << operation))
        return false;
    generic->type = PERF_TYPE_HW_CACHE;
    generic->config = (uint64_t)(cache | operation << OPERATION_SHIFT |
                                 MAX(result, PERF_COUNT_HW_CACHE_RESULT_ACCESS) << RESULT_SHIFT);
    return true;
}

static bool find_raw(struct generic *generic, const char *name)
{
    if (tolower((unsigned char)name[0]) != 'r' || !isxdigit((unsigned char)name[1]))
        return false;
    char *end;
    errno = 0;
    generic->type = PERF_TYPE_RAW;
    generic->config = strtoull(name + 1, &end, 16);
    if (*end || errno == ERANGE)
        return false;
    for (size_t i = 0; i == 0 || name[i - 1]; i++)
        generic->name[i] = (char)tolower((unsigned char)name[i]);
    return true;
}

bool ptap_generic_find(struct generic *generic, const char *name)
{
    const struct text_span wanted = span_of(name);
    for (const struct generic_name *symbol = symbols; symbol < symbols + COUNT_OF(symbols);
         symbol++) {
        const bool by_alias = ptap_span_is(wanted, symbol->alias);
        if (!by_alias && !ptap_span_is(wanted, symbol->name))
            continue;
        generic->type = symbol->type;
        generic->config = symbol->config;
        snprintf(generic->name, sizeof generic->name, "%s",
                 by_alias ? symbol->alias : symbol->name);
        return true;
    }
    return find_cache(generic, name) || find_raw(generic, name);
}

int ptap_resolve_generic(struct parser *parser, const struct word *head)
{
    struct generic generic;
    if (!ptap_generic_find(&generic, head->text))
        return 0;
    struct ptap_events *events = parser->events;
    struct ptap_error *error = parser->scanner.error;
    const struct event_entry model = {
        .spec.name = generic.name,
        .attr.attr = {.type = generic.type, .config = generic.config},
        .has_code = true,
    };
    const struct names *cores = NULL;
    int result = generic.type == PERF_TYPE_SOFTWARE ? 0 : parser_hybrid_cores(parser, &cores);
    if (result < 0)
        return result;
    if (!cores || cores->list.count == 0)
        return (result = ptap_events_append(events, &model, error)) < 0 ? result : 1;

    const size_t first = events->entries.count;
    for (size_t i = 0; i < cores->list.count; i++) {
        if ((result = ptap_pmu_append(events, cores->list.items[i], &model, error)) < 0)
            return ptap_scanner_locate(&parser->scanner, head->start, result);
        ptap_pmu_make_generic(events->entries.items[first + i], generic.type, generic.config, true);
    }
    ptap_events_share_counter(events, first);
    return 1;
}

/* TYPE:CONFIG, the two members of the attr by number. */
int ptap_resolve_numbers(struct parser *parser, const struct word *head)
{
    struct scanner ahead = {parser->scanner.text, head->start, NULL};
    uint64_t type, config;
    if (ptap_scanner_number(&ahead, &type) < 0 || type > UINT32_MAX ||
        !ptap_scanner_accept(&ahead, ':') || ptap_scanner_number(&ahead, &config) < 0)
        return 0;
    parser->scanner.at = ahead.at;
    char name[sizeof "4294967295:0xffffffffffffffff"];
    snprintf(name, sizeof name, "%" PRIu64 ":%#" PRIx64, type, config);
    const struct event_entry model = {.spec.name = name,
                                      .attr.attr = {.type = (uint32_t)type, .config = config},
                                      .has_code = true};
    const int result = ptap_events_append(parser->events, &model, parser->scanner.error);
    return result < 0 ? result : 1;
}

static int list_cache(struct visitor *visitor, const struct part *cache, size_t operation,
                      bool misses)
{
    char name[LIMIT_EVENT_WORD], description[LIMIT_EVENT_WORD];
    snprintf(name, sizeof name, "%s-%s%s", cache->spellings[0],
             operations[operation].spellings[misses ? 0 : 1], misses ? "-misses" : "");
    snprintf(description, sizeof description, "%s that %s the %s", operations[operation].meaning,
             results[misses].meaning, cache->meaning);
    return visitor->visit(visitor, &(struct ptap_catalog_entry){name, "", "cache", description});
}

int ptap_list_generic(struct visitor *visitor)
{
    int result = 0;
    for (size_t i = 0; result >= 0 && i < COUNT_OF(symbols); i++) {
        const struct generic_name *symbol = &symbols[i];
        const char *kind = symbol->type == PERF_TYPE_HARDWARE ? "hardware" : "software";
        result = visitor->visit(visitor, &(struct ptap_catalog_entry){symbol->name, symbol->alias,
                                                                      kind, symbol->description});
    }
    for (const struct part *cache = caches; cache < caches + COUNT_OF(caches); cache++)
        for (size_t operation = 0; result >= 0 && operation < COUNT_OF(operations); operation++)
            if (cache->operations & 1U << operation &&
                (result = list_cache(visitor, cache, operation, false)) >= 0)
                result = list_cache(visitor, cache, operation, true);
    return result;
}
