/* Decides where a sample's frames come from, and how its stack ends. */
#include "stacks/stacks.h"

static const struct {
    enum ptap_stack_end end;
    const char *text;
} ends[] = {
    {PTAP_STACK_WHOLE, "whole"},
    {PTAP_STACK_UNCHECKED, "as far as frame pointers lead"},
    {PTAP_STACK_NOT_TAKEN, "callers were not recorded"},
    {PTAP_STACK_DEFERRED, "user frames are deferred"},
    {PTAP_STACK_JOINED, "whole, with outer frames from just before or after the sample"},
    {PTAP_STACK_CUT, "cut short"},
    {PTAP_STACK_CUT_WINDOW, "deeper than the copied stack"},
    {PTAP_STACK_CUT_DEPTH, "past the limit on frames"},
    {PTAP_STACK_CUT_NO_BINARY, "a binary is missing or has changed"},
    {PTAP_STACK_CUT_NO_RULE, "code without a usable unwind table or frame pointer"},
    {PTAP_STACK_CUT_BAD_FRAME, "an address outside all known code"},
    {PTAP_STACK_CUT_ARCHITECTURE, "an architecture that cannot be unwound"},
    {PTAP_STACK_CUT_NOT_COPIED, "the kernel could not copy the stack"},
    {PTAP_STACK_CUT_OTHER_STACK, "it goes on in another stack, which was not copied"},
    {PTAP_STACK_CUT_JIT, "JIT code without a frame pointer"},
    {PTAP_STACK_CUT_RED_ZONE, "code that keeps its frame's address below the stack pointer"},
    {PTAP_STACK_CUT_NO_REGISTER, "the sample lacks a register that a frame needs"},
    {PTAP_STACK_CUT_BRANCHES, "more calls than the CPU's branch records hold"},
};

const char *ptap_stack_end_text(enum ptap_stack_end end)
{
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (ends[i].end == end)
            return ends[i].text;
    return NULL;
}

static void add_sampled_address(struct ptap_stacks *stacks)
{
    const struct ptap_record *record = stacks->trace.record;
    if (stacks->trace.view.count == 0 && record->fields & PERF_SAMPLE_IP)
        ptap_trace_add(stacks, context_of_record(record), record->as.sample->ip, true);
}

static enum ptap_stack_end trace_sample(struct ptap_stacks *stacks)
{
    const struct ptap_record *record = stacks->trace.record;
    const struct ptap_sample *sample = record->as.sample;
    const bool has_registers =
        sample->regs_user && sample->regs_user->abi != PERF_SAMPLE_REGS_ABI_NONE;
    const bool has_stack =
        sample->regs_user && (record->fields & PERF_SAMPLE_STACK_USER || sample->stack);
    const bool has_calls = sample->branches && record->attr &&
                           record->attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK &&
                           sample->branches->count > 0 &&
                           !ptap_callchain_has_end(sample->callchain, sample->callchain_count);
    struct user_chain user = {0};
    const enum ptap_stack_end end =
        ptap_callchain_read(stacks, sample->callchain, sample->callchain_count,
                            has_registers || has_calls ? &user : NULL);
    if (has_registers && has_stack) {
        if (context_of_record(record) != CONTEXT_USER)
            add_sampled_address(stacks);
        const enum ptap_stack_end user_end = ptap_unwind(stacks, &user);
        add_sampled_address(stacks);
        return end == PTAP_STACK_CUT_DEPTH ? end : user_end;
    }
    if (has_calls && end == PTAP_STACK_UNCHECKED) {
        if (context_of_record(record) != CONTEXT_USER)
            add_sampled_address(stacks);
        return ptap_unwind_branches(stacks, &user);
    }
    if (user.count > 0)
        return ptap_unwind_chain(stacks, &user);

    const bool has_chain = stacks->trace.view.count > 0;
    add_sampled_address(stacks);
    if (end != PTAP_STACK_UNCHECKED || stacks->trace.is_judged)
        return end;
    /* A kernel thread has no user registers, and no user frames to miss. */
    if (has_stack && has_chain)
        return PTAP_STACK_WHOLE;
    if (stacks->trace.view.count > stacks->trace.view.kernel_count && has_chain)
        return ptap_callchain_judge(stacks);
    return !has_chain || (record->attr && record->attr->exclude_callchain_user)
               ? PTAP_STACK_NOT_TAKEN
               : end;
}

static enum ptap_stack_end trace_deferred(struct ptap_stacks *stacks)
{
    const struct ptap_deferred *deferred = stacks->trace.record->as.deferred;
    const enum ptap_stack_end end =
        ptap_callchain_read(stacks, deferred->ips, (size_t)deferred->count, NULL);
    stacks->trace.view.cookie = deferred->cookie;
    return end == PTAP_STACK_UNCHECKED ? ptap_callchain_judge(stacks) : end;
}

static int trace_record(struct ptap_stacks *stacks, const struct ptap_record *record,
                        bool wants_frames, struct ptap_error *error)
{
    const bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (!record->as.any || (!is_sample && record->type != PTAP_RECORD_CALLCHAIN_DEFERRED))
        return fail_invalid(error, "a record of type %u has no stack", record->type);
    struct thread *thread;
    const int result = ptap_stacks_find_thread(stacks, record, &thread, error);
    if (result < 0)
        return result;
    sites_prepare(stacks, wants_frames);
    struct trace *trace = &stacks->trace;
    trace->view = (struct ptap_stack){.frames = trace->frames, .addresses = trace->addresses};
    trace->record = record;
    trace->process = thread->process;
    trace->wants_frames = wants_frames;
    trace->is_judged = false;
    trace->failure = 0;
    trace->view.end = is_sample ? trace_sample(stacks) : trace_deferred(stacks);
    if (!trace->failure)
        ptap_trace_name_by_map(stacks);
    stacks->processes.runtimes.stacks++;
    if (unlikely(trace->process->runtime.kind) && !trace->failure)
        ptap_runtime_count_stack(stacks);
    if (!trace->failure)
        trace->failure = ptap_keeper_take_stack(stacks);
    cache_leave(&stacks->binaries);
    if (trace->failure == -E2BIG)
        return fail_limit(error,
                          "the stacks have more than %d distinct addresses; take a shorter time or "
                          "fewer processes",
                          LIMIT_FRAMES);
    stacks->ran_out_of_memory |= trace->failure < 0;
    return stacks->ran_out_of_memory ? fail_memory(error) : 0;
}

int ptap_stacks_unwind(struct ptap_stacks *stacks, const struct ptap_record *record,
                       const struct ptap_stack **stack, struct ptap_error *error)
{
    const int result = trace_record(stacks, record, true, error);
    *stack = result < 0 ? NULL : &stacks->trace.view;
    return result;
}

int ptap_stacks_callchain(struct ptap_stacks *stacks, const struct ptap_record *record,
                          const uint64_t **callchain, size_t *count, struct ptap_error *error)
{
    const int result = trace_record(stacks, record, false, error);
    *callchain = stacks->trace.callchain;
    *count = result < 0 ? 0 : ptap_callchain_write(&stacks->trace);
    return result < 0 ? result : (int)stacks->trace.view.end;
}
