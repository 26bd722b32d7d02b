/* EINVAL says nothing, so these find its cause by trying other events. */
#include "base/array.h"
#include "base/kernel.h"
#include "live/refusal/refusal.h"

#include <time.h>
#include <unistd.h>

/* What Linux has gained since 4.0. The versions only word the message. */
static const struct kernel_feature {
    enum ptap_attr_field field;
    uint32_t bit; /* In a member that is a mask, or else 0. */
    const char *name, *since;
} features[] = {
    {PTAP_ATTR_USE_CLOCKID, 0, "use_clockid", "4.1"},
    {PTAP_ATTR_CONTEXT_SWITCH, 0, "context_switch", "4.3"},
    {PTAP_ATTR_WRITE_BACKWARD, 0, "write_backward", "4.7"},
    {PTAP_ATTR_SAMPLE_MAX_STACK, 0, "sample_max_stack", "4.8"},
    {PTAP_ATTR_NAMESPACES, 0, "namespaces", "4.12"},
    {PTAP_ATTR_KSYMBOL, 0, "ksymbol", "5.1"},
    {PTAP_ATTR_BPF_EVENT, 0, "bpf_event", "5.1"},
    {PTAP_ATTR_AUX_OUTPUT, 0, "aux_output", "5.4"},
    {PTAP_ATTR_CGROUP, 0, "cgroup", "5.7"},
    {PTAP_ATTR_TEXT_POKE, 0, "text_poke", "5.9"},
    {PTAP_ATTR_BUILD_ID, 0, "build_id", "5.12"},
    {PTAP_ATTR_INHERIT_THREAD, 0, "inherit_thread (a process without its children)", "5.13"},
    {PTAP_ATTR_SIGTRAP, 0, "sigtrap", "5.13"},
    {PTAP_ATTR_REMOVE_ON_EXEC, 0, "remove_on_exec", "5.13"},
    {PTAP_ATTR_AUX_START_PAUSED, 0, "aux_start_paused", "6.13"},
    {PTAP_ATTR_DEFER_CALLCHAIN, 0, "defer_callchain", "6.19"},
    {PTAP_ATTR_DEFER_OUTPUT, 0, "defer_output", "6.19"},
    {PTAP_ATTR_SAMPLE_TYPE, PERF_SAMPLE_PHYS_ADDR, "PERF_SAMPLE_PHYS_ADDR", "4.14"},
    {PTAP_ATTR_SAMPLE_TYPE, PERF_SAMPLE_AUX, "PERF_SAMPLE_AUX", "5.5"},
    {PTAP_ATTR_SAMPLE_TYPE, PERF_SAMPLE_CGROUP, "PERF_SAMPLE_CGROUP", "5.7"},
    {PTAP_ATTR_SAMPLE_TYPE, PERF_SAMPLE_DATA_PAGE_SIZE, "PERF_SAMPLE_DATA_PAGE_SIZE", "5.11"},
    {PTAP_ATTR_SAMPLE_TYPE, PERF_SAMPLE_CODE_PAGE_SIZE, "PERF_SAMPLE_CODE_PAGE_SIZE", "5.11"},
    {PTAP_ATTR_SAMPLE_TYPE, PERF_SAMPLE_WEIGHT_STRUCT, "PERF_SAMPLE_WEIGHT_STRUCT", "5.12"},
    {PTAP_ATTR_SAMPLE_TYPE, PERF_SAMPLE_READ, "PERF_SAMPLE_READ with inherit", "6.12"},
    {PTAP_ATTR_BRANCH_SAMPLE_TYPE, PERF_SAMPLE_BRANCH_TYPE_SAVE, "PERF_SAMPLE_BRANCH_TYPE_SAVE",
     "4.14"},
    {PTAP_ATTR_BRANCH_SAMPLE_TYPE, PERF_SAMPLE_BRANCH_HW_INDEX, "PERF_SAMPLE_BRANCH_HW_INDEX",
     "5.7"},
    {PTAP_ATTR_BRANCH_SAMPLE_TYPE, PTAP_SAMPLE_BRANCH_PRIV_SAVE, "PERF_SAMPLE_BRANCH_PRIV_SAVE",
     "6.1"},
    {PTAP_ATTR_BRANCH_SAMPLE_TYPE, PTAP_SAMPLE_BRANCH_COUNTERS, "PERF_SAMPLE_BRANCH_COUNTERS",
     "6.8"},
    {PTAP_ATTR_READ_FORMAT, PERF_FORMAT_GROUP, "PERF_FORMAT_GROUP with inherit", "4.13"},
    {PTAP_ATTR_READ_FORMAT, PTAP_FORMAT_LOST, "PERF_FORMAT_LOST", "6.0"},
};

/* Members that a PMU may reject, each with the bit of sample_type that goes with it. */
static const struct suspect {
    enum ptap_attr_field field;
    uint32_t sample_bit;
    const char *cause;
} suspects[] = {
    {PTAP_ATTR_PRECISE_IP, 0, "its PMU is not that precise; lower precise_ip, or ask for :P"},
    {PTAP_ATTR_BRANCH_SAMPLE_TYPE, PERF_SAMPLE_BRANCH_STACK,
     "its PMU cannot record these branches; change or drop branch_sample_type"},
    {PTAP_ATTR_SAMPLE_REGS_USER, PERF_SAMPLE_REGS_USER,
     "sample_regs_user has a register that cannot be sampled here; drop it"},
    {PTAP_ATTR_SAMPLE_REGS_INTR, PERF_SAMPLE_REGS_INTR,
     "sample_regs_intr has a register that cannot be sampled here; drop it"},
    {PTAP_ATTR_USE_CLOCKID, 0, "it cannot use that clockid; try CLOCK_MONOTONIC"},
    {PTAP_ATTR_EXCLUDE_IDLE, 0, "its PMU cannot leave out idle time; drop exclude_idle (:I)"},
    {PTAP_ATTR_EXCLUDE_GUEST, 0, "its PMU cannot leave out guests; drop exclude_guest (:H)"},
    {PTAP_ATTR_EXCLUDE_HOST, 0, "its PMU cannot leave out the host; drop exclude_host (:G)"},
    {PTAP_ATTR_AUX_OUTPUT, 0, "it cannot write to its leader's AUX area; drop aux_output"},
    {PTAP_ATTR_AUX_START_PAUSED, 0, "its PMU cannot pause; drop aux_start_paused"},
    {PTAP_ATTR_AUX_PAUSE, 0, "its leader cannot be paused; drop aux_pause"},
    {PTAP_ATTR_AUX_RESUME, 0, "its leader cannot be paused; drop aux_resume"},
    {PTAP_ATTR_AUX_SAMPLE_SIZE, 0, "its leader has no AUX data to sample; drop aux_sample_size"},
    {PTAP_ATTR_SAMPLE_TYPE, 0, "sample_type has a field that is not known here; ask for fewer"},
    {PTAP_ATTR_READ_FORMAT, 0, "read_format has a bit that is not known here; ask for fewer"},
};

/* Returns 0 if it opens, or the errno. */
static int try_opening(struct opening trial)
{
    trial.attr.attr.disabled = 1;
    const int fd = ptap_kernel_open_event(&trial.attr.attr, trial.pid, trial.cpu,
                                          trial.leader ? trial.leader->info.fd : -1,
                                          trial.flags | PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

static bool kernel_lacks(const struct kernel_feature *feature, const struct perf_event_attr *wanted)
{
    struct opening trial = ptap_event_dummy("");
    struct perf_event_attr *attr = &trial.attr.attr;
    ptap_attr_set(attr, feature->field, feature->bit ? feature->bit : 1, NULL);
    /* What some of them cannot go without. */
    attr->inherit = wanted->inherit;
    attr->sample_type |= PERF_SAMPLE_TID;
    attr->clockid = CLOCK_MONOTONIC;
    if (feature->field == PTAP_ATTR_SIGTRAP)
        ptap_attr_set(attr, PTAP_ATTR_REMOVE_ON_EXEC, 1, NULL);
    if (attr->branch_sample_type)
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
    return try_opening(trial) == EINVAL;
}

int ptap_refusal_of_feature(const struct opening *opening, struct ptap_error *error)
{
    if (try_opening(ptap_event_dummy("")) != 0)
        return 0;
    for (const struct kernel_feature *row = features; row < features + COUNT_OF(features); row++) {
        const uint64_t value = ptap_attr_get(&opening->attr.attr, row->field);
        if ((row->bit ? value & row->bit : value) && kernel_lacks(row, &opening->attr.attr))
            return ptap_refuse(opening, error, EINVAL, PTAP_REASON_OLD_KERNEL,
                               "this kernel lacks %s, which came with Linux %s; leave it out, or "
                               "use a newer kernel",
                               row->name, row->since);
    }
    return 0;
}

static bool opens_without(struct opening trial, const struct suspect *suspect)
{
    if (!ptap_attr_get(&trial.attr.attr, suspect->field))
        return false;
    ptap_attr_set(&trial.attr.attr, suspect->field, 0, NULL);
    trial.attr.attr.sample_type &= ~(uint64_t)suspect->sample_bit;
    return try_opening(trial) == 0;
}

static bool opens_as_counter(struct opening trial)
{
    struct perf_event_attr *attr = &trial.attr.attr;
    if (!attr->sample_period)
        return false;
    attr->sample_period = attr->freq = 0;
    return try_opening(trial) == 0;
}

/* EACCES will do, since all that an ordinary user can learn is that the objection changes. */
static bool opens_on_all_levels(struct opening trial)
{
    struct perf_event_attr *attr = &trial.attr.attr;
    if (attr->type < PERF_TYPE_MAX || ptap_attr_is_probe(attr) ||
        !(attr->exclude_user || attr->exclude_kernel || attr->exclude_hv))
        return false;
    attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 0;
    const int code = try_opening(trial);
    return code == 0 || code == EACCES;
}

bool ptap_opens_without_guests(struct opening trial)
{
    struct perf_event_attr *attr = &trial.attr.attr;
    if (attr->exclude_guest || attr->exclude_host)
        return false;
    attr->exclude_guest = 1;
    return try_opening(trial) == 0;
}

static bool opens_alone(struct opening trial)
{
    const bool was_member = trial.leader;
    trial.leader = NULL;
    return was_member && try_opening(trial) == 0;
}

int ptap_refusal_by_elimination(const struct opening *opening, int code, struct ptap_error *error)
{
    if (opens_alone(*opening))
        return ptap_refuse(opening, error, code, PTAP_REASON_GROUP,
                           "its group needs more counters than there are, or spans two PMUs; split "
                           "the group, or add :W");
    for (size_t i = 0; i < COUNT_OF(suspects); i++)
        if (opens_without(*opening, &suspects[i]))
            return ptap_refuse(opening, error, code, PTAP_REASON_UNSUPPORTED, "%s",
                               suspects[i].cause);
    if (code == EOPNOTSUPP && ptap_opens_without_guests(*opening))
        return ptap_refuse(opening, error, code, PTAP_REASON_UNSUPPORTED,
                           "its PMU cannot measure guests; set exclude_guest (:H)");
    if (opens_as_counter(*opening))
        return ptap_refuse(opening, error, code, PTAP_REASON_UNSUPPORTED,
                           "its PMU can count it, but not sample it at this rate; count it, or "
                           "sample cpu-clock");
    if (opens_on_all_levels(*opening))
        return ptap_refuse(opening, error, code, PTAP_REASON_UNSUPPORTED,
                           "its PMU may not tell user from kernel; measure both, which takes "
                           "kernel.perf_event_paranoid=1 or CAP_PERFMON");
    return 0;
}

int ptap_refusal_of_cgroup(const struct opening *opening, struct ptap_error *error)
{
    struct opening trial = ptap_event_dummy("");
    trial.pid = opening->pid;
    trial.cpu = opening->cpu;
    trial.flags = PERF_FLAG_PID_CGROUP;
    if (!(opening->flags & PERF_FLAG_PID_CGROUP) || try_opening(trial) != ENOENT)
        return 0;
    return ptap_refuse(opening, error, ENOENT, PTAP_REASON_NO_TARGET,
                       "the cgroup has been removed, or lacks the perf_event controller; to bring "
                       "that in, write +pids to cgroup.subtree_control in the root cgroup");
}
