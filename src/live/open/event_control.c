/* The ioctls of an open event. */
#include "base/array.h"
#include "live/open/event.h"
#include "live/refusal/refusal.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#define control(event, request, argument) ioctl((event)->info.fd, request, argument)

static int fail_control(const char *action, const char *since, struct ptap_error *error)
{
    if (errno == ENOTTY && since)
        return fail(error, ENOTTY, PTAP_REASON_OLD_KERNEL, "cannot %s: that takes Linux %s", action,
                    since);
    return fail_errno(error, "cannot %s", action);
}

static void remember_enabled(struct ptap_event *event, uint32_t flags, bool enabled)
{
    event->enabled = enabled;
    if (flags & PERF_IOC_FLAG_GROUP)
        for (struct ptap_event *member = event->leader; member; member = member->next_member)
            member->enabled = enabled;
}

int ptap_event_enable(struct ptap_event *event, uint32_t flags, struct ptap_error *error)
{
    if (control(event, PERF_EVENT_IOC_ENABLE, (unsigned long)flags) < 0)
        return fail_errno(error, "cannot enable an event");
    remember_enabled(event, flags, true);
    return 0;
}

int ptap_event_disable(struct ptap_event *event, uint32_t flags, struct ptap_error *error)
{
    if (control(event, PERF_EVENT_IOC_DISABLE, (unsigned long)flags) < 0)
        return fail_errno(error, "cannot disable an event");
    remember_enabled(event, flags, false);
    event->starts_at_exec = false;
    return 0;
}

int ptap_event_reset(struct ptap_event *event, uint32_t flags, struct ptap_error *error)
{
    if (control(event, PERF_EVENT_IOC_RESET, (unsigned long)flags) < 0)
        return fail_errno(error, "cannot reset an event");
    return 0;
}

int ptap_event_refresh(struct ptap_event *event, int overflows, struct ptap_error *error)
{
    if (overflows <= 0)
        return fail_invalid(error, "cannot refresh an event for %d overflows; give 1 or more",
                            overflows);
    if (event->attr.attr.inherit || !event->attr.attr.sample_period)
        return fail_invalid(error, "cannot refresh an event %s",
                            event->attr.attr.inherit ? "that has inherit; open it on one thread"
                                                     : "that only counts; give it a sample_period");
    if (control(event, PERF_EVENT_IOC_REFRESH, (unsigned long)overflows) < 0)
        return fail_errno(error, "cannot refresh an event");
    event->enabled = true;
    return 0;
}

int ptap_event_set_period(struct ptap_event *event, uint64_t period, struct ptap_error *error)
{
    struct perf_event_attr *attr = &event->attr.attr;
    if (!attr->sample_period)
        return fail_invalid(error, "cannot change the period of an event that only counts; open "
                                   "it with a sample_period");
    if (period == 0 || period > INT64_MAX)
        return fail(error, EINVAL, PTAP_REASON_PERIOD_RANGE,
                    "cannot change the period to %" PRIu64 "; give one from 1 to 2^63 - 1", period);
    if (control(event, PERF_EVENT_IOC_PERIOD, &period) == 0) {
        attr->sample_period = period;
        return 0;
    }
    if (errno != EINVAL)
        return fail_errno(error, "cannot change the period of an event");
    struct opening wanted = {.name = "the event", .attr = event->attr};
    wanted.attr.attr.sample_period = period;
    const int result = ptap_refusal_of_rate(&wanted, error);
    return result < 0 ? result
                      : fail(error, EINVAL, PTAP_REASON_UNSUPPORTED,
                             "the event's PMU cannot sample at a period of %" PRIu64, period);
}

static const char *output_obstacle(const struct ptap_event *event, const struct ptap_event *owner)
{
    const struct perf_event_attr *ours = event->info.attr, *theirs = owner->info.attr;
    if (event->info.cpu != owner->info.cpu)
        return "they are on different CPUs";
    if (event->info.cpu < 0 && event->info.tid != owner->info.tid)
        return "they follow different threads; open both on one CPU";
    if (event->info.cpu < 0 && ours->inherit)
        return "an event with inherit needs a ring for each CPU";
    if (ours->use_clockid != theirs->use_clockid || ours->clockid != theirs->clockid)
        return "their clocks differ";
    if (ours->write_backward != theirs->write_backward)
        return "only one of them has write_backward";
    return "map the owner's ring first, and none for this event";
}

int ptap_event_set_output(struct ptap_event *event, const struct ptap_event *owner,
                          struct ptap_error *error)
{
    if (control(event, PERF_EVENT_IOC_SET_OUTPUT, owner ? (long)owner->info.fd : -1L) == 0) {
        ptap_event_join_writers(event, (struct ptap_event *)owner);
        return 0;
    }
    if (errno == EINVAL && owner)
        return fail_invalid(error, "cannot send an event's records to another's ring: %s",
                            output_obstacle(event, owner));
    return fail_errno(error, "cannot redirect an event's records");
}

int ptap_event_set_filter(struct ptap_event *event, const char *filter, struct ptap_error *error)
{
    if (control(event, PERF_EVENT_IOC_SET_FILTER, filter) == 0)
        return 0;
    if (errno == EEXIST)
        return fail(error, EEXIST, PTAP_REASON_FILTER,
                    "cannot set the filter '%s': the event has one; join the two with &&", filter);
    if (errno != EINVAL)
        return fail_errno(error, "cannot set the filter '%s'", filter);
    return fail(error, EINVAL, PTAP_REASON_FILTER, "cannot set the filter '%s': %s", filter,
                event->attr.attr.type == PERF_TYPE_TRACEPOINT
                    ? "the kernel rejects it; compare fields from the tracepoint's format file, "
                      "as in 'fd == 1 && count > 8'"
                    : "only tracepoints take filters, and tracing PMUs address ranges");
}

/* The kernel compares the whole attr with its own, where an exec has cleared enable_on_exec. */
static int modify(struct ptap_event *event, union attr *wanted)
{
    if (control(event, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, wanted) == 0)
        return 0;
    if (errno != EINVAL || !wanted->attr.enable_on_exec)
        return -1;
    wanted->attr.enable_on_exec = wanted->attr.disabled = 0;
    return control(event, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, wanted);
}

int ptap_event_move_breakpoint(struct ptap_event *event, uint64_t address, uint64_t length,
                               uint32_t type, struct ptap_error *error)
{
    if (event->attr.attr.type != PERF_TYPE_BREAKPOINT)
        return fail_invalid(error, "cannot move an event that is not a breakpoint");
    struct opening wanted = {.name = "the breakpoint's new place", .attr = event->attr};
    wanted.attr.attr.bp_addr = address;
    wanted.attr.attr.bp_len = length;
    wanted.attr.attr.bp_type = type;
    wanted.attr.attr.disabled = !event->enabled;
    if (modify(event, &wanted.attr) == 0) {
        event->attr = wanted.attr;
        event->enabled = !wanted.attr.attr.disabled;
        return 0;
    }
    const int code = errno;
    /* perf_event_modify_breakpoint() has put it back to the state that it was opened in. */
    if (event->enabled)
        ptap_event_enable(event, 0, NULL);
    else if (!event->attr.attr.disabled)
        ptap_event_disable(event, 0, NULL);
    const int result = ptap_refusal_of_breakpoint(&wanted, code, error);
    errno = code;
    return result < 0 ? result : fail_control("move a breakpoint", "4.17", error);
}

int ptap_event_attach_bpf(struct ptap_event *event, int program_fd, struct ptap_error *error)
{
    if (control(event, PERF_EVENT_IOC_SET_BPF, (long)program_fd) == 0)
        return 0;
    if (errno == EINVAL)
        return fail_invalid(error, "cannot attach a BPF program of this type: a tracepoint takes "
                                   "TRACEPOINT, a probe KPROBE, and other events PERF_EVENT");
    return fail_control("attach a BPF program", "4.1", error);
}

int ptap_event_query_bpf(struct ptap_event *event, uint32_t *ids, size_t capacity,
                         struct ptap_error *error)
{
    enum { KERNEL_MAX_PROGRAMS = 64 }; /* BPF_TRACE_MAX_PROGS */
    struct {
        uint32_t capacity, count, ids[KERNEL_MAX_PROGRAMS];
    } query = {.capacity = KERNEL_MAX_PROGRAMS};
    if (control(event, PERF_EVENT_IOC_QUERY_BPF, &query) < 0) {
        if (errno == EPERM)
            return fail(error, EPERM, PTAP_REASON_CAPABILITY,
                        "cannot list BPF programs: that takes CAP_PERFMON");
        if (errno == EINVAL)
            return fail_invalid(error, "cannot list BPF programs: the event is no tracepoint");
        return fail_control("list BPF programs", "4.16", error);
    }
    for (size_t i = 0; i < MIN(capacity, query.count); i++)
        ids[i] = query.ids[i];
    return (int)query.count;
}
