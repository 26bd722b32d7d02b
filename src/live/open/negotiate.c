/* What may be given up so that an event opens, and the note that each concession leaves. */
#include "events/list.h"
#include "events/pmu.h"
#include "live/open/opener.h"
#include "live/refusal/refusal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct negotiation {
    const struct event_set_request *request;
    const struct ptap_event_spec *spec;
    struct opening *opening;
    struct ptap_error refusal; /* The latest. */
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_kernel_tracepoint(const struct ptap_event_spec *spec)
{
    return spec->attr->type == PERF_TYPE_TRACEPOINT && !starts_with(spec->name, "syscalls:") &&
           !starts_with(spec->name, "probe_");
}

static bool go_user_only(struct negotiation *talks, struct ptap_error *note)
{
    struct perf_event_attr *attr = &talks->opening->attr.attr;
    if (!(talks->request->allow & PTAP_ALLOW_USER_ONLY) || talks->refusal.code != -EACCES ||
        attr->exclude_kernel || attr->exclude_user || talks->spec->flags & PTAP_SPEC_LEVELS_CHOSEN)
        return false;
    attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
    if (talks->refusal.reason == PTAP_REASON_PARANOID)
        ptap_error_set(note, EACCES, PTAP_REASON_PARANOID, 0,
                       "measuring user space only (:u), since kernel.perf_event_paranoid is %lld; "
                       "for the kernel too, set it to 1 or grant CAP_PERFMON",
                       ptap_kernel_setting("paranoid", 2));
    else
        ptap_error_set(note, EACCES, talks->refusal.reason, 0,
                       "measuring user space only (:u), since a security policy hides the kernel");
    return true;
}

static bool lower_rate(struct negotiation *talks, struct ptap_error *note)
{
    struct perf_event_attr *attr = &talks->opening->attr.attr;
    if (!(talks->request->allow & PTAP_ALLOW_LOWER_RATE) ||
        talks->refusal.reason != PTAP_REASON_SAMPLE_RATE)
        return false;
    const long long ceiling = ptap_kernel_setting("max_sample_rate", 0);
    if (ceiling <= 0 || (uint64_t)ceiling >= attr->sample_freq)
        return false;
    ptap_error_set(note, EINVAL, PTAP_REASON_SAMPLE_RATE, 0,
                   "sampling %lld times a second and not %" PRIu64 ", since that is the ceiling; "
                   "for more, raise kernel.perf_event_max_sample_rate",
                   ceiling, (uint64_t)attr->sample_freq);
    attr->sample_freq = (uint64_t)ceiling;
    return true;
}

/* The sampler then reports its loss as unknown, which needs no note. */
static bool drop_format_lost(struct negotiation *talks, struct ptap_error *note)
{
    (void)note;
    struct perf_event_attr *attr = &talks->opening->attr.attr;
    if (!talks->request->sampling || talks->refusal.reason != PTAP_REASON_OLD_KERNEL ||
        !(attr->read_format & PTAP_FORMAT_LOST))
        return false;
    attr->read_format &= ~(uint64_t)PTAP_FORMAT_LOST;
    return true;
}

static bool lower_precision(struct negotiation *talks, struct ptap_error *note)
{
    (void)note;
    struct perf_event_attr *attr = &talks->opening->attr.attr;
    if (!(talks->spec->flags & PTAP_SPEC_BEST_PRECISION) || attr->precise_ip == 0 ||
        talks->refusal.reason != PTAP_REASON_UNSUPPORTED)
        return false;
    attr->precise_ip--;
    return true;
}

static bool is_unsupported(const struct ptap_error *refusal)
{
    return refusal->reason == PTAP_REASON_NO_PMU || refusal->reason == PTAP_REASON_UNSUPPORTED;
}

/* Apple's PMU has no other way to count, and perf asks for this by default, so it takes no note. */
static bool leave_out_guests(struct negotiation *talks, struct ptap_error *note)
{
    (void)note;
    if (talks->refusal.code != -EOPNOTSUPP || !ptap_opens_without_guests(*talks->opening))
        return false;
    talks->opening->attr.attr.exclude_guest = 1;
    return true;
}

/* Arm's PMUs take no extended type before Linux 6.6, but sysfs has the codes of the same events. */
static bool use_arm_alias(struct negotiation *talks, struct ptap_error *note)
{
    static const char *const aliases[] = {
        [PERF_COUNT_HW_CPU_CYCLES] = "cpu_cycles",
        [PERF_COUNT_HW_INSTRUCTIONS] = "inst_retired",
        [PERF_COUNT_HW_CACHE_REFERENCES] = "l1d_cache",
        [PERF_COUNT_HW_CACHE_MISSES] = "l1d_cache_refill",
        [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "br_retired",
        [PERF_COUNT_HW_BRANCH_MISSES] = "br_mis_pred",
        [PERF_COUNT_HW_BUS_CYCLES] = "bus_cycles",
        [PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stall_frontend",
        [PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stall_backend",
    };
    (void)note;
    struct perf_event_attr *attr = &talks->opening->attr.attr;
    const uint32_t type = attr_extended_type(attr), event = (uint32_t)attr->config;
    char *terms;
    if (!type || attr->type != PERF_TYPE_HARDWARE || event >= COUNT_OF(aliases) ||
        !talks->spec->pmu || !is_unsupported(&talks->refusal) ||
        ptap_pmu_read_alias(&terms, talks->spec->pmu, aliases[event], NULL) < 0)
        return false;
    const bool is_plain_code = starts_with(terms, "event=") && !strchr(terms, ',');
    if (is_plain_code) {
        attr->type = type;
        attr->config = strtoull(terms + strlen("event="), NULL, 0);
    }
    free(terms);
    return is_plain_code;
}

static bool use_cpu_clock(struct negotiation *talks, struct ptap_error *note)
{
    struct perf_event_attr *attr = &talks->opening->attr.attr;
    if (!(talks->request->allow & PTAP_ALLOW_CPU_CLOCK) || !talks->request->sampling ||
        attr->type != PERF_TYPE_HARDWARE || attr->config != PERF_COUNT_HW_CPU_CYCLES ||
        attr->sample_type & PERF_SAMPLE_BRANCH_STACK || !is_unsupported(&talks->refusal))
        return false;
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_CPU_CLOCK;
    attr->precise_ip = 0;
    ptap_error_set(note, -talks->refusal.code, talks->refusal.reason, 0,
                   "sampling cpu-clock in place of cycles, since this machine %s",
                   talks->refusal.reason == PTAP_REASON_NO_PMU ? "has no hardware counters"
                                                               : "cannot sample them as asked");
    return true;
}

static bool split_group(struct negotiation *talks, struct ptap_error *note)
{
    if (!(talks->spec->flags & PTAP_SPEC_WEAK_GROUP) || !talks->opening->leader ||
        talks->refusal.reason != PTAP_REASON_GROUP)
        return false;
    talks->opening->leader = NULL;
    talks->opening->attr.attr.disabled = 1;
    ptap_error_set(note, EINVAL, PTAP_REASON_GROUP, 0,
                   "%s starts a new group, since it does not fit in its own", talks->spec->name);
    return true;
}

/* Each changes the opening and returns true if that answers the refusal. None can do so for ever.
 */
static bool (*const concessions[])(struct negotiation *, struct ptap_error *note) = {
    go_user_only,     lower_rate,    drop_format_lost, lower_precision,
    leave_out_guests, use_arm_alias, use_cpu_clock,    split_group,
};

/* Where the modifiers of a name start, as the "pp" of "cycles:pp", or NULL if it has none. */
static const char *modifiers_of(const char *name)
{
    const char *colon = strrchr(name, ':'), *slash = strrchr(name, '/');
    const char *mark = slash && (!colon || slash > colon) ? slash : colon;
    return mark && !mark[1 + strspn(mark + 1, "ukhpPGHSDIWe")] ? mark + 1 : NULL;
}

static int write_back(const struct negotiation *talks, size_t index, struct ptap_error *error)
{
    const struct perf_event_attr *agreed = &talks->opening->attr.attr;
    const char *name = talks->spec->name, *modifiers = modifiers_of(name);
    const bool became_clock =
        agreed->type == PERF_TYPE_SOFTWARE && talks->spec->attr->type == PERF_TYPE_HARDWARE;
    const bool became_user = agreed->exclude_kernel && !talks->spec->attr->exclude_kernel;
    *(union attr *)ptap_events_attr(talks->request->events, index) = talks->opening->attr;
    if (!became_clock && !became_user)
        return 0;
    const char *label = modifiers ? "u" : ":u";
    if (became_clock) {
        name = "cpu-clock";
        label = agreed->exclude_kernel ? ":u" : agreed->exclude_user ? ":k" : "";
    }
    char *renamed;
    if (asprintf(&renamed, "%s%s", name, label) < 0)
        return fail_memory(error);
    const int result = ptap_events_rename(talks->request->events, index, renamed, error);
    free(renamed);
    return result;
}

int ptap_opener_leave_out(struct opener *opener, size_t index, const struct ptap_error *refusal,
                          struct ptap_error *error)
{
    const struct event_set_request *request = opener->request;
    const bool is_ours = (request->side_band || request->has_yardstick) &&
                         index + 1 == ptap_events_count(request->events);
    const bool concerns_event_alone = is_unsupported(refusal) ||
                                      refusal->reason == PTAP_REASON_KERNEL_ONLY ||
                                      refusal->reason == PTAP_REASON_NEEDS_CPUS;
    if (!concerns_event_alone || is_ours ||
        (request->sampling && !(request->allow & PTAP_ALLOW_UNSUPPORTED))) {
        *error = *refusal;
        return as_failure(-refusal->code);
    }
    opener->standings[index] = LEFT_OUT;
    if (opener->set->left_out.count == 0)
        opener->first_refusal = *refusal;
    if (!array_push(&opener->set->left_out, index))
        return fail_memory(error);
    return ptap_notes_add(&opener->set->notes, refusal, error);
}

/* The trial comes first, so that a refusal of everything is told as that. */
static int try_once(struct negotiation *talks, struct ptap_event **event)
{
    const struct opening *opening = talks->opening;
    const int result = ptap_event_open_as(event, opening, &talks->refusal);
    const bool was_asked = talks->spec->attr->exclude_kernel;
    if (result < 0 || !opening->attr.attr.exclude_kernel ||
        !(ptap_attr_is_of_scheduler(&opening->attr.attr) ||
          (!was_asked && is_kernel_tracepoint(talks->spec))))
        return result;
    ptap_event_close(*event);
    *event = NULL;
    return ptap_refuse(opening, &talks->refusal, EOPNOTSUPP, PTAP_REASON_KERNEL_ONLY,
                       "what happens in the kernel is not measurable from user space alone; "
                       "%sset kernel.perf_event_paranoid to 1 or grant CAP_PERFMON",
                       was_asked ? "drop :u, and if need be " : "");
}

int ptap_opener_negotiate(struct opener *opener, size_t index, struct opening *opening,
                          struct ptap_event **event, struct ptap_error *error)
{
    enum { HIGHEST_PRECISION = 3 };
    struct negotiation talks = {.request = opener->request,
                                .spec = ptap_events_at(opener->request->events, index),
                                .opening = opening};
    const bool was_member = opening->leader != NULL;
    if (talks.spec->flags & PTAP_SPEC_BEST_PRECISION)
        opening->attr.attr.precise_ip = opening->attr.attr.sample_period ? HIGHEST_PRECISION : 0;

    struct ptap_error notes[COUNT_OF(concessions)] = {0};
    while (try_once(&talks, event) < 0) {
        size_t i = 0;
        while (i < COUNT_OF(concessions) && !concessions[i](&talks, &notes[i]))
            i++;
        if (i == COUNT_OF(concessions))
            return ptap_opener_leave_out(opener, index, &talks.refusal, error);
    }
    opener->standings[index] = was_member && !opening->leader ? SPLIT_OFF : SETTLED;
    int result = write_back(&talks, index, error);
    for (size_t i = 0; result == 0 && i < COUNT_OF(notes); i++)
        if (notes[i].code)
            result = ptap_notes_add(&opener->set->notes, &notes[i], error);
    return result;
}
