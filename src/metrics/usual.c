/* The figure that goes beside a count, from whatever else was counted. */
#include "base/array.h"
#include "base/clock.h"
#include "metrics/arithmetic.h"

static const struct usual_ratio {
    uint32_t part, whole;
    double factor;
    const char *unit;
} hardware_ratios[] = {
    {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, 1, "insn per cycle"},
    {PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100, "% of branches"},
    {PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, 100, "% of references"},
    {PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, PERF_COUNT_HW_CPU_CYCLES, 100, "% of cycles"},
    {PERF_COUNT_HW_STALLED_CYCLES_BACKEND, PERF_COUNT_HW_CPU_CYCLES, 100, "% of cycles"},
};

enum { CACHE_MISS_BIT = PERF_COUNT_HW_CACHE_RESULT_MISS << 16 };

/* The counts at hand, and the count that a figure is wanted for. */
struct neighbours {
    const struct ptap_events *events;
    const struct ptap_count *counts;
    size_t count;
    const struct ptap_event_spec *part;
};

/* Without the PMU that a hybrid CPU puts in the upper half. */
static uint32_t code_of(const struct ptap_event_spec *spec)
{
    return (uint32_t)spec->attr->config;
}

static bool divide_by(const struct neighbours *at_hand, const struct ptap_event_spec *whole,
                      double factor, struct ptap_value *value)
{
    if (whole->counter >= at_hand->count)
        return false;
    *value =
        ptap_count_divide(at_hand->counts[at_hand->part->counter], at_hand->counts[whole->counter]);
    value->value *= factor;
    return !isnan(value->value);
}

/* Only counts of the same privilege levels make a ratio, and best those of one group. */
static const char *ratio_to(const struct neighbours *at_hand, const struct usual_ratio *ratio,
                            struct ptap_value *value)
{
    const struct perf_event_attr *part = at_hand->part->attr;
    const struct ptap_event_spec *whole;
    for (int any_group = false; any_group <= true; any_group++)
        for (size_t i = 0; (whole = ptap_events_at(at_hand->events, i)); i++)
            if ((any_group || whole->leader == at_hand->part->leader) &&
                whole->attr->type == part->type && code_of(whole) == ratio->whole &&
                whole->attr->exclude_user == part->exclude_user &&
                whole->attr->exclude_kernel == part->exclude_kernel &&
                divide_by(at_hand, whole, ratio->factor, value))
                return ratio->unit;
    return NULL;
}

static const char *ratio_of(const struct neighbours *at_hand, struct ptap_value *value)
{
    const uint32_t type = at_hand->part->attr->type, code = code_of(at_hand->part);
    if (type == PERF_TYPE_HW_CACHE && code & CACHE_MISS_BIT)
        return ratio_to(at_hand,
                        &(struct usual_ratio){code, code - CACHE_MISS_BIT, 100, "% of accesses"},
                        value);
    for (size_t i = 0; type == PERF_TYPE_HARDWARE && i < COUNT_OF(hardware_ratios); i++)
        if (hardware_ratios[i].part == code)
            return ratio_to(at_hand, &hardware_ratios[i], value);
    return NULL;
}

/* By the time on a CPU, as in perf, and so only where a clock was counted too. */
static const char *rate_of(const struct neighbours *at_hand, struct ptap_value *value)
{
    const struct ptap_event_spec *part = at_hand->part, *clock;
    const bool is_cycles =
        part->attr->type == PERF_TYPE_HARDWARE && code_of(part) == PERF_COUNT_HW_CPU_CYCLES;
    for (size_t i = 0; !part->unit[0] && (clock = ptap_events_at(at_hand->events, i)); i++)
        if (is_cpu_time(clock) &&
            divide_by(at_hand, clock, is_cycles ? 1 : (double)NS_PER_SECOND, value))
            return is_cycles ? "GHz" : "/sec";
    return NULL;
}

const char *ptap_usual_metric(const struct ptap_events *events, const struct ptap_count *counts,
                              size_t count, size_t index, uint64_t elapsed,
                              struct ptap_value *value)
{
    struct neighbours at_hand = {events, counts, count};
    for (size_t i = 0; (at_hand.part = ptap_events_at(events, i)); i++)
        if (at_hand.part->counter == index)
            break;
    *value = (struct ptap_value){.value = NAN};
    if (!at_hand.part || index >= count || !count_is_known(&counts[index]))
        return NULL;
    if (is_cpu_time(at_hand.part)) {
        if (elapsed == 0 || elapsed == PTAP_UNKNOWN)
            return NULL;
        *value = ptap_count_divide(counts[index],
                                   (struct ptap_count){.value = elapsed, .scaled = elapsed});
        return "CPUs utilized";
    }
    const char *unit = ratio_of(&at_hand, value);
    return unit ? unit : rate_of(&at_hand, value);
}
