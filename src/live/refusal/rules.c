/* The combinations of options that cannot work, whatever the kernel and the hardware. */
#include "base/array.h"
#include "events/kinds/breakpoints.h"
#include "live/refusal/refusal.h"
#include "record/decoded.h"

struct attr_rule {
    bool broken;
    enum ptap_reason reason;
    const char *message;
};

static int refuse_first(const struct opening *opening, const struct attr_rule *rules, size_t count,
                        struct ptap_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (rules[i].broken)
            return ptap_refuse(opening, error, EINVAL, rules[i].reason, "%s", rules[i].message);
    return 0;
}

static int check_sampling(const struct opening *opening, struct ptap_error *error)
{
    const struct perf_event_attr *attr = &opening->attr.attr;
    const uint64_t type = attr->sample_type;
    const uint32_t stack = attr->sample_stack_user;
    const struct attr_rule rules[] = {
        {attr->freq && attr->sample_freq == 0, PTAP_REASON_ZERO_FREQUENCY,
         "sample_freq is 0, which would never sample; give a frequency, or clear freq"},
        {!attr->freq && attr->sample_period > INT64_MAX, PTAP_REASON_PERIOD_RANGE,
         "sample_period is too large; keep it below 2^63"},
        {type & PERF_SAMPLE_REGS_USER && !attr->sample_regs_user, PTAP_REASON_REGISTER_MASK,
         "sample_regs_user is empty; set a bit for each register of <asm/perf_regs.h>"},
        {type & PERF_SAMPLE_REGS_INTR && !attr->sample_regs_intr, PTAP_REASON_REGISTER_MASK,
         "sample_regs_intr is empty; set a bit for each register of <asm/perf_regs.h>"},
        {type & PERF_SAMPLE_STACK_USER &&
             (stack == 0 || stack % sizeof(uint64_t) != 0 || stack > LARGEST_RECORD),
         PTAP_REASON_STACK_SIZE, "sample_stack_user must be a multiple of 8, from 8 to 65528"},
        {type & PERF_SAMPLE_BRANCH_STACK &&
             !(attr->branch_sample_type & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL),
         PTAP_REASON_BRANCH_TYPE,
         "branch_sample_type names no kind of branch; add one, such as PERF_SAMPLE_BRANCH_ANY"},
        {type & PERF_SAMPLE_WEIGHT && type & PERF_SAMPLE_WEIGHT_STRUCT, PTAP_REASON_TWO_WEIGHTS,
         "PERF_SAMPLE_WEIGHT and PERF_SAMPLE_WEIGHT_STRUCT share one field; keep one"},
        {attr->inherit && type & PERF_SAMPLE_READ && !(type & PERF_SAMPLE_TID),
         PTAP_REASON_INHERIT_READ, "inherit with PERF_SAMPLE_READ needs PERF_SAMPLE_TID; add it"},
    };
    return refuse_first(opening, rules, COUNT_OF(rules), error);
}

static int check_controls(const struct opening *opening, struct ptap_error *error)
{
    const struct perf_event_attr *attr = &opening->attr.attr;
    const bool has_thread = opening_has_thread(opening);
    const bool sigtrap = ptap_attr_get(attr, PTAP_ATTR_SIGTRAP);
    const bool remove_on_exec = ptap_attr_get(attr, PTAP_ATTR_REMOVE_ON_EXEC);
    const uint64_t aux_output = ptap_attr_get(attr, PTAP_ATTR_AUX_OUTPUT);
    const uint64_t aux_actions = aux_output + ptap_attr_get(attr, PTAP_ATTR_AUX_PAUSE) +
                                 ptap_attr_get(attr, PTAP_ATTR_AUX_RESUME);
    const struct attr_rule rules[] = {
        {!has_thread && opening->cpu < 0, PTAP_REASON_NO_PLACE,
         "an event that follows no thread needs a CPU; open one on each"},
        {ptap_attr_get(attr, PTAP_ATTR_INHERIT_THREAD) && !attr->inherit,
         PTAP_REASON_INHERIT_THREAD, "inherit_thread only narrows inherit; set both"},
        {remove_on_exec && attr->enable_on_exec, PTAP_REASON_EXEC_CONFLICT,
         "remove_on_exec would end it just as enable_on_exec, or a command's exec, starts it; "
         "keep one"},
        {sigtrap && !remove_on_exec, PTAP_REASON_SIGTRAP_EXEC,
         "sigtrap needs remove_on_exec, since the next program has no handler; set both"},
        {sigtrap && !has_thread, PTAP_REASON_SIGTRAP_TARGET,
         "sigtrap needs a thread to signal; open it on a thread or a process"},
        {aux_actions > 1, PTAP_REASON_AUX_CONFLICT,
         "aux_output, aux_pause and aux_resume exclude each other; keep one"},
        {(aux_actions > 0 || ptap_attr_get(attr, PTAP_ATTR_AUX_SAMPLE_SIZE)) && !opening->leader,
         PTAP_REASON_AUX_LEADER,
         "aux_output, aux_pause, aux_resume and aux_sample_size act on the group's leader; put "
         "the event in a group behind a tracing event"},
    };
    return refuse_first(opening, rules, COUNT_OF(rules), error);
}

static int check_member(const struct opening *opening, struct ptap_error *error)
{
    const struct perf_event_attr *attr = &opening->attr.attr, *leader = opening->leader->info.attr;
    const struct attr_rule rules[] = {
        {attr->pinned || attr->exclusive, PTAP_REASON_MEMBER_PINNED,
         "pinned and exclusive hold for a whole group; set them on its leader alone"},
        {opening_has_thread(opening) && attr->inherit != leader->inherit,
         PTAP_REASON_MEMBER_MISMATCH, "its inherit differs from its leader's; make them agree"},
        {opening->cpu != opening->leader->info.cpu ||
             (opening->pid > 0 && opening_has_thread(opening) &&
              opening->pid != opening->leader->info.tid),
         PTAP_REASON_MEMBER_MISMATCH, "a group has one thread and CPU; use those of its leader"},
        {attr->use_clockid != leader->use_clockid ||
             (attr->use_clockid && attr->clockid != leader->clockid),
         PTAP_REASON_MEMBER_MISMATCH, "its clockid differs from its leader's; make them agree"},
    };
    return refuse_first(opening, rules, COUNT_OF(rules), error);
}

int ptap_refusal_check_rules(const struct opening *opening, struct ptap_error *error)
{
    int result;
    if ((result = check_sampling(opening, error)) < 0 ||
        (result = check_controls(opening, error)) < 0)
        return result;
    const bool is_member = opening->leader && !(opening->flags & PERF_FLAG_FD_NO_GROUP);
    return is_member ? check_member(opening, error) : 0;
}

/* Some CPUs are more lenient, so these rules only explain a refusal. */
int ptap_refusal_of_breakpoint(const struct opening *opening, int code, struct ptap_error *error)
{
    const struct perf_event_attr *attr = &opening->attr.attr;
    if (attr->type != PERF_TYPE_BREAKPOINT)
        return 0;
    if (code == ENOSPC)
        return ptap_refuse(opening, error, ENOSPC, PTAP_REASON_BREAKPOINT_SLOTS,
                           "all the CPU's breakpoint slots are in use (x86 has four); watch fewer "
                           "addresses at a time");
    struct ptap_error rule;
    if ((code != EINVAL && code != EOPNOTSUPP) || ptap_breakpoint_check(attr, &rule) == 0)
        return 0;
    return ptap_refuse(opening, error, EINVAL, rule.reason, "%s", rule.message);
}
