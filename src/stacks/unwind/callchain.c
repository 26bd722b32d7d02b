/*
 * Callchains, in the kernel's form. Those that this library writes say more, in words that perf
 * takes in its stride: a context marker before each address that is not a return address, a last
 * PTAP_CALLCHAIN_CUT if the stack is cut, and a last run of PERF_CONTEXT_USER if it reaches a root.
 */
#include "stacks/stacks.h"

enum { DEFAULT_MAX_STACK = 127, LAST_CUT = 0xff };

/* By the length of the last run of PERF_CONTEXT_USER, less 1. */
static const enum ptap_stack_end rooted_ends[] = {PTAP_STACK_WHOLE, PTAP_STACK_JOINED,
                                                  PTAP_STACK_UNCHECKED};

static bool is_marker(uint64_t word)
{
    return word >= (uint64_t)PERF_CONTEXT_MAX;
}

static enum context context_of_marker(uint64_t marker)
{
    return marker == (uint64_t)PERF_CONTEXT_USER     ? CONTEXT_USER
           : marker == (uint64_t)PERF_CONTEXT_KERNEL ? CONTEXT_KERNEL
                                                     : CONTEXT_GUEST;
}

/* The C runtime starts each thread, and few systems build it with frame pointers. */
static bool is_runtime(const struct module *module)
{
    const char *name = basename(module->view.path);
    return starts_with(name, "libc.so") || starts_with(name, "libc-") ||
           starts_with(name, "libpthread") || starts_with(name, "ld-");
}

enum ptap_stack_end ptap_callchain_judge(struct ptap_stacks *stacks)
{
    const struct trace *trace = &stacks->trace;
    /* The kernel stores whatever a stray frame pointer leads to, so look at the last real code. */
    for (size_t i = trace->view.count; i-- > trace->view.kernel_count;) {
        struct site *site =
            trace->frames[i] == NO_SITE ? NULL : &stacks->sites.items[trace->frames[i]];
        if (!site || site->module == stacks->unknown) {
            if (ranges_find(&trace->process->mappings, trace->addresses[i]))
                break;
            continue;
        }
        const struct rule *rule =
            trace->is_exact[i] ? ptap_site_rule(stacks, site) : site_rule_of_caller(stacks, site);
        if (rule->kind == RULE_OUTERMOST ||
            (rule->arrival == ARRIVAL_FROM_START && !trace->is_exact[i]))
            return i + 1 == trace->view.count ? PTAP_STACK_WHOLE : PTAP_STACK_UNCHECKED;
        if (rule->kind != RULE_OFFSETS)
            break;
        const struct arch *arch = ptap_arch_relative(stacks->arch, rule->word_size, false);
        if (!arch || !arch->has_frame_records || ptap_rule_keeps_frame_pointer(arch, rule))
            break;
        const bool is_alone = i == trace->view.kernel_count;
        return is_runtime(site->module) && !is_alone ? PTAP_STACK_UNCHECKED
                                                     : PTAP_STACK_CUT_NO_RULE;
    }
    return PTAP_STACK_UNCHECKED;
}

static bool is_at_depth_limit(const struct perf_event_attr *attr, const uint64_t *words,
                              size_t count)
{
    const size_t limit =
        attr && attr->sample_max_stack ? attr->sample_max_stack : DEFAULT_MAX_STACK;
    if (count < limit)
        return false;
    size_t addresses = 0;
    for (size_t i = 0; i < count; i++)
        addresses += !is_marker(words[i]);
    return addresses == limit;
}

bool ptap_callchain_has_end(const uint64_t *words, size_t count)
{
    const uint64_t last = count > 1 ? words[count - 1] : 0;
    return last == (uint64_t)PERF_CONTEXT_USER ||
           (last >= PTAP_CALLCHAIN_CUT + PTAP_STACK_CUT && last <= PTAP_CALLCHAIN_CUT + LAST_CUT);
}

/* Takes off a last word that says how the stack ends. */
static enum ptap_stack_end take_end(struct trace *trace, const uint64_t *words, size_t *count)
{
    if (!ptap_callchain_has_end(words, *count))
        return PTAP_STACK_UNCHECKED;
    const uint64_t last = words[*count - 1];
    if (last == (uint64_t)PERF_CONTEXT_USER) {
        size_t more = 0;
        while (more + 1 < COUNT_OF(rooted_ends) && more + 2 < *count &&
               words[*count - 2 - more] == last)
            more++;
        trace->is_judged = true;
        return rooted_ends[more];
    }
    --*count;
    const enum ptap_stack_end end = (enum ptap_stack_end)(last - PTAP_CALLCHAIN_CUT);
    return ptap_stack_end_text(end) ? end : PTAP_STACK_CUT;
}

enum ptap_stack_end ptap_callchain_read(struct ptap_stacks *stacks, const uint64_t *words,
                                        size_t count, struct user_chain *user)
{
    struct trace *trace = &stacks->trace;
    const enum ptap_stack_end end = take_end(trace, words, &count);
    const bool is_full = end == PTAP_STACK_UNCHECKED && !trace->is_judged &&
                         is_at_depth_limit(trace->record->attr, words, count);
    enum context context =
        trace->record->type == PERF_RECORD_SAMPLE ? context_of_record(trace->record) : CONTEXT_USER;
    bool is_exact = true;
    for (size_t i = 0; i < count; i++) {
        if (words[i] == PTAP_CONTEXT_USER_DEFERRED && i + 1 < count) {
            trace->view.cookie = words[i + 1];
            return PTAP_STACK_DEFERRED;
        }
        if (is_marker(words[i])) {
            context = context_of_marker(words[i]);
            is_exact = true;
        } else if (user && context == CONTEXT_USER) {
            *user = (struct user_chain){words + i, count - i, is_full};
            return PTAP_STACK_UNCHECKED;
        } else if (trace->view.count == LIMIT_STACK_DEPTH) {
            return PTAP_STACK_CUT_DEPTH;
        } else {
            ptap_trace_add(stacks, context, words[i], is_exact);
            is_exact = false;
        }
    }
    return is_full ? PTAP_STACK_CUT_DEPTH : end;
}

size_t ptap_callchain_write(struct trace *trace)
{
    uint64_t *word = trace->callchain;
    for (size_t i = 0; i < trace->view.count; i++) {
        if (trace->is_exact[i] && i >= trace->view.kernel_count)
            *word++ = (uint64_t)PERF_CONTEXT_USER;
        else if (trace->is_exact[i])
            *word++ = (uint64_t)(trace->frames[i] == NO_SITE ? PERF_CONTEXT_GUEST_KERNEL
                                                             : PERF_CONTEXT_KERNEL);
        *word++ = trace->addresses[i];
    }
    if (trace->view.end == PTAP_STACK_WHOLE || trace->view.end == PTAP_STACK_JOINED ||
        (trace->view.end == PTAP_STACK_UNCHECKED && trace->is_judged)) {
        size_t i = 0;
        do
            *word++ = (uint64_t)PERF_CONTEXT_USER;
        while (rooted_ends[i++] != trace->view.end);
    } else if (trace->view.end == PTAP_STACK_DEFERRED) {
        *word++ = PTAP_CONTEXT_USER_DEFERRED;
        *word++ = trace->view.cookie;
    } else if (trace->view.end >= PTAP_STACK_CUT) {
        *word++ = PTAP_CALLCHAIN_CUT + trace->view.end;
    }
    return (size_t)(word - trace->callchain);
}
