/* Call stacks that the CPU kept in its last branch records: the calls that have not returned. */
#include "stacks/stacks.h"

enum ptap_stack_end ptap_unwind_branches(struct ptap_stacks *stacks, const struct user_chain *chain)
{
    struct trace *trace = &stacks->trace;
    const struct ptap_record *record = trace->record;
    const struct ptap_sample *sample = record->as.sample;
    struct site *site = NULL;
    struct ptap_branch call;
    if (chain->count > 0 || context_of_record(record) == CONTEXT_USER)
        site = ptap_trace_add(stacks, CONTEXT_USER, chain->count ? chain->addresses[0] : sample->ip,
                              true);
    else if (ptap_branches_get(sample->branches, 0, &call) == 0)
        site = ptap_trace_add(stacks, CONTEXT_USER, call.to, true);
    /* An entry has the call's own address, and not the one after it. */
    for (size_t i = 0; ptap_branches_get(sample->branches, i, &call) == 0 && call.from; i++)
        site = ptap_trace_add(stacks, CONTEXT_USER, call.from, true);
    /* The CPU drops the oldest calls for new ones, and they do not come back when those return. */
    const enum rule_kind kind = site ? ptap_site_rule(stacks, site)->kind : RULE_NONE;
    return kind == RULE_OUTERMOST || kind == RULE_ENTRY ? PTAP_STACK_WHOLE
                                                        : PTAP_STACK_CUT_BRANCHES;
}
