#include "metrics/builtin.h"
#include "events/pmu.h"

#include <perftap/metrics.h>
#include <stdio.h>
#include <stdlib.h>

#define MISS_RATE(name, unit, misses, accesses) \
    { \
        name, unit, "100 * " misses " / " accesses, \
        { \
            "miss-rates" \
        } \
    }

/*
 * Since Ice Lake, and on Atom since Tremont, an event counts each share of the pipeline's slots.
 * Atom has no event for all the slots, so the whole is the sum of the four shares.
 */
#define OF_ALL_SLOTS(slots) \
    "% of slots", "100 * " slots " / (topdown-retiring + topdown-bad-spec + topdown-fe-bound + " \
                  "topdown-be-bound)"
#define LEVEL_1(name, slots) \
    { \
        name, OF_ALL_SLOTS(slots), {"topdown", "topdown-l2"}, "topdown-retiring" \
    }
#define LEVEL_2(name, slots) \
    { \
        name, OF_ALL_SLOTS(slots), {"topdown-l2"}, "topdown-heavy-ops" \
    }

/* From Sandy Bridge to Skylake, the shares are worked out from five events. */
#define OLDER_LEVEL_1(name, slots) \
    { \
        name, "% of slots", "100 * " slots " / topdown-total-slots", {"topdown"}, OLDER_ALIAS \
    }
#define OLDER_ALIAS "topdown-recovery-bubbles"

/* Of the rows with one name, the first that the machine offers is taken. */
static const struct builtin_metric builtins[] = {
    {"ipc", "insn per cycle", "instructions / cycles"},
    {"cpi", "cycles per insn", "cycles / instructions"},
    {"cpus-utilized", "CPUs", "task-clock / elapsed"},
    {"fault-rate", "/sec", "1e9 * page-faults / task-clock"},
    {"frontend-stalls", "% of cycles", "100 * stalled-cycles-frontend / cycles"},
    {"backend-stalls", "% of cycles", "100 * stalled-cycles-backend / cycles"},
    MISS_RATE("branch-miss-rate", "% of branches", "branch-misses", "branches"),
    MISS_RATE("cache-miss-rate", "% of references", "cache-misses", "cache-references"),
    MISS_RATE("l1d-miss-rate", "% of loads", "L1-dcache-load-misses", "L1-dcache-loads"),
    MISS_RATE("llc-miss-rate", "% of loads", "LLC-load-misses", "LLC-loads"),
    MISS_RATE("dtlb-miss-rate", "% of loads", "dTLB-load-misses", "dTLB-loads"),

    LEVEL_1("retiring", "topdown-retiring"),
    LEVEL_1("bad-speculation", "topdown-bad-spec"),
    LEVEL_1("frontend-bound", "topdown-fe-bound"),
    LEVEL_1("backend-bound", "topdown-be-bound"),
    LEVEL_2("heavy-operations", "topdown-heavy-ops"),
    LEVEL_2("light-operations", "(topdown-retiring - topdown-heavy-ops)"),
    LEVEL_2("branch-mispredicts", "topdown-br-mispredict"),
    LEVEL_2("machine-clears", "(topdown-bad-spec - topdown-br-mispredict)"),
    LEVEL_2("fetch-latency", "topdown-fetch-lat"),
    LEVEL_2("fetch-bandwidth", "(topdown-fe-bound - topdown-fetch-lat)"),
    LEVEL_2("memory-bound", "topdown-mem-bound"),
    LEVEL_2("core-bound", "(topdown-be-bound - topdown-mem-bound)"),

    OLDER_LEVEL_1("retiring", "topdown-slots-retired"),
    OLDER_LEVEL_1("bad-speculation",
                  "(topdown-slots-issued - topdown-slots-retired + topdown-recovery-bubbles)"),
    OLDER_LEVEL_1("frontend-bound", "topdown-fetch-bubbles"),
    OLDER_LEVEL_1("backend-bound", "(topdown-total-slots - topdown-slots-issued - "
                                   "topdown-recovery-bubbles - topdown-fetch-bubbles)"),
};

static const char *const set_names[] = {"miss-rates", "topdown", "topdown-l2"};

static bool is_in_set(const struct builtin_metric *metric, struct text_span name)
{
    for (size_t i = 0; i < COUNT_OF(metric->sets); i++)
        if (metric->sets[i] && ptap_span_is(name, metric->sets[i]))
            return true;
    return false;
}

/* With SMT on, the older events count a whole core, and so say nothing of one of its threads. */
static bool offers(const char *pmu, const char *alias)
{
    char *terms;
    const bool is_offered =
        ptap_pmu_read_alias(&terms, pmu, alias, NULL) >= 0 && !strstr(terms, "any=1");
    free(terms);
    return is_offered;
}

/* Returns how many types of core have `alias`. If some of them lack it, it stores the last that
 * has. */
static size_t count_offers(const struct names *cores, const char *alias,
                           struct builtin_choice *choice)
{
    if (cores->list.count == 0)
        return offers("cpu", alias);
    size_t count = 0;
    const char *last = "";
    for (size_t i = 0; i < cores->list.count; i++)
        if (offers(cores->list.items[i], alias) && ++count)
            last = cores->list.items[i];
    if (count > 0 && count < cores->list.count)
        snprintf(choice->pmu, sizeof choice->pmu, "%s", last);
    return count;
}

static bool has_chosen(const struct builtin_choice *choice, const char *name)
{
    for (size_t i = 0; i < choice->count; i++)
        if (strcmp(choice->metrics[i]->name, name) == 0)
            return true;
    return false;
}

/* Returns a metric that was asked for and is not offered, or NULL. */
static const char *choose_rows(struct builtin_choice *choice, struct text_span name,
                               const struct names *cores)
{
    const struct builtin_metric *end = builtins + COUNT_OF(builtins);
    for (const struct builtin_metric *row = builtins; row < end; row++) {
        choice->is_set |= is_in_set(row, name);
        if ((ptap_span_is(name, row->name) || is_in_set(row, name)) &&
            !has_chosen(choice, row->name) &&
            (!row->needs || count_offers(cores, row->needs, choice) > 0))
            choice->metrics[choice->count++] = row;
    }
    for (const struct builtin_metric *row = builtins; row < end; row++)
        if ((ptap_span_is(name, row->name) || is_in_set(row, name)) &&
            !has_chosen(choice, row->name))
            return row->needs;
    return NULL;
}

static bool needs_aliases(struct text_span name)
{
    for (const struct builtin_metric *row = builtins; row < builtins + COUNT_OF(builtins); row++)
        if (row->needs && (ptap_span_is(name, row->name) || is_in_set(row, name)))
            return true;
    return false;
}

int ptap_builtin_choose(struct builtin_choice *choice, struct text_span name,
                        struct ptap_error *error)
{
    *choice = (struct builtin_choice){0};
    struct names cores = {0};
    const int result = needs_aliases(name) ? ptap_pmu_hybrid_cores(&cores, error) : 0;
    const char *missing = result < 0 ? NULL : choose_rows(choice, name, &cores);
    ptap_names_free(&cores);
    if (!missing)
        return result;
    return fail(
        error, EOPNOTSUPP, PTAP_REASON_UNSUPPORTED,
        "%.*s needs the event %s, which this machine's PMU does not offer; level 1 takes an "
        "Intel CPU (before Ice Lake, with SMT off), and level 2 Golden Cove or later",
        SPAN_ARGUMENTS(name), missing);
}

static bool is_first_of_name(const struct builtin_metric *metric)
{
    for (const struct builtin_metric *row = builtins; row < metric; row++)
        if (strcmp(row->name, metric->name) == 0)
            return false;
    return true;
}

const char *ptap_metrics_known(size_t index)
{
    for (const struct builtin_metric *row = builtins; row < builtins + COUNT_OF(builtins); row++)
        if (is_first_of_name(row) && index-- == 0)
            return row->name;
    return index < COUNT_OF(set_names) ? set_names[index] : NULL;
}
