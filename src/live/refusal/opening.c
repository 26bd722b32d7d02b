#include "live/refusal/opening.h"
#include "base/sysfs.h"
#include "events/pmu.h"

#include <stdarg.h>

struct opening ptap_event_dummy(const char *name)
{
    struct opening opening = {.name = name, .cpu = -1, .attr.bytes = {0}};
    struct perf_event_attr *attr = &opening.attr.attr;
    attr->size = ATTR_KNOWN_SIZE;
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_DUMMY;
    attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
    return opening;
}

int ptap_refuse(const struct opening *opening, struct ptap_error *error, int code,
                enum ptap_reason reason, const char *format, ...)
{
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const struct perf_event_attr *attr = &opening->attr.attr;
    return fail(error, code, reason, "cannot %s %.160s: %s",
                attr->sample_period || attr->freq ? "sample" : "count", opening->name, cause);
}

const char *ptap_refusal_cause(const struct ptap_error *note, const char *name)
{
    struct ptap_error start;
    ptap_refuse(&(struct opening){.name = name}, &start, EINVAL, PTAP_REASON_NONE, "%s", "");
    const size_t length = strlen(start.message);
    return strncmp(note->message, start.message, length) == 0 ? note->message + length : NULL;
}

long long ptap_kernel_setting(const char *name, long long otherwise)
{
    long long value;
    return ptap_sysfs_read_number(&value, "/proc/sys/kernel/perf_event_%s", name) < 0 ? otherwise
                                                                                      : value;
}

bool ptap_attr_is_probe(const struct perf_event_attr *attr)
{
    return attr->type >= PERF_TYPE_MAX &&
           (ptap_pmu_has_type("uprobe", attr->type) || ptap_pmu_has_type("kprobe", attr->type));
}

bool ptap_attr_is_of_scheduler(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                                attr->config == SOFTWARE_CGROUP_SWITCHES);
}

const char *ptap_attr_member_past(const union attr *attr, uint32_t size)
{
    union attr cut = *attr;
    cut.attr.size = size;
    for (enum ptap_attr_field field = 0; ptap_attr_field_name(field); field++)
        if (ptap_attr_get(&cut.attr, field) != ptap_attr_get(&attr->attr, field))
            return ptap_attr_field_name(field);
    for (size_t at = size; at < sizeof attr->bytes; at++)
        if (attr->bytes[at])
            return "a member that is set";
    return NULL;
}
